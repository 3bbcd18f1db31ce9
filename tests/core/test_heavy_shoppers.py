"""State and messages stay bounded, whatever one shopper sends."""

import pytest

from aislewise.schemas import records
from aislewise.schemas.errors import AislewiseError
from aislewise.streams import packing
from aislewise.streams.stage import entries_of
from tests.scenario import MINUTE, T0, EmbeddedShop, bought_by, people, purchase, user, view


def sizes(shop):
    return [len(value) for _, value in entries_of(shop.runner.tables["shoppers"])]


def test_a_real_shopper_with_thousands_of_items_counts_in_all_of_them():
    shop = EmbeddedShop()
    for first in range(0, 4_500, 150):
        shop.send([purchase("u", f"é-{n}") for n in range(first, first + 150)])
    shop.send(user("u", "female"))
    assert [tag["female_buyers"] for tag in shop.items.values()] == [1] * 4_500
    assert max(sizes(shop)) < 4_000


def test_a_bot_skews_no_tag_and_leaves_next_to_nothing():
    honest = [*people(50, 50), *bought_by("7", women=30)]
    shop = EmbeddedShop().send(honest, user("m0", "male"))
    before = sum(sizes(shop))
    for first in range(0, 60_000, 6_000):
        shop.send([view("bot", n, session_id=n) for n in range(first, first + 6_000)])
    shop.send(user("bot", "male"), purchase("bot", "7"))
    assert (set(shop.items), shop.buyers("7"), shop.viewers("7")) == ({"7"}, (0, 30), (0, 0))
    assert sum(sizes(shop)) < before + 200


def test_a_guest_account_that_buys_one_item_without_end_is_capped_too():
    orders = [purchase("guest", "x", order_id=n) for n in range(101)]
    shop = EmbeddedShop(max_order_lines_per_shopper=100).send(user("guest", "male"), orders[:100])
    assert shop.buyers("x") == (1, 0)
    assert shop.send(orders[100]).buyers("x") == (0, 0)


def test_the_longest_sessions_still_fit_a_changelog_record():
    wide = "😀" * 250
    shop = EmbeddedShop().send(
        [
            view(None, f"{wide}{n}", anonymous_id=wide, category=wide * 4, ts=T0 + n * 2 * MINUTE)
            | {"session_id": n // 20}
            for n in range(2_000)
        ]
    )
    assert len(shop.sessions(wide)) == 100
    assert max(sizes(shop)) < packing.MESSAGE_BYTES


def test_records_are_packed_in_order_into_messages_that_kafka_takes():
    sent = [records.Viewed(b"k", n, n, "", "x" * (n % 7) ** 4, "") for n in range(9_000)]
    messages = packing.pack(sent)
    assert len(messages) > 1
    assert max(map(len, messages)) <= packing.MESSAGE_BYTES
    assert [record for message in messages for record in packing.unpack(message)] == sent


def test_a_record_of_a_newer_format_is_refused():
    (message,) = packing.pack([records.Erased(b"k")])
    with pytest.raises(AislewiseError, match="Upgrade"):
        packing.unpack(bytes([records.FORMAT_VERSION + 1]) + message[1:])

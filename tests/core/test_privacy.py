import json

from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.schemas.outputs import COMPACTED_TOPICS
from aislewise.schemas.times import DAY, now
from aislewise.streams.stage import entries_of
from tests.scenario import MINUTE, T0, EmbeddedShop, encoded, erase, item, purchase, user, view


def everything_stored(shop):
    tables = shop.runner.tables.values()
    entries = [part for table in tables for entry in entries_of(table, b"") for part in entry]
    return b"\0".join(entries + [encoded(shop.read(topic)) for topic in COMPACTED_TOPICS])


def long_history():
    """Enough for pages of a ledger, an archive of sessions, and more devices than are kept."""
    return [
        user("secret-user", "male"),
        *[purchase("secret-user", f"item-{n}", order_id=f"secret-{n}") for n in range(400)],
        *[view("secret-user", f"item-{n}", ts=T0 + n * 60 * MINUTE) for n in range(40)],
        *[view("secret-user", "item-1", anonymous_id=f"old-{n}") for n in range(120)],
        view("secret-user", "item-2", anonymous_id="secret-phone"),
        view(None, "item-3", anonymous_id="secret-phone", ts=T0 + MINUTE),
    ]


def test_erasure_leaves_the_counts_of_a_run_without_the_user_and_no_trace_of_them(tmp_path):
    others = [json.loads(encoded(e)) for e in SimulatedShop(Recipe(users=300)).history(1)]
    without = EmbeddedShop().send(others)
    shop = EmbeddedShop(tmp_path).send(others, long_history())
    assert b"secret" in everything_stored(shop)
    assert shop.items != without.items
    shop.send(erase("secret-user"))
    assert b"secret" not in everything_stored(shop)
    shop.runner.close()

    replayed = EmbeddedShop(tmp_path).send(long_history())
    assert (replayed.items, replayed.balance) == (without.items, without.balance)
    assert b"secret" not in everything_stored(replayed)


def test_an_erasure_that_comes_before_the_login_still_reaches_the_device():
    shop = EmbeddedShop().send(erase("u"), view(None, "x", anonymous_id="secret-phone"))
    shop.send(view("u", "x", anonymous_id="secret-phone"))
    assert b"secret" not in everything_stored(shop)


def test_a_first_name_is_never_stored():
    shop = EmbeddedShop().send(user("u", first_name="Margaret"))
    assert shop.user_tag("u") == ("female", "name")
    assert b"margaret" not in everything_stored(shop).lower()


def test_anonymous_visitors_expire_by_the_clock_in_a_shop_that_fell_silent():
    clock = [now()]
    shop = EmbeddedShop(clock=lambda: clock[0])
    shop.send(item("x", gender="male"), view(None, "x", anonymous_id="secret-phone"))
    clock[0] += 59 * DAY
    assert b"secret" in everything_stored(shop.send())
    clock[0] += 2 * DAY
    assert b"secret" not in everything_stored(shop.send())

"""Intake gathers a shopper's events into runs, which must change nothing but the cost."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.schemas.decoding import read_events
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.settings import Settings
from aislewise.streams.context import Context
from aislewise.streams.stage import Effects
from aislewise.streams.stages.browsing import read_archive
from aislewise.streams.stages.intake import Intake
from aislewise.streams.stages.shopper import decode_shopper
from tests.scenario import (
    MINUTE,
    T0,
    EmbeddedShop,
    batch_of,
    encoded,
    item,
    purchase,
    request,
    user,
    view,
)

USERS = ["ann", "bob"]
SHOP = [
    user("ann", "female"),
    user("bob", "male"),
    item("tie", gender="men"),
    item("dress", gender="women", variant_ids=["dress-s"]),
]
ids = st.sampled_from(USERS), st.sampled_from(["tie", "dress", "dress-s", "mug", 7])
acts = st.builds(view, *ids, session_id=st.sampled_from([None, None, "s1", "s2"])) | st.builds(
    purchase, *ids, gift=st.booleans(), order_id=st.sampled_from([None, 1])
)
# Mostly forwards, and around the length of a session's pause and of a drift window.
steps = st.sampled_from([0, 0, 1, 1, 5, 29, 30, 31, 90, -1, -45])


def outcome(batches, run_length):
    with patch("aislewise.streams.embedded.Intake", lambda c: Intake(c, run_length=run_length)):
        shop = EmbeddedShop(max_views_per_session=6, drift_window_hours=1)
    shop.send(SHOP)
    for batch in batches:
        shop.send(batch)
    table, keys = shop.runner.tables["shoppers"], [f"default\x1fu\x1f{u}".encode() for u in USERS]
    shoppers = [*map(decode_shopper, table.get_many(keys))]
    sessions = [
        (each.session_id, each.start, each.end, each.views, each.p_male)
        for key, shopper in zip(keys, shoppers, strict=True)
        for each in read_archive(key, shopper, table, Effects()) + shopper.sessions
    ]
    return shop.items, shop.users, sessions, shop.all("drift")


@settings(max_examples=150)
@given(st.lists(st.tuples(acts, steps), min_size=8, max_size=40), st.integers(4, 40))
def test_runs_give_what_single_events_do(timed, size):
    events, ts = [], T0
    for event, minutes in timed:
        ts += minutes * MINUTE
        events.append(event | {"ts": ts})
    batches = [events[at : at + size] for at in range(0, len(events), size)]
    assert outcome(batches, run_length=4_000) == outcome(batches, run_length=0)


def records_of(*events):
    return Intake(Context(Settings(), 1)).process(batch_of(events)).routed["shoppers", 0]


def test_a_run_ends_at_a_request_and_at_a_bounded_length():
    views = [view("ann", n, ts=T0 + n) for n in range(1_000)]
    kinds = [type(each).__name__ for each in records_of(*views[:3], request("ann", [1]), views[3])]
    assert kinds == ["Viewed", "Requested", "Viewed"]
    runs = records_of(*views)
    assert sum(run.lines.count("\n") for run in runs) == 1_000
    assert 1 < len(runs) < 10


def test_records_with_no_brackets_do_not_hide_one_that_is_too_deep():
    deep = b'{"item_id":1,"user_id":1,"x":' + b"[" * 70 + b"]" * 70 + b"}"
    values = [*[b"junk"] * 100, deep, encoded(view(1, 1))]
    *_, refused, sound = read_events(values, "browse")
    assert isinstance(refused, Unreadable) and "nested" in str(refused)
    assert sound.item_id == 1

"""What a report measures, when it goes out, and what is kept."""

import time

import pytest
from msgspec import msgpack

from aislewise.models.stocktake import Standing
from aislewise.schemas.limits import ID_LENGTH
from aislewise.schemas.state import ItemState
from aislewise.schemas.times import DAY
from aislewise.streams.buffered import MemoryStore
from aislewise.streams.packing import MESSAGE_BYTES
from aislewise.streams.stage import Effects, entries_of
from aislewise.streams.stages.drift.calendar import KEPT_WINDOWS
from aislewise.streams.stages.drift.journal import Journal, Page
from tests.scenario import (
    T0,
    EmbeddedShop,
    batch_of,
    bought_by,
    flat,
    item,
    people,
    purchase,
    request,
    user,
    view,
)


def on(day, *events):
    return [event | {"ts": T0 + day * DAY + 1} for event in flat(events)]


def stored(shop):
    return [entry for table in shop.runner.tables.values() for entry in entries_of(table, b"\x03")]


def drift_keys(shop):
    return sum(key < b" " for key, _ in stored(shop))


def test_each_measure():
    shop = EmbeddedShop().send(
        people(100, 100),
        item("mug"),
        item("dress", gender="female"),
        on(0, bought_by("tee", women=30), view("m0", "mug")),
        on(1, bought_by("tee", men=30), bought_by("tie", men=40)),
        on(1, [user(f"late{n}", "female") for n in range(50)]),
    )
    shop.send(on(1, [request("m0", ["dress", *map(str, range(19))]) for _ in range(10)]))
    first, _, second = shop.all("drift")
    expected = {
        "window_start": "2026-01-01T00:00:00Z",
        "window_end": "2026-01-02T00:00:00Z",
        "open": False,
        "balance_factor": 1.0,
        "views": 1,
        "purchases": 30,
        "male_buyers": 0,
        "female_buyers": 30,
        "histogram": [0, 0, 1] + [0] * 17,
        "reference": None,
        "score_distance": None,
        "tag_flips": 0,
        "coverage": 0.5,
        "share_removed": None,
        "removal": "unknown",
    }
    assert {name: first[name] for name in expected} == expected
    expected = {
        "revision": 2,
        "open": True,
        "balance_factor": 1.5,
        # The tee went from -0.75 to 0.18, and the tie came in at 0.86.
        "histogram": [0] * 11 + [1] + [0] * 6 + [1, 0],
        "reference": first["histogram"],
        "score_distance": 1.25,
        "tag_flips": 1,
        "items": 4,
        "coverage": 0.75,
        "requests": 10,
        "items_offered": 200,
        "items_removed": 10,
        "share_removed": 0.05,
        "removal": "usual",
    }
    assert {name: second[name] for name in expected} == expected


def test_a_late_event_revises_its_own_window_only():
    shop = EmbeddedShop().send(people(2, 2), *(on(day, bought_by(day, 2, 2)) for day in range(3)))
    shop.send(on(1, view("m0", "mug"))).send(item("mug"))
    assert [(r["window_start"][:10], r["revision"], r["views"]) for r in shop.all("drift")[3:]] == [
        ("2026-01-02", 2, 1)
    ]


def test_each_client_has_its_own_window_length():
    shop = EmbeddedShop(clients={"quick": {"drift_window_hours": 1}})
    events = [view("u", "mug", ts=T0 + hour * 3_600_000) for hour in range(3)]
    assert [r["views"] for r in shop.send(events).all("drift")] == [3]
    assert [r["views"] for r in shop.client("quick").send(events).all("drift")] == [1, 1, 1]


def test_one_visitor_with_a_wild_clock_closes_nothing_and_pushes_nothing_out():
    shop = EmbeddedShop(clock=lambda: T0 + 2 * DAY - 1)
    shop.send(people(2, 2), on(0, bought_by("tee", 2, 2)), on(1, bought_by("tie", 1, 1)))
    sizes = []
    for first in (2, 5_000):
        shop.send([purchase("m0", day, ts=T0 + day * DAY) for day in range(first, first + 1_000)])
        sizes.append(drift_keys(shop))
    assert sizes[0] == sizes[1] < 2 * KEPT_WINDOWS + 20
    shop.send(view("m0", "tee", ts="9999-12-31T12:00:00Z"), on(1, bought_by("tie", 2, 2)))
    kept = [(r.window_start[:10], r.purchases, r.open) for r in shop.runner.current("drift")]
    assert kept == [("2026-01-01", 4, False), ("2026-01-02", 6, True)]


def test_every_window_of_a_long_file_is_reported_and_only_the_newest_are_kept():
    shop, days = EmbeddedShop(clock=lambda: T0 + 9_999 * DAY), KEPT_WINDOWS + 20
    shop.send(people(1, 1), *(on(day, bought_by(day, 1, 1)) for day in range(days)))
    size = drift_keys(shop)
    shop.send(*(on(day, bought_by(day, 1, 1)) for day in range(days, days + 20)))
    assert drift_keys(shop) == size
    # It was reported and dropped, so a report now would pass for the whole of it.
    shop.send(on(0, bought_by("late", 1, 1)))
    assert len({report["window_start"] for report in shop.all("drift")}) == days + 20
    assert shop.all("drift")[-1]["open"]
    assert len(list(shop.runner.current("drift"))) == KEPT_WINDOWS


def test_a_slow_streams_pages_are_gathered_and_lose_nothing():
    shop = EmbeddedShop().send(people(60, 60))
    for number in range(60):
        shop.send(on(1, purchase(f"f{number}", "tee")))
    assert drift_keys(shop) < 8
    # Only if all 60 are wound back is the tie alone on the day before.
    shop.send(on(0, bought_by("tie", men=2)))
    assert (day := shop.all("drift")[-1])["window_start"].startswith("2026-01-01")
    assert sum(day["histogram"]) == 1


def test_the_longest_ids_fit_kafkas_messages():
    shop = EmbeddedShop()
    ids = [f"{number:04}".rjust(ID_LENGTH, "🧦") for number in range(900)]
    shop.send(people(3, 3), *(on(0, bought_by(item_id, 3, 0)) for item_id in ids))
    assert max(len(value) for _, value in stored(shop)) < MESSAGE_BYTES
    shop.send(*(on(1, bought_by(item_id, 0, 1)) for item_id in ids))
    assert 0 < shop.all("drift")[-1]["items_compared"] < len(ids)


def test_a_standing_is_the_start_of_an_item_state():
    fields = Standing.__struct_fields__
    assert ItemState.__struct_fields__[: len(fields)] == fields


class Live:
    """A shop that does its chores as a worker does, by clocks that the test moves."""

    def __init__(self, monkeypatch):
        self.now, self.seconds = T0 + DAY + 1_000, 0.0
        monkeypatch.setattr(time, "monotonic", lambda: self.seconds)
        self.shop = EmbeddedShop(clock=lambda: self.now)

    def after(self, seconds, *events):
        """The reports that the events and the wait bring."""
        known = len(self.shop.all("drift"))
        self.shop.runner.feed(batch_of(flat(events)))
        self.seconds += seconds
        while self.shop.runner.do_chore():
            pass
        return self.shop.all("drift")[known:]


@pytest.fixture
def live(monkeypatch):
    live = Live(monkeypatch)
    past = bought_by("tee", women=30) + bought_by("dress", women=30) + bought_by("tie", men=30)
    live.after(60, people(100, 100), on(0, past))
    return live


def sides_changed(day):
    picks = (("m", "tee"), ("f", "dress"), ("m", "tie"))
    return on(day, [purchase(f"{who}{n}", what) for who, what in picks for n in range(50, 80)])


def test_todays_measures_go_out_at_once_and_its_alert_when_it_ends(live):
    yesterday, today = live.after(60, sides_changed(1))
    assert not yesterday["open"]
    assert (today["open"], today["alert"], today["movers"]) == (True, False, ["tee"])
    assert live.after(600) == []
    live.now += DAY
    (ended,) = live.after(600)
    assert (ended["alert"], ended["movers"], ended["revision"]) == (True, ["tee"], 2)
    assert live.after(600, on(1, bought_by("mug", 50, 50))) == []


def test_an_alert_waits_while_its_window_is_still_filling(live):
    live.now += 9 * DAY
    filling = live.after(1.9, sides_changed(1))[-1]
    assert (filling["alert"], filling["movers"]) == (False, ["tee"])
    assert [report["alert"] for report in live.after(60)] == [True]


def test_a_trickle_refreshes_today_every_few_minutes_and_old_windows_never(live):
    live.after(60, sides_changed(1))
    assert live.after(60, on(1, view("m0", "mug"))) == []
    assert [report["views"] for report in live.after(300)] == [1]
    live.now += 9 * DAY
    live.after(60, on(10, view("m0", "mug"), view("m1", "mug")))
    assert live.after(600, on(0, view("m0", "mug"))) == []


def test_journal_pages_of_format_1_are_read_beside_new_ones():
    store, effects = MemoryStore(), Effects()
    rows = [["tee", [1, 0, 0, 0]], ["hat", [0, 2, 0, 0]], ["tee", [1, -1, 0, 0]]]
    store.write({b"\x03shop\x1f000000000000005\x1f1": msgpack.encode(rows), b"\x03": b"1"})
    Journal(store).add(b"shop", 5, {"cap": 1}, {}, effects)
    store.write(effects.changes)
    assert [page for _, page in Journal(store).pages(b"shop", 5)] == [
        Page({"tee": 2, "hat": 0}, {"tee": -1, "hat": 2}),
        Page({"cap": 1}, {}),
    ]

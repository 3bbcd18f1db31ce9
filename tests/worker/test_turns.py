"""What goes where in a turn, and when chores get theirs."""

import time
from collections import Counter, defaultdict, deque
from itertools import chain
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from aislewise.schemas.outputs import Balance
from aislewise.schemas.records import UsersChanged
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.faust_internals.reader import Reader, _Cursor
from aislewise.streams.kafka.haul import Haul
from aislewise.streams.kafka.rota import Rota
from aislewise.streams.kafka.topics import STAGE_NAMES, Topics
from aislewise.streams.kafka.turn import Turn, at_once
from aislewise.streams.packing import unpack
from aislewise.streams.quiet_clock import QuietClock
from aislewise.streams.stage import Effects
from aislewise.streams.topology import STAGES

TOPICS = Topics(Settings())


def new_turn():
    return Turn(
        TOPICS, defaultdict(lambda: 4), {(stage, 0): None for stage in STAGES}, b"ours", at_once
    )


def test_every_stage_has_its_topics():
    assert (*STAGES, "answers") == STAGE_NAMES


def test_only_records_for_a_later_stage_of_this_worker_stay_in_memory():
    record, effects, turn = UsersChanged(b"shop", 1, 0), Effects(), new_turn()
    for place in [("shoppers", 0), ("items", 0), ("clients", 0), ("clients", 1)]:
        effects.routed[place].append(record)
    turn.add(effects, ("items", 0))
    assert turn.handed == {("clients", 0): [record]}
    assert {at: unpack(value) for at, [(_, value)] in turn.messages.items()} == {
        (TOPICS.repartitions["shoppers"], 0): [record],
        (TOPICS.repartitions["items"], 0): [record],
        (TOPICS.repartitions["clients"], 1): [record],
    }


def test_a_tombstone_follows_its_key_into_the_same_partition():
    effects, turn = Effects(), new_turn()
    effects.outputs["balance"] += [(b"shop", Balance("shop", 0, 0, 1.0)), (b"shop", None)]
    turn.add(effects)
    [[(_, value), (_, tombstone)]] = turn.messages.values()
    assert value.startswith(b'{"client_id":"shop"') and tombstone is None


def chores_done(turn_seconds, seconds=60.0, slice_seconds=0.03):
    """By partition, when four always have chores and turns of input never stop."""
    clock = SimpleNamespace(now=0.0)
    stages = {("items", n): SimpleNamespace(has_chores=lambda _: True) for n in range(4)}
    rota, done = Rota(stages, lambda: clock.now), Counter()
    while clock.now < seconds:
        if turn_seconds:
            clock.now += turn_seconds
            rota.note_input(clock.now - turn_seconds)
        else:
            clock.now += rota.patience()
        if picked := rota.pick():
            clock.now += slice_seconds * len(picked)
            rota.note_done()
            done.update(picked)
    return {place: done[place] * slice_seconds / seconds for place in stages}


def test_under_any_load_chores_get_a_fair_and_small_share():
    for turn_seconds in (0.01, 0.05, 0.3, 1.0):
        shares = chores_done(turn_seconds).values()
        assert 0.04 < sum(shares) <= 0.101
        assert max(shares) - min(shares) < 0.002


def test_a_stage_that_is_pacing_itself_is_hurried_once_all_is_silent():
    clock = SimpleNamespace(now=0.0)
    rota = Rota({("items", 0): SimpleNamespace(has_chores=bool)}, lambda: clock.now)
    clock.now = 4
    assert rota.pick() == []
    clock.now = 6
    assert rota.pick() == [("items", 0)]


def test_with_no_input_chores_get_all_of_the_time():
    assert sum(chores_done(0).values()) > 0.9


def test_time_spent_on_input_is_no_pause_in_it():
    clock = QuietClock()
    with clock.stopped():
        during = clock()
        time.sleep(0.5)
        assert clock() == during
    began = time.monotonic()
    assert clock() - during >= 0
    assert clock() < began - 0.49


def hauls(backlogs, budget, records_per_event=0):
    """Turn after turn, how many events of 200 bytes are taken from each partition."""
    reader, value, number = Reader(None), b"x" * 136, -1
    for partition, count in backlogs.items():
        cursor = reader._cursors[TopicPartition(*partition)] = _Cursor(0)
        batches = (
            ([SimpleNamespace(offset=at, value=value)] * 100, at + 100)
            for at in range(0, count, 100)
        )
        cursor.responses.append(deque(batches))
        cursor.fetched = cursor.end = count
    while reader.held(reader._cursors):
        haul, taken = Haul(reader, (), reader._cursors, budget, number), Counter()
        for _ in chain([None], iter(haul.go_deeper, [])):
            for fetch in (each for topic in dict(iter(backlogs)) for each in haul.input(topic)):
                haul.charge(records_per_event * len(fetch.records))
                taken[fetch.partition] += len(fetch.records)
        number = haul.number
        yield taken


BACKLOGS = {
    (topic, number): count
    for topic, count in [("browse", 300_000), ("purchases", 100_000), ("users", 200)]
    for number in range(3)
}


def test_a_backlog_is_taken_by_partition_number_in_rotation_and_starves_none():
    turns = list(hauls(BACKLOGS, 20_000_000))
    assert sum(turns, Counter()) == BACKLOGS
    assert [turns[0]["users", number] for number in range(3)] == [200] * 3
    for taken, number in zip(turns, [0, 1, 2, 0, 1, 2], strict=False):
        assert taken.total() == pytest.approx(100_000, rel=0.05)
        assert taken["browse", number] == pytest.approx(75_000, rel=0.1)
        assert taken["purchases", number] == pytest.approx(25_000, rel=0.1)


def test_a_turn_takes_fewer_events_when_each_is_from_another_shopper():
    assert next(hauls(BACKLOGS, 20_000_000, records_per_event=1)).total() < 35_000


def test_what_fits_one_turn_is_taken_whole():
    assert list(hauls(BACKLOGS, 300_000_000)) == [BACKLOGS]

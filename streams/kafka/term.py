"""A term: a worker's run on one assignment, from taking it over until a rebalance or a failure."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Final

from aiokafka import TopicPartition

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.context import Context
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.broadcasts import Broadcasts
from aislewise.streams.kafka.commit import commit
from aislewise.streams.kafka.faust_internals.batch_app import BatchApp
from aislewise.streams.kafka.faust_internals.brokers import Brokers
from aislewise.streams.kafka.faust_internals.reader import Fetch, Reader
from aislewise.streams.kafka.faust_internals.transactions import Membership, Transactions
from aislewise.streams.kafka.health import Health
from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.restore import restore
from aislewise.streams.kafka.rota import Rota
from aislewise.streams.kafka.tables import StageTable
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.kafka.turn import Place, Turn
from aislewise.streams.stage import Stage
from aislewise.streams.topology import STAGES

log = logging.getLogger(__name__)

# The most that one turn takes from a backlog: about 200,000 events.
TURN_BYTES: Final = 40 * 2**20
# Most of a turn's memory goes by the keys that it changes, so it takes less when they are many.
_TURN_KEYS: Final = 130_000
# A term works up to that, so it gets somewhere even if full turns outlast a transaction.
_FIRST_TURN_BYTES: Final = 2 * 2**20
# Packed records take up this much more once they are objects than JSON does.
_DENSITY: Final = 4
# Under a steady trickle, turns begin this far apart. The first after a lull begins at once.
_SPACING_SECONDS: Final = 0.04
_REPORT_SECONDS: Final = 1
_KEEP_UNOWNED_SECONDS: Final = 600


@dataclass
class Workplace:
    """What lasts from one term to the next."""

    app: BatchApp
    context: Context
    topics: Topics
    # Each topic's number of partitions.
    counts: Mapping[str, int]
    broadcasts: Broadcasts
    health: Health
    topic_ids: Mapping[str, str] | None = None

    @property
    def tables(self) -> list[StageTable]:
        return [table for table in self.app.tables.values() if isinstance(table, StageTable)]

    def note_topic_ids(self, ids: Mapping[str, str]) -> None:
        """A broker may bring a deleted topic back by itself, and only a start checks its config."""
        for topic, known in (self.topic_ids or {}).items():
            if ids[topic] != known and topic not in self.topics.roles:
                raise AislewiseError(f"{topic} was deleted and made anew. Start the worker again.")
        self.topic_ids = ids


class Term:
    def __init__(
        self, place: Workplace, membership: Membership, assigned: Collection[TopicPartition]
    ) -> None:
        self._at, self._membership, self._assigned = place, membership, assigned
        self._numbers = list(place.tables[0].owned)
        self._budget = _FIRST_TURN_BYTES
        self._stages: dict[Place, Stage] = {}
        self._names = {name: role or name for name, role in place.topics.roles.items()}
        # Held through a turn, so that a rebalance can let it finish.
        self.in_turn = asyncio.Lock()

    async def run(self) -> None:
        """Never returns. It may be cancelled at any point, as the process may be killed at any."""
        async with Brokers(self._at.app.client_options) as brokers:
            await self._take_over(brokers)
            with Reader(brokers) as self._reader:
                await self._catch_up(brokers)
                log.info("Ready, with partitions %s.", self._numbers)
                await self._work()

    async def _take_over(self, brokers: Brokers) -> None:
        at = self._at
        timeout = at.context.settings.kafka.transaction_timeout_seconds
        self._transactions = Transactions(brokers, self._membership, timeout)
        if self._numbers:
            ids = [at.topics.scoped(f"worker-{number}") for number in self._numbers]
            await self._transactions.take_over(ids)
        topic_ids = await brokers.topic_ids(at.topics.of_workers)
        at.note_topic_ids(topic_ids)
        tables = {(table.name, n): own for table in at.tables for n, own in table.owned.items()}
        await restore(brokers, tables.values(), topic_ids, at.health.note_progress)
        partitions = at.context.partitions
        self._holdings = Holdings(at.topics, partitions, self._assigned, tables, topic_ids)

    async def _catch_up(self, brokers: Brokers) -> None:
        """Read the broadcasts, and then what waits for each stage, from the last to the first.

        After that no record that is handed over in memory can overtake one in a topic.
        """
        at, holdings = self._at, self._holdings
        self._followed = [p for topic in at.broadcasts.topics for p in brokers.partitions(topic)]
        sources = [*self._followed, *holdings.routed, *holdings.inputs]
        starts, ends = await brokers.starts(sources), await brokers.ends(sources)
        await self._read_up_to(ends, at.broadcasts.resume_points(starts, ends))
        for (stage, number), table in holdings.tables.items():
            with table.guarded():
                self._stages[stage, number] = STAGES[stage](at.context, table, number)
        points = holdings.resume_points(starts, ends)
        for stage in reversed(STAGES):
            own = [each for each, place in holdings.routed.items() if place[0] == stage]
            await self._read_up_to(ends, {each: points[each] for each in own})
        self._reader.add({each: points[each] for each in holdings.inputs})

    async def _read_up_to(
        self, ends: Mapping[TopicPartition, int], points: Mapping[TopicPartition, int]
    ) -> None:
        self._reader.add(points)
        while self._reader.remaining({each: ends[each] for each in points}):
            await self._reader.poll(1)
            await self._turn(self._take())

    async def _work(self) -> None:
        rota, tidy_at = Rota(self._stages), time.monotonic() + _KEEP_UNOWNED_SECONDS
        self._report()
        while True:
            await self._reader.poll(rota.patience())
            self._at.broadcasts.models.check_file()
            began, fetches = time.monotonic(), self._take()
            if had_input := bool(fetches):
                await self._turn(fetches)
                rota.note_input(began)
            if chores := rota.pick():
                await self._turn([], chores)
                rota.note_done()
            if not had_input or began > self._reported_at + _REPORT_SECONDS:
                self._report()
                for own in self._holdings.tables.values():
                    own.flush_if_due()
            self._at.health.note_progress()
            if began > tidy_at:
                tidy_at = math.inf
                for table in self._at.tables:
                    table.remove_unowned()
            if had_input:
                await asyncio.sleep(began + _SPACING_SECONDS - time.monotonic())

    def _take(self) -> list[Fetch]:
        """What other stages sent comes first, so that input is held back while they are behind."""
        reader, budget = self._reader, self._budget
        if followed := reader.take(self._followed, TURN_BYTES):
            self._at.broadcasts.follow(followed)
            self._at.health.note_progress()
        routed = reader.take(self._holdings.routed, budget // _DENSITY)
        for fetch in routed:
            for lineage in {record.key for record in fetch.records}:
                self._holdings.check_lineage(lineage, fetch.partition.topic)
        left = budget - _DENSITY * sum(fetch.size for fetch in routed)
        inputs = reader.take(self._holdings.inputs, max(left, budget // 8))
        reader.fetch_ahead()
        return routed + inputs

    async def _turn(self, fetches: list[Fetch], chores: Collection[Place] = ()) -> None:
        if not fetches and not chores:
            return
        at = self._at
        turn = Turn(at.topics, at.counts, self._stages, self._holdings.lineage)
        turn.chores = chores
        positions = {fetch.partition: fetch.next_offset for fetch in fetches}
        size = sum(fetch.size for fetch in fetches)
        taken: Counter[str] = Counter()
        while fetches:
            topic = fetches[-1].partition.topic
            taken[topic] += len(fetches[-1].records)
            turn.fetches[topic].append(fetches.pop())
        async with self.in_turn:
            await self._call_agents(turn)
            compression = at.context.settings.kafka.compression
            await commit(turn, positions, self._holdings, self._transactions, compression)
        if size > _FIRST_TURN_BYTES // 2:
            fitting = size * _TURN_KEYS // (1 + sum(map(len, turn.changes.values())))
            self._budget = max(_FIRST_TURN_BYTES, min(TURN_BYTES, 2 * self._budget, fitting))
        self._count(turn, taken)
        at.health.note_progress()

    async def _call_agents(self, turn: Turn) -> None:
        app, topics = self._at.app, self._at.topics
        for topic in [topic for topic in topics.roles if topic in turn.fetches]:
            await app.deliver(turn.fetches[topic][0].partition, turn)
        for stage in STAGES:
            if turn.concerns(stage):
                partition = TopicPartition(topics.repartitions[stage], self._numbers[0])
                await app.deliver(partition, turn)

    def _count(self, turn: Turn, taken: Counter[str]) -> None:
        for topic in taken.keys() & self._names:
            metrics.EVENTS.labels(self._names[topic]).inc(taken[topic])
        for kind, count in turn.outputs.items():
            metrics.OUTPUTS.labels(kind).inc(count)
        metrics.DEAD_LETTERS.inc(turn.outputs["dead-letters"])
        metrics.SKIPPED.inc(turn.skipped)

    def _report(self) -> None:
        self._reported_at = time.monotonic()
        owed = sum(stage.has_chores(hurry=True) for stage in self._stages.values())
        self._at.health.note_ready(self._numbers, owed, self._reader.positions())
        lags: Counter[str] = Counter()
        for (topic, _), lag in self._reader.lags().items():
            lags[topic] += lag
        for topic, lag in lags.items():
            metrics.LAG.labels(self._names.get(topic, topic)).set(lag)

"""A lane: some of a worker's agents, which take their turns together and commit together.

A worker has two, each with connections and transactions of its own (main_lane.py, answer_lane.py).
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Final

from aiokafka import TopicPartition

from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.commit import commit
from aislewise.streams.kafka.faust_internals.reader import Fetch, Reader
from aislewise.streams.kafka.faust_internals.transactions import Transactions
from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.turn import Compute, Place, Turn
from aislewise.streams.kafka.workplace import Workplace
from aislewise.streams.stage import Step

Offsets = Mapping[TopicPartition, int]

# Under a steady trickle, turns begin this far apart. The first after a lull begins at once.
SPACING_SECONDS: Final = 0.04
# Packed records take up this much more once they are objects than JSON does.
_DENSITY: Final = 4


class Lane:
    """`stages` are in the order of their steps, and `compute` runs whatever may take long."""

    def __init__(
        self,
        at: Workplace,
        holdings: Holdings,
        stages: Mapping[Place, Step],
        reader: Reader,
        transactions: Transactions,
        compute: Compute,
    ) -> None:
        self._at, self._holdings, self._stages = at, holdings, stages
        self._transactions, self.reader, self.compute = transactions, reader, compute
        self.inputs = [each for each, keeper in holdings.inputs.items() if keeper in stages]
        self.routed = {each: place for each, place in holdings.routed.items() if place in stages}
        # Held through a turn, so that a rebalance can let it finish.
        self.in_turn = asyncio.Lock()

    async def take(self, budget: int) -> list[Fetch]:
        """About so many bytes. What other stages sent comes first, and so holds input back."""
        fetches = await self.compute(self._take, budget) if self.reader.holds_any() else []
        self.reader.fetch_ahead()
        return fetches

    async def turn(self, fetches: list[Fetch], chores: Collection[Place] = ()) -> int:
        """Handle and commit the records, which leave the list. Returns how many keys changed."""
        at = self._at
        turn = Turn(at.topics, at.counts, self._stages, self._holdings.lineage, self.compute)
        turn.chores = chores
        positions = {fetch.partition: fetch.next_offset for fetch in fetches}
        taken: Counter[str] = Counter()
        while fetches:
            topic = fetches[-1].partition.topic
            taken[topic] += len(fetches[-1].records)
            turn.fetches[topic].append(fetches.pop())
        async with self.in_turn:
            await self._call_agents(turn)
            keys = sum(map(len, turn.changes.values()))
            compression = at.context.settings.kafka.compression
            await commit(turn, positions, self._holdings, self._transactions, compression)
        self._count(turn, taken)
        return keys

    def _take(self, budget: int) -> list[Fetch]:
        routed = self.reader.take(self.routed, budget // _DENSITY)
        for fetch in routed:
            for lineage in {record.key for record in fetch.records}:
                self._holdings.check_lineage(lineage, fetch.partition.topic)
        left = budget - _DENSITY * sum(fetch.size for fetch in routed)
        return routed + self.reader.take(self.inputs, max(left, budget // 8))

    async def _call_agents(self, turn: Turn) -> None:
        app, topics = self._at.app, self._at.topics
        for topic in [topic for topic in topics.roles if topic in turn.fetches]:
            await app.deliver(turn.fetches[topic][0].partition, turn)
        # Any one partition will do to reach a stage's agent.
        for stage, number in dict(iter(self._stages)).items():
            if turn.concerns(stage):
                await app.deliver(TopicPartition(topics.repartitions[stage], number), turn)

    def _count(self, turn: Turn, taken: Counter[str]) -> None:
        roles = self._at.topics.roles
        for topic in taken.keys() & roles:
            metrics.EVENTS.labels(roles[topic] or topic).inc(taken[topic])
        for kind, count in turn.outputs.items():
            metrics.OUTPUTS.labels(kind).inc(count)
        metrics.DEAD_LETTERS.inc(turn.outputs["dead-letters"])
        metrics.SKIPPED.inc(turn.skipped)

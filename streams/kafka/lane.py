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
from aislewise.streams.kafka.faust_internals.reader import Reader
from aislewise.streams.kafka.faust_internals.transactions import Transactions
from aislewise.streams.kafka.haul import Haul
from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.turn import Compute, Place, Turn
from aislewise.streams.kafka.workplace import Workplace
from aislewise.streams.stage import Step

Offsets = Mapping[TopicPartition, int]

# Under a steady trickle, turns begin this far apart. The first after a lull begins at once.
SPACING_SECONDS: Final = 0.04
# A turn waits this long at most for more of a backlog.
_FETCH_SECONDS: Final = 0.25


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
        # The input partition number that the last backlog was taken from.
        self._number = -1
        # Held through a turn, so that a rebalance can let it finish.
        self.in_turn = asyncio.Lock()

    async def take(self, budget: int) -> Haul | None:
        """None if nothing is waiting."""
        if self.reader.held([*self.routed, *self.inputs]):
            sources = self.routed, self.inputs
            haul: Haul = await self.compute(Haul, self.reader, *sources, budget, self._number)
            for topic, fetches in haul.routed.items():
                for lineage in {record.key for fetch in fetches for record in fetch.records}:
                    self._holdings.check_lineage(lineage, topic)
            return haul
        return None

    async def turn(self, haul: Haul | None = None, chores: Collection[Place] = ()) -> None:
        """Call the agents, and commit what they did."""
        at, haul = self._at, haul or Haul(self.reader)
        turn = Turn(at.topics, at.counts, self._stages, self._holdings.lineage, self.compute)
        turn.haul, turn.chores = haul, chores
        async with self.in_turn:
            await self._take_in(turn, haul)
            # Any one partition will do to reach a stage's agent.
            for stage, number in dict(iter(self._stages)).items():
                topic = at.topics.repartitions[stage]
                if topic in haul.routed or turn.concerns(stage):
                    await at.app.deliver(TopicPartition(topic, number), turn)
            compression = at.context.settings.kafka.compression
            await commit(turn, haul.positions, self._holdings, self._transactions, compression)
        self._count(turn, haul.counts)

    async def _take_in(self, turn: Turn, haul: Haul) -> None:
        while True:
            for topic in self._at.topics.roles:
                if partitions := haul.waiting(topic):
                    await self._at.app.deliver(partitions[0], turn)
            more = haul.go_deeper()
            if not more or not await self.reader.wait_for(more, _FETCH_SECONDS):
                break
        self._number = haul.number
        self.reader.fetch_ahead()
        if turn.intakes:
            await self.compute(turn.end_intake)

    def _count(self, turn: Turn, taken: Counter[str]) -> None:
        roles = self._at.topics.roles
        for topic in taken.keys() & roles:
            metrics.EVENTS.labels(roles[topic] or topic).inc(taken[topic])
        for kind, count in turn.outputs.items():
            metrics.OUTPUTS.labels(kind).inc(count)
        metrics.DEAD_LETTERS.inc(turn.outputs["dead-letters"])
        metrics.SKIPPED.inc(turn.skipped)

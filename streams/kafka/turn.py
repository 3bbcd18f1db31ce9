"""One turn of a lane: the records that it took, and all that the stages made of them."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Final
from zlib import crc32

from aiokafka import TopicPartition
from msgspec import json

from aislewise.streams.kafka.haul import Haul
from aislewise.streams.kafka.topics import STAGE_NAMES, Topics
from aislewise.streams.packing import pack
from aislewise.streams.stage import Effects, Step
from aislewise.streams.stages.intake import Intake

# A stage's name and a partition.
Place = tuple[str, int]
Messages = list[tuple[bytes | None, bytes | None]]
# Calls a function with the arguments that follow it, here or in a thread.
Compute = Callable[..., Awaitable[Any]]

_ORDER: Final = {stage: index for index, stage in enumerate(STAGE_NAMES)}
_encode: Final = json.Encoder().encode


async def at_once(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class Turn:
    """Each stage partition takes at most one step in a turn, in the order of `STAGE_NAMES`.

    So a step always reads committed state, and records for a later stage of this lane can be
    handed over in memory. All others go through the stage's topic.
    """

    haul: Haul

    def __init__(
        self,
        topics: Topics,
        counts: Mapping[str, int],
        stages: Mapping[Place, Step],
        lineage: bytes,
        compute: Compute,
    ) -> None:
        self._topics, self._counts, self._lineage = topics, counts, lineage
        self.stages, self.compute = stages, compute
        self.intakes: dict[str, Intake] = {}
        self.chores: Collection[Place] = ()
        self.handed: defaultdict[Place, list[Any]] = defaultdict(list)
        self.changes: defaultdict[Place, dict[bytes, bytes | None]] = defaultdict(dict)
        self.messages: defaultdict[TopicPartition, Messages] = defaultdict(list)
        self.outputs: Counter[str] = Counter()
        self.skipped = 0

    def end_intake(self) -> None:
        """In the order of the topics, whichever had records first."""
        for topic in self._topics.roles:
            if intake := self.intakes.pop(topic, None):
                self.add(intake.finish())

    def concerns(self, stage: str) -> bool:
        return any(name == stage for name, _ in (*self.handed, *self.chores))

    def add(self, effects: Effects, source: Place | None = None) -> None:
        """Take in a step of a stage partition or, with no `source`, of intake."""
        if source and effects.changes:
            self.changes[source] = effects.changes
        after = _ORDER[source[0]] if source else -1
        for place, records in effects.routed.items():
            stage, number = place
            if place in self.stages and _ORDER[stage] > after:
                self.handed[place] += records
            elif records:
                partition = TopicPartition(self._topics.repartitions[stage], number)
                self.messages[partition] += [(self._lineage, message) for message in pack(records)]
        for kind, outputs in effects.outputs.items():
            self.outputs[kind] += len(outputs)
            self._publish(self._topics.outputs[kind], outputs)

    def _publish(self, topic: str, outputs: list[tuple[bytes, Any]]) -> None:
        count = self._counts[topic]
        divided: list[Messages] = [[] for _ in range(count)]
        # partition_of, without a call for each output.
        for key, value in outputs:
            divided[crc32(key) % count].append((key, value and _encode(value)))
        for number, messages in enumerate(divided):
            if messages:
                self.messages[TopicPartition(topic, number)] += messages

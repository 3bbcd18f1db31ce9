"""The partitions that a worker owns, and which table keeps each one's offset."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from hashlib import blake2b

from aiokafka import TopicPartition

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.tables import OFFSETS_KEY, Offsets, TablePartition, versioned
from aislewise.streams.kafka.topics import ANSWERS, Topics
from aislewise.streams.kafka.turn import Place

log = logging.getLogger(__name__)


class Holdings:
    """Offsets are kept in the tables because the group's own expire after seven idle days.

    They are filed by topic id, so a topic that is made anew is read from its beginning.
    """

    def __init__(
        self,
        topics: Topics,
        partitions: int,
        assigned: Collection[TopicPartition],
        tables: Mapping[Place, TablePartition],
        topic_ids: Mapping[str, str],
    ) -> None:
        self.tables, self.topic_ids = tables, topic_ids
        *others, answers = (topic_ids[topic] for topic in topics.changelogs.values())
        # Names this set of changelogs. Tables and the records between stages carry it. Those of
        # format 1, which had no changelog for answers, carry only the first half.
        self._first_half = _digest(" ".join(others))
        self.lineage = self._first_half + _digest(answers)
        self._offsets = {place: self._load(table, partitions) for place, table in tables.items()}
        keepers = {name: topics.first_stage(name) for name in topics.roles}
        self.inputs = {
            each: (keepers[each.topic], each.partition % partitions)
            for each in sorted(assigned)
            if each.topic in keepers
        }
        self.routed = {
            TopicPartition(topics.repartitions[stage], number): (stage, number)
            for stage, number in tables
        }
        self._keepers = self.routed | self.inputs

    def _load(self, table: TablePartition, partitions: int) -> Offsets:
        offsets = table.offsets() or Offsets(partitions, self.lineage)
        self.check_lineage(offsets.lineage, table.changelog.topic)
        if offsets.partitions != partitions:
            raise AislewiseError(
                f"{table.changelog.topic} has {partitions} partitions, but its state was divided "
                f"among {offsets.partitions}. That can't change: use a new prefix."
            )
        offsets.lineage = self.lineage
        return offsets

    def check_lineage(self, lineage: bytes | None, topic: str) -> None:
        if lineage not in (self.lineage, self._first_half):
            raise AislewiseError(
                f"{topic} belongs with changelog topics that were deleted or are on another "
                "cluster, so going on would count events twice. To start over, use a new prefix, "
                "or delete every topic of this one except the inputs."
            )

    def positions(self) -> dict[TopicPartition, int]:
        return {each: self._stored(each) or 0 for each in self._keepers}

    def resume_points(
        self, starts: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]
    ) -> dict[TopicPartition, int]:
        points = {}
        for each in self._keepers:
            stored, start, end = self._stored(each), starts[each], ends[each]
            if stored is not None and stored < start:
                log.error("%s-%d: %d records were deleted unread.", *each, start - stored)
                metrics.EXPIRED.inc(start - stored)
            elif stored is not None and stored > end:
                log.error("%s-%d has lost the %d records read last.", *each, stored - end)
            points[each] = start if stored is None else min(max(stored, start), end)
        return points

    def advance(
        self,
        positions: Mapping[TopicPartition, int],
        changes: defaultdict[Place, dict[bytes, bytes | None]],
    ) -> None:
        """Add the offsets to the changes of each table that has read or changed anything."""
        for each, offset in positions.items():
            self._offsets[self._keepers[each]].next_offsets[self._name(each)] = offset
        for place in {self._keepers[each] for each in positions} | changes.keys():
            changes[place][OFFSETS_KEY] = versioned(self._offsets[place])

    def _stored(self, partition: TopicPartition) -> int | None:
        """An input moves between two tables when requests get or lose a topic of their own."""
        (stage, number), name = self._keepers[partition], self._name(partition)
        kept = [self._offsets[each, number].next_offsets for each in {stage, "shoppers", ANSWERS}]
        return max((offsets[name] for offsets in kept if name in offsets), default=None)

    def _name(self, partition: TopicPartition) -> str:
        return f"{self.topic_ids[partition.topic]}/{partition.partition}"


def _digest(topic_ids: str) -> bytes:
    return blake2b(topic_ids.encode(), digest_size=8).digest()

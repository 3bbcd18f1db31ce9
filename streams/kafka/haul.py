"""What one turn takes from its lane's reader."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Final

from aiokafka import TopicPartition

from aislewise.streams.kafka.faust_internals.reader import Fetch, Reader

# Input is unpacked this much at a time, so that it is still in the CPU's cache when it is read.
_PIECE_BYTES: Final = 256 * 2**10
# Each record that intake makes of it goes on to take this much of a turn's memory.
_RECORD_BYTES: Final = 480
# Packed records stand for this many times their size in input.
_DENSITY: Final = 12


class Haul:
    """About `budget` bytes of what the reader holds now.

    What other stages sent comes first, so that input is held back while they are behind. Input
    partitions share the rest by how much each holds, and none goes without.
    """

    def __init__(
        self,
        reader: Reader,
        routed: Iterable[TopicPartition],
        inputs: Iterable[TopicPartition],
        budget: int,
    ) -> None:
        self._reader, self._held = reader, reader.held(inputs)
        self.routed: defaultdict[str, list[Fetch]] = defaultdict(list)
        # The next offset of each partition that was read, and the records read of each topic.
        self.positions: dict[TopicPartition, int] = {}
        self.counts: Counter[str] = Counter()
        self.size = 0
        for fetch in reader.take(routed, budget // _DENSITY):
            self.routed[fetch.partition.topic].append(fetch)
            self._note(fetch, _DENSITY)
        self._limit = max(budget, self.size + budget // 8)

    def waiting(self, topic: str) -> list[TopicPartition]:
        return [each for each in self._held if each.topic == topic]

    def input(self, topic: str) -> Iterator[Fetch]:
        for partition in self.waiting(topic):
            total, held = sum(map(len, self._held.values())), self._held.pop(partition)
            share_ends = self.size + (self._limit - self.size) * len(held) // total
            while True:
                yield self._note(fetch := self._reader.take_from(partition, _PIECE_BYTES))
                if self.size >= share_ends or fetch.next_offset >= held.stop:
                    break

    def charge(self, records: int) -> None:
        """Count in what intake has made of the last piece."""
        self.size += _RECORD_BYTES * records

    def _note(self, fetch: Fetch, density: int = 1) -> Fetch:
        self.positions[fetch.partition] = fetch.next_offset
        self.counts[fetch.partition.topic] += len(fetch.records)
        self.size += density * fetch.size
        return fetch

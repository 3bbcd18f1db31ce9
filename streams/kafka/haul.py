"""What one turn takes from its lane's reader."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Final

from aiokafka import TopicPartition

from aislewise.streams.kafka.faust_internals.reader import Fetch, Reader

# Input is unpacked this much at a time, so that it is still in the CPU's cache when it is read.
_PIECE_BYTES: Final = 256 * 2**10
# Each record that intake makes of it goes on to take this much of a turn's memory.
_RECORD_BYTES: Final = 560
# Packed records stand for this many times their size in input.
_DENSITY: Final = 12
# An input partition with more records than this waiting has a backlog.
_TRICKLE: Final = 5_000


class Haul:
    """About `budget` bytes of what was waiting when it was made.

    What other stages sent comes first, so that input is held back while they are behind. Then come
    the input partitions with no backlog. Backlogs are taken from one partition number at a time,
    the one after `after` first. Producers mostly key by visitor, so that brings many events of few
    shoppers, and a shopper costs far more than an event.
    """

    def __init__(
        self,
        reader: Reader,
        routed: Iterable[TopicPartition] = (),
        inputs: Collection[TopicPartition] = (),
        budget: int = 0,
        after: int = -1,
    ) -> None:
        self.routed: defaultdict[str, list[Fetch]] = defaultdict(list)
        # The next offset of each partition that was read, and the records read of each topic.
        self.positions: dict[TopicPartition, int] = {}
        self.counts: Counter[str] = Counter()
        self.size = 0
        for fetch in reader.take(routed, budget // _DENSITY):
            self.routed[fetch.partition.topic].append(fetch)
            self._note(fetch, _DENSITY)
        self._reader, self._limit = reader, max(budget, self.size + budget // 8)
        self._ends = reader.ends(inputs)
        self._numbers = sorted({each.partition for each in inputs}, key=lambda n: (n > after, -n))
        # The last partition number that it went deep into.
        self.number = after
        short = [each for each, end in self._ends.items() if 0 < reader.lag(each, end) <= _TRICKLE]
        self._quotas = {each: budget / 2 / len(short) for each in short}

    def waiting(self, topic: str) -> list[TopicPartition]:
        """The topic's partitions that `input` would read now."""
        return [*self._reader.held(each for each in self._quotas if each.topic == topic)]

    def input(self, topic: str) -> Iterator[Fetch]:
        reader = self._reader
        for partition in self.waiting(topic):
            enough, end = self.size + self._quotas[partition], self._ends[partition]
            while self.size < enough and reader.lag(partition, end) and reader.held([partition]):
                yield self._note(reader.take_from(partition, _PIECE_BYTES))

    def charge(self, records: int) -> None:
        """Count in what intake has made of the last piece."""
        self.size += _RECORD_BYTES * records

    def go_deeper(self) -> list[TopicPartition]:
        """Choose the partitions that `input` reads next, which may still have to be fetched."""
        self._quotas = {}
        while self._numbers and (left := self._limit - self.size) > 0:
            own = [each for each in self._ends if each.partition == self._numbers[-1]]
            lags = {each: self._reader.lag(each, self._ends[each]) for each in own}
            if total := sum(lags.values()):
                self._quotas = {each: left * lag / total for each, lag in lags.items() if lag}
                self.number = self._numbers[-1]
                return [*self._quotas]
            self._numbers.pop()
        return []

    def _note(self, fetch: Fetch, density: int = 1) -> Fetch:
        self.positions[fetch.partition] = fetch.next_offset
        self.counts[fetch.partition.topic] += len(fetch.records)
        self.size += density * fetch.size
        return fetch

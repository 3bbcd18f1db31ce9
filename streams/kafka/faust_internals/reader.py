"""Reading committed records in bulk, from positions that the caller keeps.

aiokafka's consumer spends more on wrapping a record than on parsing it. It also fetches ahead
when there is no backlog, so that what it hands over is a whole turn old.
"""

import asyncio
import random
import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, Final, NamedTuple, Self

from aiokafka import TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from aislewise.streams.kafka.faust_internals.brokers import (
    READ_COMMITTED,
    Brokers,
    by_topic,
    checked,
)
from aislewise.streams.kafka.faust_internals.record_batches import Record, committed_batches

_PARTITION_BYTES: Final = 2 * 2**20
_RESPONSE_BYTES: Final = 16 * 2**20
_LONG_POLL_MS: Final = 1000
_STRAGGLER_SECONDS: Final = 0.005
# A record counts as this much more than its value, so that tiny ones fill a budget too.
_RECORD_OVERHEAD: Final = 64


class Fetch(NamedTuple):
    """Consecutive records of one partition. There are none if it only passed markers."""

    partition: TopicPartition
    records: list[Record]
    values: list[Any]
    next_offset: int
    size: int


class _Cursor:
    def __init__(self, offset: int) -> None:
        self.taken = self.fetched = self.end = offset
        self.responses: deque[deque[tuple[Iterable[Record], int]]] = deque()

    def take(self, partition: TopicPartition, budget: int) -> Fetch:
        records: list[Record] = []
        values: list[bytes | None] = []
        size = 0
        while self.responses and size < budget:
            batch, next_offset = self.responses[0].popleft()
            if not self.responses[0]:
                self.responses.popleft()
            if own := list(batch):
                if own[0].offset < self.taken:
                    own = [record for record in own if record.offset >= self.taken]
                own_values = [record.value for record in own]
                size += sum(map(len, filter(None, own_values))) + _RECORD_OVERHEAD * len(own)
                records += own
                values += own_values
            self.taken = max(self.taken, next_offset)
        return Fetch(partition, records, values, self.taken, size)


class Reader:
    """It holds at most two responses for each partition, so a backlog stays in Kafka."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._cursors: dict[TopicPartition, _Cursor] = {}
        self._led: dict[int, list[TopicPartition]] = {}
        self._requests: dict[int, asyncio.Task[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for request in self._requests.values():
            request.cancel()
            request.add_done_callback(lambda done: done.cancelled() or done.exception())

    def add(self, positions: Mapping[TopicPartition, int]) -> None:
        self._cursors |= {partition: _Cursor(offset) for partition, offset in positions.items()}
        self._led = self._brokers.by_leader(self._cursors)

    def positions(self) -> dict[TopicPartition, int]:
        return {partition: cursor.taken for partition, cursor in self._cursors.items()}

    def lags(self) -> dict[TopicPartition, int]:
        return {partition: cursor.end - cursor.taken for partition, cursor in self._cursors.items()}

    def ends(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """As of each one's last fetch."""
        return {each: self._cursors[each].end for each in partitions if each in self._cursors}

    def lag(self, partition: TopicPartition, end: int) -> int:
        return max(0, end - self._cursors[partition].taken)

    def remaining(self, ends: Mapping[TopicPartition, int]) -> int:
        return sum(map(self.lag, ends, ends.values()))

    def held(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, range]:
        """The offsets that can be taken now, for the partitions that have any."""
        cursors = {each: self._cursors[each] for each in partitions if each in self._cursors}
        return {
            each: range(c.taken, c.fetched) for each, c in cursors.items() if c.taken < c.fetched
        }

    async def poll(self, seconds: float) -> None:
        """Wait up to so long for something to take."""
        self._request()
        if any(cursor.responses for cursor in self._cursors.values()):
            seconds = min(seconds, _STRAGGLER_SECONDS)
        if requests := list(self._requests.values()):
            done, rest = await asyncio.wait(
                requests, timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )
            if done and rest:
                await asyncio.wait(rest, timeout=_STRAGGLER_SECONDS)
        elif not self._cursors:
            await asyncio.sleep(seconds)
        self._forget_answered()

    async def wait_for(self, partitions: list[TopicPartition], seconds: float) -> bool:
        """Whether one of them has something to take within so long."""
        until = time.monotonic() + seconds
        while not self.held(partitions) and (left := until - time.monotonic()) > 0:
            await self.poll(left)
        self.fetch_ahead()
        return bool(self.held(partitions))

    def fetch_ahead(self) -> None:
        """Under a backlog, let the next records travel while these are handled."""
        if any(cursor.fetched < cursor.end for cursor in self._cursors.values()):
            self._request()

    def take(self, partitions: Iterable[TopicPartition], budget: int) -> list[Fetch]:
        """About `budget` bytes of records, shared out so that no partition holds up another."""
        held, fetches = self.held(partitions), []
        for served, partition in enumerate(sorted(held, key=lambda each: len(held[each]))):
            fetches.append(self.take_from(partition, max(1, budget // (len(held) - served))))
            budget -= fetches[-1].size
        return fetches

    def take_from(self, partition: TopicPartition, budget: int) -> Fetch:
        return self._cursors[partition].take(partition, budget)

    def _forget_answered(self) -> None:
        for node in [node for node, request in self._requests.items() if request.done()]:
            self._requests.pop(node).result()

    def _request(self) -> None:
        self._forget_answered()
        for node, led in self._led.items():
            wanted = [each for each in led if len(self._cursors[each].responses) < 2]
            if wanted and node not in self._requests:
                holding = any(self._cursors[each].responses for each in led)
                fetching = self._fetch(node, wanted, 0 if holding else _LONG_POLL_MS)
                self._requests[node] = asyncio.create_task(fetching)

    async def _fetch(self, node: int, partitions: list[TopicPartition], wait_ms: int) -> None:
        # A broker fills its response in the order asked.
        random.shuffle(partitions)
        rows = {each: (self._cursors[each].fetched, _PARTITION_BYTES) for each in partitions}
        request = FetchRequest(wait_ms, 1, _RESPONSE_BYTES, READ_COMMITTED, by_topic(rows))
        response = await self._brokers.ask_aside(node, request)
        for partition, fields in checked(response.topics):
            cursor = self._cursors[partition]
            _, stable_end, _, aborted, *_, data = fields
            batches = deque(committed_batches(data, aborted or ())) if data else None
            fetched = batches[-1][1] if batches else cursor.fetched
            # In this order, since another thread may be taking from it.
            cursor.end = max(stable_end, fetched)
            if batches:
                cursor.responses.append(batches)
            cursor.fetched = fetched

"""The steps of a Kafka transaction, one call each. streams/kafka/commit.py has their order.

aiokafka's producer commits a transaction even after one of its batches failed, retries without
end, overflows its sequence numbers, and can't check a group's generation.
"""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from aiokafka import TopicPartition
from aiokafka.client import CoordinationType
from aiokafka.protocol.commit import OffsetCommitRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import (
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
)

from aislewise.streams.kafka.faust_internals.brokers import (
    Brokers,
    by_topic,
    check,
    checked,
    patiently,
)
from aislewise.streams.kafka.faust_internals.record_batches import Records, transactional_batches

# Each is ready to send, and comes with its number of records.
Batches = deque[tuple[bytes, int]]


class Membership(NamedTuple):
    """A worker's place in one generation of the consumer group."""

    group: str
    generation: int
    member: str


class Transactions:
    def __init__(self, brokers: Brokers, membership: Membership, timeout_seconds: float) -> None:
        self._brokers = brokers
        self._membership = membership
        self._timeout_ms = round(timeout_seconds * 1000)
        self._sequences: Counter[TopicPartition] = Counter()

    async def take_over(self, ids: list[str]) -> None:
        """Abort what is open under these transactional ids, and write under the first."""
        # A former member would cut the rightful owner off.
        await patiently(self._heartbeat)
        producers = [await patiently(partial(self._claim, each)) for each in ids]
        self._id, (self._producer, self._epoch) = ids[0], producers[0]

    async def _heartbeat(self) -> None:
        response = await self._ask_group(HeartbeatRequest(*self._membership))
        check(response.error_code, self._membership.group)

    async def _claim(self, transactional_id: str) -> tuple[int, int]:
        request = InitProducerIdRequest(transactional_id, self._timeout_ms)
        response = await self._ask_transactions(transactional_id, request)
        check(response.error_code, transactional_id)
        return response.producer_id, response.producer_epoch

    def seal(self, partition: TopicPartition, records: Records, compression: str) -> Batches:
        """Number and compress the records. They must be the next that the partition is sent."""
        sealed: Batches = deque()
        for batch, count in transactional_batches(records, compression):
            sequence = self._sequences[partition] % 2**31
            batch.set_producer_state(self._producer, self._epoch, sequence)
            self._sequences[partition] += count
            sealed.append((batch.build(), count))
        return sealed

    async def begin(self, partitions: Iterable[TopicPartition]) -> None:
        topics = defaultdict(list)
        for topic, number in partitions:
            topics[topic].append(number)
        request = AddPartitionsToTxnRequest(
            self._id, self._producer, self._epoch, list(topics.items())
        )

        async def add() -> None:
            list(checked((await self._ask_transactions(self._id, request)).errors))

        await patiently(add)

    async def write(self, batches: Mapping[TopicPartition, Batches]) -> dict[TopicPartition, int]:
        """Return when all is replicated, with the offset after each partition's last record."""
        ends: dict[TopicPartition, int] = {}
        results = await asyncio.gather(
            *(
                self._write_to(node, {each: batches[each] for each in led}, ends)
                for node, led in self._brokers.by_leader(batches).items()
            ),
            return_exceptions=True,
        )
        for failure in filter(None, results):
            raise failure
        return ends

    async def _write_to(
        self, node: int, batches: dict[TopicPartition, Batches], ends: dict[TopicPartition, int]
    ) -> None:
        # A request has room for one batch of each partition.
        while wave := {each: queue.popleft() for each, queue in batches.items() if queue}:
            rows = {each: (batch,) for each, (batch, _) in wave.items()}
            request = ProduceRequest(self._id, -1, self._timeout_ms, by_topic(rows))
            response = await self._brokers.ask(node, request)
            for partition, (first_offset, *_) in checked(response.topics):
                ends[partition] = first_offset + wave[partition][1]

    async def confirm_membership(self, positions: Mapping[TopicPartition, int]) -> None:
        """Raise if the group has moved on to another generation.

        The question is an offset commit, which the coordinator has to replicate, so a deposed
        one can't say yes. The offsets serve tools that show lag; workers never read them.
        """
        rows = {partition: (offset, "") for partition, offset in positions.items()}
        request = OffsetCommitRequest(*self._membership, -1, by_topic(rows))
        list(checked((await self._ask_group(request)).topics))

    async def commit(self) -> None:
        request = EndTxnRequest(self._id, self._producer, self._epoch, True)
        check((await self._ask_transactions(self._id, request)).error_code, self._id)

    async def _ask_group(self, request: Any) -> Any:
        group = self._membership.group
        return await self._brokers.ask_coordinator(CoordinationType.GROUP, group, request)

    async def _ask_transactions(self, name: str, request: Any) -> Any:
        return await self._brokers.ask_coordinator(CoordinationType.TRANSACTION, name, request)

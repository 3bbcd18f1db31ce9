"""Requests to Kafka's brokers, over aiokafka's connections and protocol classes.

Its consumer and producer build several objects for each record, and can neither tie a
transaction to a group's generation nor tell a topic from an earlier one of the same name.

Almost nothing is retried here. A worker answers any KafkaError by starting afresh from its last
commit, so that path is the only one that has to be right.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Final, Self, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup, CoordinationType
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.offset import OffsetRequest

from aislewise.streams.kafka.faust_internals.topic_ids import TopicIdsRequest

T = TypeVar("T")

READ_COMMITTED: Final = 1
_LATEST: Final = -1
_EARLIEST: Final = -2
_TOPIC_RESOURCE: Final = 2
# What a healthy cluster answers while it ends a transaction or sets up a coordinator.
_BUSY: Final = (
    errors.ConcurrentTransactions,
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
)
_PAUSES: Final = (0.002, 0.004, 0.008, 0.016, 0.032, 0.064, *[0.1] * 50)


def check(code: int, subject: object) -> None:
    if code:
        raise errors.for_code(code)(subject)


def checked(topics: Iterable[Any]) -> Iterator[tuple[TopicPartition, list[Any]]]:
    """Each partition of a response, with the fields that follow its error code."""
    for topic, partitions in topics:
        for number, code, *fields in partitions:
            # This code only says that another partition's error is the cause.
            if code != errors.OperationNotAttempted.errno:
                check(code, topic)
                yield TopicPartition(topic, number), fields


def by_topic(rows: Mapping[TopicPartition, tuple[Any, ...]]) -> list[tuple[str, list[Any]]]:
    """The nesting that requests use."""
    topics = defaultdict(list)
    for (topic, number), fields in rows.items():
        topics[topic].append((number, *fields))
    return list(topics.items())


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """aiokafka would pause for 20 ms or more, when a coordinator is mostly busy for 2."""
    for pause in _PAUSES:
        try:
            return await attempt()
        except _BUSY:
            await asyncio.sleep(pause)
    return await attempt()


async def cancel(*tasks: asyncio.Task[None]) -> None:
    """Return once they have ended, even if this is cancelled in turn.

    Before Python 3.12, aiokafka can swallow a cancellation that meets a response.
    """
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        with suppress(asyncio.CancelledError):
            await asyncio.wait(running, timeout=0.05)


class Brokers:
    """Connections to a cluster, and who led which partition when they were opened."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._client = AIOKafkaClient(**options)
        self._coordinators: dict[tuple[CoordinationType, str], int] = {}

    async def __aenter__(self) -> Self:
        try:
            await self._client.bootstrap()
            # Asking for topics by name would let the broker create a deleted one.
            await self._client.force_metadata_update()
        except BaseException:
            await self._client.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    def partitions(self, topic: str) -> list[TopicPartition]:
        if not (numbers := self._client.cluster.partitions_for_topic(topic)):
            raise errors.UnknownTopicOrPartitionError(topic)
        return [TopicPartition(topic, number) for number in sorted(numbers)]

    def by_leader(self, partitions: Iterable[TopicPartition]) -> dict[int, list[TopicPartition]]:
        led = defaultdict(list)
        for partition in partitions:
            leader = self._client.cluster.leader_for_partition(partition)
            if leader is None or leader < 0:
                raise errors.LeaderNotAvailableError(partition.topic)
            led[leader].append(partition)
        return led

    async def ask(self, node: int, request: Any) -> Any:
        return await self._client.send(node, request)

    async def ask_aside(self, node: int, request: Any) -> Any:
        """Use a second connection: a broker answers in order, and a fetch may wait for records."""
        return await self._client.send(node, request, group=ConnectionGroup.COORDINATION)

    async def ask_coordinator(self, kind: CoordinationType, name: str, request: Any) -> Any:
        if (kind, name) not in self._coordinators:
            self._coordinators[kind, name] = await self._client.coordinator_lookup(kind, name)
        return await self.ask(self._coordinators[kind, name], request)

    async def starts(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        return await self._offsets(partitions, _EARLIEST)

    async def ends(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """These count open transactions in, so reading up to them waits for those to end."""
        return await self._offsets(partitions, _LATEST)

    async def committed_ends(
        self, partitions: Iterable[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return await self._offsets(partitions, _LATEST, READ_COMMITTED)

    async def _offsets(
        self, partitions: Iterable[TopicPartition], which: int, isolation: int = 0
    ) -> dict[TopicPartition, int]:
        offsets: dict[TopicPartition, int] = {}
        for node, led in self.by_leader(partitions).items():
            request = OffsetRequest(-1, isolation, by_topic(dict.fromkeys(led, (which,))))
            response = await self.ask(node, request)
            offsets |= {partition: fields[-1] for partition, fields in checked(response.topics)}
        return offsets

    async def tombstone_millis(self, topics: Iterable[str]) -> dict[str, int]:
        """How long each compacted topic is sure to keep a deletion."""
        asked = [(_TOPIC_RESOURCE, topic, ["delete.retention.ms"]) for topic in topics]
        response = await self.ask(self._client.get_random_node(), DescribeConfigsRequest(asked))
        millis = {}
        for code, _, _, topic, entries in response.resources:
            check(code, topic)
            millis[topic] = int(entries[0][1])
        return millis

    async def topic_ids(self, topics: Collection[str]) -> dict[str, str]:
        """An id changes when its topic is made anew. Before Kafka 2.8 the name stands in."""
        try:
            response = await self.ask(self._client.get_random_node(), TopicIdsRequest(topics))
        except NotImplementedError:
            return {topic: topic for topic in topics}
        ids = {}
        for code, topic, high, low, *_ in response.topics:
            check(code, topic)
            ids[topic] = f"{high % 2**64:016x}{low % 2**64:016x}" if high or low else topic
        return ids

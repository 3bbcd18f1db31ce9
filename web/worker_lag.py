"""Throughput and lag on Kafka: the workers' group offsets against the ends of the input topics."""

import asyncio
import logging
from contextlib import suppress
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka.connection import client_options, open_admin
from aislewise.streams.kafka.topics import Topics, partition_counts
from aislewise.web.board import Board
from aislewise.web.traffic import SAMPLE_SECONDS

log = logging.getLogger(__name__)

_PATIENCE_SECONDS: Final = 5


async def watch_workers(board: Board, broker: str) -> None:
    """Never returns. The tags matter more than these figures, so no failure here ends it."""
    was_logged = False
    while True:
        try:
            async with open_admin(broker, board.settings) as admin:
                consumer = AIOKafkaConsumer(**client_options(broker, board.settings))
                try:
                    await consumer.start()
                    gauge = _Gauge(Topics(board.settings), admin, consumer)
                    while True:
                        async with asyncio.timeout(_PATIENCE_SECONDS):
                            board.traffic.note(*await gauge.read())
                        was_logged = False
                        await asyncio.sleep(SAMPLE_SECONDS)
                finally:
                    await asyncio.gather(consumer.stop(), return_exceptions=True)
        except AislewiseError as error:
            if not was_logged:
                log.warning("Can't measure the workers' lag. %s", error)
            was_logged = True
        board.traffic.note_unknown()
        await asyncio.sleep(SAMPLE_SECONDS)


class _Gauge:
    def __init__(
        self, topics: Topics, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer
    ) -> None:
        self._topics, self._admin, self._consumer = topics, admin, consumer
        self._inputs: list[TopicPartition] = []

    async def read(self) -> tuple[int, int]:
        """How far the workers have come, and how far they have to go."""
        committed = await self._committed()
        # Listing a large cluster's topics is slow, so it waits for a sign of a new partition.
        is_missing = self._topics.roles.keys() - {each.topic for each in self._inputs}
        if is_missing or committed.keys() - self._inputs:
            counts = await partition_counts(self._admin)
            names = self._topics.roles
            self._inputs = [TopicPartition(t, n) for t in names for n in range(counts.get(t, 0))]
        starts = await self._consumer.beginning_offsets(self._inputs)
        ends = await self._consumer.end_offsets(self._inputs)
        handled = sum(max(start, committed.get(each, 0)) for each, start in starts.items())
        return handled, max(0, sum(ends.values()) - handled)

    async def _committed(self) -> dict[TopicPartition, int]:
        # Until a first group exists anywhere, the cluster has no coordinator to ask.
        with suppress(errors.GroupCoordinatorNotAvailableError):
            group = await self._admin.list_consumer_group_offsets(self._topics.group_id)
            return {p: found.offset for p, found in group.items() if p.topic in self._topics.roles}
        return {}

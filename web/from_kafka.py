"""The server as an ordinary Kafka client, which follows the outputs and writes to the inputs."""

import asyncio
import logging
from contextlib import suppress
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from msgspec import DecodeError

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Event
from aislewise.streams.kafka.connection import client_options, open_admin
from aislewise.streams.kafka.follower import Follower, Records
from aislewise.streams.kafka.sending import Sender
from aislewise.streams.kafka.topics import Topics, ensure_topics, partition_counts
from aislewise.web.board import FOLLOWED, Board
from aislewise.web.tasks import first_to_end
from aislewise.web.traffic import SAMPLE_SECONDS

log = logging.getLogger(__name__)

_PATIENCE_SECONDS: Final = 5


class KafkaSource:
    def __init__(self, board: Board, broker: str) -> None:
        self.board, self._broker, self._settings = board, broker, board.settings
        self._topics = Topics(self._settings)
        self._kinds = {self._topics.outputs[kind]: kind for kind in FOLLOWED}
        self._follower = Follower(broker, self._settings, self._kinds, self._follow)
        self._sender = Sender(broker, self._settings)

    @property
    def staleness(self) -> float:
        return self._follower.staleness

    async def run(self) -> None:
        await ensure_topics(self._broker, self._settings, self._kinds)
        async with self._sender, self._follower:
            await self._follower.catch_up()
            self.board.ready = True
            await first_to_end(self._follower.wait(), self._watch_workers())

    async def submit(self, event: Event) -> bool:
        await self._sender.send_events([event])
        return False

    def _follow(self, topic: str, records: Records) -> None:
        try:
            self.board.follow(self._kinds[topic], records)
        except DecodeError as error:
            raise AislewiseError(f"{topic} holds a record that can't be read: {error}") from None

    async def _watch_workers(self) -> None:
        """The tags matter more than these figures, so no failure here ends the server."""
        failure = ""
        while True:
            try:
                await self._sample_until_failure()
            except (AislewiseError, errors.KafkaError) as error:
                if str(error) != failure:
                    log.warning("Can't measure the workers' lag. %s", failure := str(error))
            self.board.traffic.note_unknown()
            await asyncio.sleep(SAMPLE_SECONDS)

    async def _sample_until_failure(self) -> None:
        async with open_admin(self._broker, self._settings) as admin:
            gauge = AIOKafkaConsumer(**client_options(self._broker, self._settings))
            try:
                await gauge.start()
                while True:
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        self.board.traffic.note(*await self._progress(admin, gauge))
                    await asyncio.sleep(SAMPLE_SECONDS)
            finally:
                await asyncio.gather(gauge.stop(), return_exceptions=True)

    async def _progress(
        self, admin: AIOKafkaAdminClient, gauge: AIOKafkaConsumer
    ) -> tuple[int, int]:
        """How far the workers' group has come in the input topics, and how far it has to go."""
        counts = await partition_counts(admin)
        inputs = [TopicPartition(t, n) for t in self._topics.roles for n in range(counts.get(t, 0))]
        committed = {}
        # Until a first group exists anywhere, the cluster has no coordinator to ask.
        with suppress(errors.GroupCoordinatorNotAvailableError):
            committed = await admin.list_consumer_group_offsets(self._topics.group_id)
        starts, ends = await gauge.beginning_offsets(inputs), await gauge.end_offsets(inputs)
        handled = sum(max(starts[p], committed[p].offset if p in committed else 0) for p in inputs)
        return handled, max(0, sum(ends.values()) - handled)

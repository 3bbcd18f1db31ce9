"""What every worker follows whole: the shelf, the balances, and the models."""

import asyncio
import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from aiokafka import TopicPartition

from aislewise.models.model import decode_models
from aislewise.schemas.errors import AislewiseError
from aislewise.streams.context import Context
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.faust_internals.reader import Fetch
from aislewise.streams.kafka.published_models import ModelAssembler
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.topology import BROADCASTS

log = logging.getLogger(__name__)

_FILE_CHECK_SECONDS: Final = 1.0
_RECORDS_AT_ONCE: Final = 200


class Models:
    """A client's model is its newest one, by the file's time and the topic's."""

    def __init__(self, context: Context, path: Path | None) -> None:
        self._context, self._path = context, path
        self._assembler = ModelAssembler()
        self._dates: dict[str, float] = {}
        self._checked_at = time.monotonic()
        self._seen: object = None
        if path:
            self._read_file(path)

    def check_file(self) -> None:
        if self._path and time.monotonic() - self._checked_at > _FILE_CHECK_SECONDS:
            self._checked_at = time.monotonic()
            try:
                self._read_file(self._path)
            except AislewiseError as error:
                _refuse(error)

    def follow(self, fetch: Fetch) -> None:
        newest = {}
        for record in fetch.records:
            try:
                for data in self._assembler.add(record.key, record.value).values():
                    newest[data] = record.timestamp / 1000
            except AislewiseError as error:
                _refuse(error)
        for data, date in sorted(newest.items(), key=lambda entry: entry[1]):
            try:
                self._use(data, date, fetch.partition.topic)
            except AislewiseError as error:
                _refuse(error)

    def _read_file(self, path: Path) -> None:
        """Each state of the file is tried once. One that replaces another counts as new."""
        before = self._seen
        try:
            stat = path.stat()
            self._seen = stat.st_ino, stat.st_mtime_ns, stat.st_size
            if self._seen != before:
                self._use(path.read_bytes(), time.time() if before else stat.st_mtime, str(path))
        except OSError as error:
            self._seen = error.errno
            if self._seen != before:
                raise AislewiseError(f"Can't read the model {path}: {error.strerror}.") from None

    def _use(self, data: bytes, date: float, source: str) -> None:
        for client_id, model in decode_models(data, f"The model in {source}").items():
            if date >= self._dates.get(client_id, 0):
                self._dates[client_id] = date
                self._context.set_models({client_id: model})
                metrics.MODELS_LOADED.inc()
                log.info("Using the model for %r from %s.", client_id, source)


def _refuse(error: AislewiseError) -> None:
    log.error("%s The models in use stay.", error)
    metrics.MODELS_REFUSED.inc()


class Broadcasts:
    """It outlasts rebalances, so each record is read once in a worker's life."""

    def __init__(self, context: Context, topics: Topics, models: Models) -> None:
        self._context, self.models = context, models
        self._kinds = {topics.outputs[kind]: kind for kind in BROADCASTS}
        self.topics = [*self._kinds, topics.models]
        self._positions: dict[TopicPartition, int] = {}

    def resume_points(
        self, starts: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]
    ) -> dict[TopicPartition, int]:
        return {
            each: min(max(self._positions.get(each, 0), start), ends[each])
            for each, start in starts.items()
            if each.topic in self.topics
        }

    async def follow(self, fetch: Fetch) -> None:
        """On the event loop, so that no answer sees half of a change to the shelf."""
        if kind := self._kinds.get(fetch.partition.topic):
            for number, record in enumerate(fetch.records, 1):
                if key := record.key:
                    self._context.follow(kind, key, record.value)
                if not number % _RECORDS_AT_ONCE:
                    await asyncio.sleep(0)
        else:
            self.models.follow(fetch)
        self._positions[fetch.partition] = fetch.next_offset

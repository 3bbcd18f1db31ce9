"""A stage's Faust table: a RocksDB database for each partition, and a changelog behind it.

The changelog is the truth. A database is a copy of it up to a known offset, and can always be
thrown away.
"""

import logging
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar

import faust
from aiokafka import TopicPartition
from faust.types import TP
from msgspec import Struct, msgpack

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.records import FORMAT_VERSION, check_version
from aislewise.streams.buffered import Table
from aislewise.streams.kafka import metrics
from aislewise.streams.rocks import RocksStore, StateDamaged

log = logging.getLogger(__name__)

T = TypeVar("T")

OFFSETS_KEY: Final = b"\0offsets"
_COPY_KEY: Final = b"\0copy"
_HELD_SECONDS: Final = 10
_HELD_BYTES: Final = 4 * 2**20
# What a held key costs besides its value.
_KEY_BYTES: Final = 130
# No other thread runs during a write.
_KEYS_AT_ONCE: Final = 2_000


class Offsets(Struct):
    """How far the table has read, by topic id and partition. It goes through the changelog."""

    partitions: int
    lineage: bytes
    next_offsets: dict[str, int] = {}


class Copy(Struct):
    """Which changelog the database is a copy of, up to where, and when that was all of it."""

    topic_id: str
    next_offset: int
    complete_at: int


def versioned(value: Struct) -> bytes:
    return bytes([FORMAT_VERSION]) + msgpack.encode(value)


class TablePartition:
    """A stage's store. It holds committed changes back for a moment, to write a busy key once.

    One thread writes and scans, and another may call `get_many` meanwhile. Any use can raise
    StateDamaged, since RocksDB finds a damaged block only on reading it. The next `open` then
    discards the database.
    """

    def __init__(self, folder: Path, changelog: TopicPartition) -> None:
        self.changelog = changelog
        self._folder = folder
        self._store: RocksStore | None = None
        self._held: Table | None = None
        self._held_bytes, self._held_since = 0, 0.0
        self.copy: Copy | None = None

    @property
    def store(self) -> RocksStore:
        if self._store is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._store = RocksStore(self._folder)
        return self._store

    @property
    def _table(self) -> Table:
        if self._held is None:
            self._held = Table(self.store, b"")
        return self._held

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        return self._table.get_many(keys)

    def scan(self, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        self.flush()
        return self.store.scan(start, limit)

    def open(self) -> None:
        try:
            if self.store.damage:
                raise StateDamaged(self.store.damage)
            self.copy = self._read(_COPY_KEY, Copy)
            if self.copy is None and self.scan(b"", 1):
                raise StateDamaged("it doesn't say what it is a copy of")
        except StateDamaged as damage:
            self.wipe("damaged", str(damage))

    def close(self) -> None:
        # A database that has failed fails again here, and the changelog has all that it lacks.
        with suppress(AislewiseError):
            self.flush()
        store, self._store, self._held = self._store, None, None
        with suppress(AislewiseError):
            if store:
                store.close()

    def wipe(self, reason: str, explanation: str) -> None:
        log.warning("Discarding %s to restore it from Kafka: %s.", self._folder, explanation)
        metrics.WIPES.labels(reason).inc()
        self.close()
        remove(self._folder)
        self.copy = None

    def write(self, changes: dict[bytes, bytes | None], copy: Copy) -> None:
        """Store committed changes together with the changelog offset that they lead up to."""
        if not (pending := self._table.pending):
            self._held_since = time.monotonic()
        before = len(pending)
        pending.update(changes)
        # Going by the mean size, as finding out which keys were new would cost more.
        size = sum(map(len, filter(None, changes.values()))) // (len(changes) or 1) + _KEY_BYTES
        self._held_bytes += size * (len(pending) - before)
        self.copy = copy
        pending[_COPY_KEY] = versioned(copy)
        if self.is_due():
            self.flush()

    def is_due(self) -> bool:
        is_old = bool(self._held_bytes) and time.monotonic() - self._held_since > _HELD_SECONDS
        return is_old or self._held_bytes > _HELD_BYTES

    def flush(self) -> None:
        """The offset is written last. Restoring from an older one only repeats some changes."""
        if self._held and (pending := self._held.pending):
            keys = sorted(pending)
            keys.append(keys.pop(keys.index(_COPY_KEY)))
            for at in range(0, len(keys), _KEYS_AT_ONCE):
                self.store.write({key: pending[key] for key in keys[at : at + _KEYS_AT_ONCE]})
            self._held.pending, self._held_bytes = {}, 0

    def offsets(self) -> Offsets | None:
        return self._read(OFFSETS_KEY, Offsets)

    def _read(self, key: bytes, kind: type[T]) -> T | None:
        if stored := self.get_many([key])[0]:
            check_version(stored[0], f"The state of {self.changelog.topic}")
            return msgpack.decode(stored[1:], type=kind)
        return None


def remove(folder: Path) -> None:
    """A crash halfway must not leave part of a database under its own name."""
    if folder.exists():
        discarded = folder.with_suffix(".discarded")
        shutil.rmtree(discarded, ignore_errors=True)
        shutil.rmtree(folder.rename(discarded))


class StageTable(faust.Table[bytes, bytes]):
    """Stages read and write it a batch at a time, through `owned`, not key by key."""

    mundane_level = "debug"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.owned: Mapping[int, TablePartition] = {}

    async def on_start(self) -> None:
        """Faust's own store isn't started: it writes before the commit, and never rolls back."""

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        topic = self.changelog_topic_name
        numbers = sorted(each.partition for each in assigned if each.topic == topic)
        for number in self.owned.keys() - numbers:
            self.owned[number].close()
        self.owned = {
            number: self.owned.get(number)
            or TablePartition(self._folder / str(number), TopicPartition(topic, number))
            for number in numbers
        }

    async def on_stop(self) -> None:
        for partition in self.owned.values():
            partition.close()

    def remove_unowned(self) -> None:
        """Such a copy no longer hears of erasures."""
        owned = set(map(str, self.owned))
        for folder in list(self._folder.glob("*")):
            if folder.name not in owned:
                remove(folder)

    @property
    def _folder(self) -> Path:
        return self.app.conf.tabledir / self.name

"""A stage's table in RocksDB."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Final

from rocksdict import (
    AccessType,
    BlockBasedOptions,
    Cache,
    Checkpoint,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
    WriteBufferManager,
)

from aislewise.schemas.errors import AislewiseError

_MB: Final = 1 << 20
# Erased data leaves the files when they are compacted, so none may go longer without it.
_COMPACT_AFTER_SECONDS: Final = 7 * 86_400
# No other thread runs during a read.
_KEYS_AT_ONCE: Final = 2_000
_SIGNS_OF_DAMAGE: Final = ("Corruption", "No such file", "NotFound", "Invalid argument")


@cache
def _shared_memory() -> tuple[Cache, WriteBufferManager]:
    """One budget for all of a process's tables, however many partitions it owns."""
    return Cache(96 * _MB), WriteBufferManager(128 * _MB, False)


def rocks_options() -> Options:
    blocks_cache, write_buffers = _shared_memory()
    blocks = BlockBasedOptions()
    blocks.set_block_cache(blocks_cache)
    blocks.set_bloom_filter(10, False)
    options = Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_write_buffer_manager(write_buffers)
    options.set_write_buffer_size(32 * _MB)
    options.set_memtable_prefix_bloom_ratio(0.02)
    options.set_memtable_whole_key_filtering(True)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    return options


class StateDamaged(AislewiseError):
    """A database's files are corrupt or incomplete."""


class RocksStore:
    """Its methods raise StateDamaged, or AislewiseError for a fault such as a full disk."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self._path = path
        # What RocksDB said, once it has found any.
        self.damage = ""
        access = AccessType.read_only() if read_only else AccessType.read_write()
        with self._explained():
            self._db: Any = Rdict(str(path), rocks_options(), access_type=access)
            if not read_only:
                self._db.set_options({"periodic_compaction_seconds": str(_COMPACT_AFTER_SECONDS)})

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        values: list[bytes | None] = []
        try:
            for at in range(0, len(keys), _KEYS_AT_ONCE):
                values += self._db.get(keys[at : at + _KEYS_AT_ONCE])
        except Exception as error:
            raise self._explain(error) from None
        return values

    def scan(self, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        with self._explained():
            entries = list(islice(self._db.items(from_key=start), limit))
            if len(entries) < limit:
                # At a bad block `items` just ends. Only a plain iterator says why.
                cursor = self._db.iter()
                try:
                    cursor.seek(entries[-1][0] + b"\0" if entries else start)
                    cursor.status()
                finally:
                    # In a traceback it would keep the database open.
                    del cursor
        return entries

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        """Store all of the changes or none. None deletes."""
        batch = WriteBatch(raw_mode=True)
        put, delete = batch.put, batch.delete
        for key, value in changes.items():
            if value is None:
                delete(key)
            else:
                put(key, value)
        with self._explained():
            self._db.write(batch)

    def sync(self) -> None:
        """What was written now survives a loss of power, and not only a crash."""
        with self._explained():
            self._db.flush_wal(True)

    def copy_to(self, path: Path) -> None:
        """A copy that shares the unchanging files, so it is quick whatever the size."""
        with self._explained():
            Checkpoint(self._db).create_checkpoint(str(path))

    def close(self) -> None:
        with self._explained():
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        # rocksdict has no class of its own for errors.
        except Exception as error:
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> AislewiseError:
        if any(sign in str(error) for sign in _SIGNS_OF_DAMAGE):
            self.damage = str(error)
            return StateDamaged(f"The state in {self._path} is damaged: {error}")
        return AislewiseError(f"The state in {self._path} can't be used: {error}")

"""Kafka's record batches, read and built by aiokafka's C code with no Python layer between."""

import sys
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Final, Protocol

from aiokafka import codec, errors
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from aislewise.streams.kafka.topics import BATCH_BYTES

# Keys and values.
Records = Iterable[tuple[bytes | None, bytes | None]]

_CODECS: Final = {"gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
_ABORT_MARKER: Final = b"\0\0\0\0"

# aiokafka has no setting for its lz4 level, 9, which takes ten times as long to save a sixth.
vars(sys.modules[DefaultRecordBatchBuilder.__module__])["lz4_encode"] = partial(
    codec.lz4_encode, level=0
)


class Record(Protocol):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


def committed_batches(
    data: bytes, aborted: Iterable[tuple[int, int]]
) -> Iterator[tuple[Iterable[Record], int]]:
    """Each batch's records, still compressed, and the offset that follows it.

    `aborted` has the producer and first offset of each aborted transaction. Their batches and
    all markers come without records.
    """
    upcoming = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int] = set()
    batches = MemoryRecords(data)
    while (batch := batches.next_batch()) is not None:
        if not batch.validate_crc():
            raise errors.CorruptRecordException("a record batch fails its checksum")
        while upcoming and upcoming[-1][1] < batch.next_offset:
            aborting.add(upcoming.pop()[0])
        if batch.is_control_batch:
            # Compaction may have emptied the marker.
            if any(record.key == _ABORT_MARKER for record in batch):
                aborting.discard(batch.producer_id)
            yield (), batch.next_offset
        elif batch.is_transactional and batch.producer_id in aborting:
            yield (), batch.next_offset
        else:
            yield batch, batch.next_offset


def transactional_batches(records: Records, compression: str) -> Iterator[tuple[Any, int]]:
    """Batches that only lack their producer's state, each with its number of records."""
    new = partial(DefaultRecordBatchBuilder, 2, _CODECS[compression], 1, -1, -1, 0, BATCH_BYTES)
    now = time.time_ns() // 1_000_000
    headers: list[Any] = []
    batch, count = new(), 0
    append = batch.append
    for key, value in records:
        if append(count, now, key, value, headers) is None:
            yield batch, count
            batch, count = new(), 0
            append = batch.append
            # A batch takes its first record whatever its size.
            append(0, now, key, value, headers)
        count += 1
    if count:
        yield batch, count

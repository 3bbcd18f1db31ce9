"""Records between stages as messages on the internal topics: a format version, and MessagePack."""

from collections.abc import Sequence
from typing import Any, Final

from msgspec import msgpack

from aislewise.schemas.records import (
    FORMAT_VERSION,
    ClientRecord,
    ItemRecord,
    ShopperRecord,
    check_version,
)
from aislewise.streams.format_1 import FormerRecord, upgraded

MESSAGE_BYTES: Final = 900_000

_VERSION_BYTE: Final = bytes([FORMAT_VERSION])
_encode: Final = msgpack.Encoder().encode
_decode: Final = msgpack.Decoder(
    list[ShopperRecord | ItemRecord | ClientRecord | FormerRecord]
).decode


def pack(records: Sequence[Any]) -> list[bytes]:
    """The records, in order, as few messages as fit Kafka's default limit."""
    body = _encode(records)
    if len(body) < MESSAGE_BYTES or len(records) == 1:
        return [_VERSION_BYTE + body]
    step = max(1, len(records) * MESSAGE_BYTES * 4 // (len(body) * 5))
    return [part for at in range(0, len(records), step) for part in pack(records[at : at + step])]


def unpack(message: bytes) -> list[Any]:
    check_version(message[0], "An internal record")
    records = _decode(memoryview(message)[1:])
    return [*map(upgraded, records)] if message[0] == 1 else records

"""The keys of state and of output records, and which partition owns one.

Ids hold no control characters, so joining them with one is unambiguous.
"""

from typing import Final
from zlib import crc32

SEPARATOR: Final = "\x1f"
USER: Final = "u"
ANONYMOUS: Final = "a"
ITEM: Final = "i"


def make_key(client_id: str, kind: str, own_id: str) -> bytes:
    """The key of a user, an anonymous visitor or an item."""
    return f"{client_id}\x1f{kind}\x1f{own_id}".encode()


def split_key(key: bytes) -> list[str]:
    """The client, the kind, the id and, for a key under that of its owner, the suffix."""
    return key.decode().split(SEPARATOR)


def partition_of(key: bytes, partitions: int) -> int:
    return crc32(key) % partitions

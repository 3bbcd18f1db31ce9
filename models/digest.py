"""A short number that changes when its inputs do, the same in every process."""

from hashlib import blake2b

from msgspec import msgpack


def digest(*parts: object) -> int:
    """Never 0, and small enough to store as a 64-bit integer."""
    return int.from_bytes(blake2b(msgpack.encode(parts), digest_size=7).digest()) + 1

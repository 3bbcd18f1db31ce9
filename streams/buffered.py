"""Two stores: all in memory, and in memory until flushed."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import repeat
from typing import Any, Final

from aislewise.streams.stage import Store

_ABSENT: Final[Any] = object()


class MemoryStore:
    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}
        self._sorted: list[bytes] | None = None

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        return list(map(self._values.get, keys))

    def scan(self, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        if self._sorted is None:
            self._sorted = sorted(self._values)
        first = bisect_left(self._sorted, start)
        return [(key, self._values[key]) for key in self._sorted[first : first + limit]]

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        for key, value in changes.items():
            if (value is None) == (key in self._values):
                self._sorted = None
            if value is None:
                self._values.pop(key, None)
            else:
                self._values[key] = value


class Table:
    """One table among several in a store, with its latest changes held back in `pending`.

    A key that changes in batch after batch then reaches the store once. A scan sees only what
    was taken from `pending` and written.
    """

    def __init__(self, store: Store, prefix: bytes) -> None:
        self._store, self._prefix = store, prefix
        self.pending: dict[bytes, bytes | None] = {}

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        """It looks into `pending` once for each key, so another thread may add to it."""
        held, prefix = [*map(self.pending.get, keys, repeat(_ABSENT))], self._prefix
        missing = [key for key, value in zip(keys, held, strict=True) if value is _ABSENT]
        if not missing:
            return held
        stored = self._store.get_many([prefix + key for key in missing] if prefix else missing)
        if len(missing) == len(keys):
            return stored
        rest = iter(stored)
        return [next(rest) if value is _ABSENT else value for value in held]

    def scan(self, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        prefix, skip = self._prefix, len(self._prefix)
        entries = self._store.scan(prefix + start, limit)
        return [(key[skip:], value) for key, value in entries if key.startswith(prefix)]

    def take_pending(self) -> dict[bytes, bytes | None]:
        pending, self.pending = self.pending, {}
        return {self._prefix + key: pending[key] for key in sorted(pending)}

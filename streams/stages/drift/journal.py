"""The changes to buyer counts in one item partition, by client and window.

They are stored as they came, in pages, which costs the stream one encoding and no reading. A
survey adds them up, so a window comes to hold about one row for each item.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct, msgpack

from aislewise.schemas.records import CountsChanged
from aislewise.streams.stage import Effects, Store

# The number of the last page written. Each page's key follows it.
_PAGES: Final = b"\x03"
# With ids of the greatest length, this many rows still fit one changelog record.
_ROWS: Final = 800
_PAGES_AT_ONCE: Final = 16


class Change(Struct, array_like=True, gc=False):
    men: int
    women: int


class Row(Struct, array_like=True, gc=False):
    item_id: str
    change: Change


_encode: Final = msgpack.Encoder().encode
_decode: Final = msgpack.Decoder(list[Row]).decode


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last = int(store.get_many([_PAGES])[0] or 0)

    def add(self, records: Sequence[CountsChanged], effects: Effects) -> None:
        rows: defaultdict[tuple[bytes, int], list[object]] = defaultdict(list)
        for record in records:
            if record.window is not None:
                rows[record.key, record.window] += record.rows
        for (client, window), own in rows.items():
            self._write(client, window, own, effects)

    def pages(self, client: bytes, window: int) -> Iterator[tuple[bytes, list[Row]]]:
        """Each with its key."""
        return ((key, _decode(value)) for key, value in self._pages(client, window))

    def replace(
        self,
        client: bytes,
        window: int,
        keys: list[bytes],
        sums: Sequence[object],
        effects: Effects,
    ) -> None:
        """Put rows that add up to the same in the place of some pages."""
        effects.changes.update(dict.fromkeys(keys))
        self._write(client, window, sums, effects)

    def drop(self, client: bytes, window: int, effects: Effects) -> None:
        effects.changes.update((key, None) for key, _ in self._pages(client, window))

    def _write(self, client: bytes, window: int, rows: Sequence[object], effects: Effects) -> None:
        prefix = window_key(_PAGES, client, window)
        for at in range(0, len(rows), _ROWS):
            self._last += 1
            effects.changes[b"%b%d" % (prefix, self._last)] = _encode(rows[at : at + _ROWS])
        effects.changes[_PAGES] = b"%d" % self._last

    def _pages(self, client: bytes, window: int) -> Iterator[tuple[bytes, bytes]]:
        return entries_under(self._store, window_key(_PAGES, client, window), _PAGES_AT_ONCE)


def entries_under(store: Store, prefix: bytes, most: int = 2_000) -> Iterator[tuple[bytes, bytes]]:
    """Reads a few at first and `most` at a time later, so as not to read far past the end."""
    start, limit = prefix, 2
    while entries := store.scan(start, limit):
        if not entries[-1][0].startswith(prefix):
            yield from (entry for entry in entries if entry[0].startswith(prefix))
            return
        yield from entries
        start, limit = entries[-1][0] + b"\0", min(most, limit * 4)


def window_key(kind: bytes, client: bytes, window: int) -> bytes:
    return b"%b%b\x1f%015d\x1f" % (kind, client, window)

"""The changes to buyer counts in one item partition, by client and window.

They are stored as they came, in pages, which costs the stream one encoding and no reading. A
survey adds them up, so a window comes to hold about one row for each item.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Final

from msgspec import Struct, msgpack

from aislewise.streams.format_1 import Row, column
from aislewise.streams.stage import Effects, Store
from aislewise.streams.stages.sums import Sums, pieces

# The number of the last page written. Each page's key follows it.
_PAGES: Final = b"\x03"
_PAGES_AT_ONCE: Final = 4


class Page(Struct):
    men: Sums
    women: Sums


_encode: Final = msgpack.Encoder().encode
_decode: Final = msgpack.Decoder(Page | list[Row]).decode


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last = int(store.get_many([_PAGES])[0] or 0)

    def add(self, client: bytes, window: int, men: Sums, women: Sums, effects: Effects) -> None:
        prefix = window_key(_PAGES, client, window)
        for some in zip_longest(pieces(men), pieces(women), fillvalue=Sums()):
            self._last += 1
            effects.changes[b"%b%d" % (prefix, self._last)] = _encode(Page(*some))
        effects.changes[_PAGES] = b"%d" % self._last

    def pages(self, client: bytes, window: int) -> Iterator[tuple[bytes, Page]]:
        """Each with its key."""
        for key, value in self._pages(client, window):
            page = _decode(value)
            yield key, page if isinstance(page, Page) else Page(column(page, 0), column(page, 1))

    def drop(self, client: bytes, window: int, effects: Effects) -> None:
        effects.changes.update((key, None) for key, _ in self._pages(client, window))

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

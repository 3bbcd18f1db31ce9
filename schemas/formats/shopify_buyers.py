"""Who placed each Shopify order of some files, for the refunds that come by themselves."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from aislewise.schemas.formats import documents, shopify
from aislewise.schemas.formats.source import Source


class OrderBuyers:
    """It reads `paths` when the first such refund asks, into a temporary file."""

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self._index: sqlite3.Connection | None = None

    def find(self, order_id: Any) -> str | None:
        if self._index is None:
            self._index = sqlite3.connect("", check_same_thread=False)
            self._index.execute("CREATE TABLE buyers (order_id TEXT PRIMARY KEY, user_id TEXT)")
            self._index.executemany("INSERT OR REPLACE INTO buyers VALUES (?, ?)", self._orders())
        query = "SELECT user_id FROM buyers WHERE order_id = ?"
        found = self._index.execute(query, (str(order_id),)).fetchone()
        return found[0] if found else None

    def close(self) -> None:
        if self._index:
            self._index.close()

    def _orders(self) -> Iterator[tuple[str, str]]:
        for path in self.paths:
            with Source(path) as source:
                runs = documents.runs(source, documents.WRAPPERS)
                for record in chain.from_iterable(records for _, records in runs):
                    with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
                        for order_id, user_id in shopify.buyers(record):
                            if user_id is not None:
                                yield str(order_id), str(user_id)

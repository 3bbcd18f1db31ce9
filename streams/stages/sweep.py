"""Checking a client's stored records again, a slice at a time, after what they rest on changed."""

import time
from collections.abc import Callable
from typing import Final

from msgspec import msgpack

from aislewise.schemas.state import Marks
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store

_MARKS: Final = b"\x01"
_SLICE: Final = 2_000
# The pause between two sweeps, as a multiple of the CPU time that the last one took.
_PAUSE_WHEN_BUSY: Final = 200
_PAUSE_WHEN_IDLE: Final = 10
_LEAST_SECONDS_WHEN_BUSY: Final = 10
_IDLE_SECONDS: Final = 0.3

_decode: Final = msgpack.Decoder(Marks).decode


class Sweep:
    """`basis` digests all that a client's records rest on.

    A client is swept until one whole pass has run under the current basis. That fact is stored,
    so a restart neither repeats a finished sweep nor forgets one that is owed.
    """

    def __init__(
        self,
        context: Context,
        store: Store,
        basis: Callable[[Shop, Marks], int],
        check: Callable[[Shop, Marks, list[tuple[bytes, bytes]], Effects], None],
    ) -> None:
        self._context, self._store, self._basis, self._check = context, store, basis, check
        self.marks: dict[str, Marks] = {}
        start = _MARKS
        while entries := self._scan(_MARKS, start):
            self.marks |= {key[1:].decode(): _decode(value) for key, value in entries}
            start = entries[-1][0] + b"\0"
        self._client: str | None = None
        self._cursor = b""
        self._target = 0
        self._last_input = 0.0
        self._cost: dict[str, float] = {}
        self._ended: dict[str, float] = {}

    def note(self, shop: Shop, effects: Effects) -> Marks:
        """Call when a client's records are written, since they rest on the current basis."""
        self._last_input = self._context.quiet_clock()
        marks = self.marks.get(shop.client_id)
        if marks is None:
            marks = self.marks[shop.client_id] = Marks()
            self._ended[shop.client_id] = time.monotonic()
            prefix = f"{shop.client_id}\x1f".encode()
            if not self._scan(prefix, prefix):
                marks.swept = self._basis(shop, marks)
            self.save(shop.client_id, effects)
        basis = self._basis(shop, marks)
        if marks.swept not in (0, basis):
            marks.swept = 0
            self.save(shop.client_id, effects)
        if shop.client_id == self._client and basis != self._target:
            self._target = 0
        return marks

    def save(self, client_id: str, effects: Effects) -> None:
        effects.changes[_MARKS + client_id.encode()] = msgpack.encode(self.marks[client_id])

    def is_due(self, hurry: bool) -> bool:
        return self._client is not None or self._owed(hurry) is not None

    def step(self) -> Effects:
        effects = Effects()
        client_id = self._client or self._owed(hurry=False) or self._owed(hurry=True)
        if client_id is None:
            return effects
        began = time.thread_time()
        shop, marks = self._context.shop(client_id), self.marks[client_id]
        prefix = f"{client_id}\x1f".encode()
        if self._client is None:
            self._client, self._cursor, self._cost[client_id] = client_id, prefix, 0.0
            self._target, marks.swept, marks.due = self._basis(shop, marks), 0, 0
        elif self._basis(shop, marks) != self._target:
            self._target = 0
        entries = self._scan(prefix, self._cursor)
        self._check(shop, marks, entries, effects)
        effects.checked = len(entries)
        if len(entries) == _SLICE:
            self._cursor = entries[-1][0] + b"\0"
        else:
            self._client, marks.swept = None, self._target
            self._ended[client_id] = time.monotonic()
        self.save(client_id, effects)
        self._cost[client_id] += time.thread_time() - began
        return effects

    def _owed(self, hurry: bool) -> str | None:
        now, clock = time.monotonic(), self._context.clock()
        is_idle = self._context.quiet_clock() - self._last_input > _IDLE_SECONDS
        pause = 0 if hurry else _PAUSE_WHEN_IDLE if is_idle else _PAUSE_WHEN_BUSY
        least = 0 if hurry or is_idle else _LEAST_SECONDS_WHEN_BUSY
        for client_id, marks in self.marks.items():
            if 0 < marks.due <= clock:
                return client_id
            rest = max(least, pause * self._cost.get(client_id, 0))
            rested = now - self._ended.get(client_id, 0) >= rest
            if rested and marks.swept != self._basis(self._context.shop(client_id), marks):
                return client_id
        return None

    def _scan(self, prefix: bytes, start: bytes) -> list[tuple[bytes, bytes]]:
        # A look at the first key saves reading a whole slice of someone else's.
        first = self._store.scan(start, 1)
        if not first or not first[0][0].startswith(prefix):
            return []
        entries = self._store.scan(start, _SLICE)
        if entries[-1][0].startswith(prefix):
            return entries
        return [entry for entry in entries if entry[0].startswith(prefix)]

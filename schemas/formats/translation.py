"""Collects what a format finds in its records into batches of native events."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any, Final

import msgspec

from aislewise.schemas.batch import Batch, Fault, Origin
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Event, Item, User
from aislewise.schemas.formats.commerce import Finding
from aislewise.schemas.formats.source import RECORD_BYTES, TOO_LONG

# Gives None for a record that is already a native event.
Reader = Callable[[Any], list[Finding] | None]

_REMEMBERED: Final = 500_000
_SKIPPED_KINDS: Final = 100
_BATCH_EVENTS: Final = 50_000
_BATCH_BYTES: Final = 8 * 1024 * 1024
_encode: Final = msgspec.json.Encoder().encode


class Translation:
    """Every record that is added ends as events, as a count in `skipped`, or as a fault.

    Each event is checked as intake will check it, so that a dead letter holds the shop's own
    record, which can be read again, and not what a faulty mapping made of it.
    """

    def __init__(self, origin: Origin, client_id: str | None) -> None:
        self._origin, self._client_id = origin, client_id
        self._described: set[int] = set()
        self._begin()

    def add(self, read: Reader, record: bytes | dict[str, str], position: int, time: int) -> None:
        problem = None
        try:
            if len(record) > RECORD_BYTES:
                raise Unreadable(TOO_LONG)
            found = read(record)
        except _PROBLEMS as error:
            found, problem = [], _reason(error)
        before = len(self._values)
        if found is None:
            self._values.append(_kept(record))
        for finding in found or ():
            try:
                self._take(finding)
            except _PROBLEMS as error:
                problem = _reason(error)
        if problem:
            self.fault(position, problem, _kept(record))
        if added := len(self._values) - before:
            self._positions += [position] * added
            self._times += [time] * added
        elif not problem and not (found and any(isinstance(kind, str) for kind in found)):
            self.skip("repeat" if found else "empty record")

    def skip(self, kind: str, count: int = 1) -> None:
        kind = kind[:60]
        is_listed = kind in self._skipped or len(self._skipped) < _SKIPPED_KINDS
        self._skipped[kind if is_listed else "other"] += count

    def fault(self, position: int, reason: str, record: bytes) -> None:
        self._faults.append(Fault(position, reason, record))
        self._size += len(record) + 100

    def is_full(self) -> bool:
        return self._size > _BATCH_BYTES or len(self._values) >= _BATCH_EVENTS

    def batch(self, bytes_read: int = 0) -> Batch:
        """Hand over all that was added since the last batch."""
        parts = (self._values, self._positions, self._times, self._faults, dict(self._skipped))
        self._begin()
        return Batch(self._origin, *parts, bytes_read)

    def _begin(self) -> None:
        self._values: list[bytes] = []
        self._positions: list[int] = []
        self._times: list[int] = []
        self._faults: list[Fault] = []
        self._skipped: Counter[str] = Counter()
        self._size = 0

    def _take(self, finding: Finding) -> None:
        if isinstance(finding, str):
            self.skip(finding.encode(errors="replace").decode())
            return
        if isinstance(finding, Unreadable):
            raise Unreadable(*finding.args)
        if finding.client_id is None:
            finding.client_id = self._client_id
        value = _encode(finding)
        # Records describe the same item or user again and again. With its own time, a repeat
        # changes nothing, so forgetting what was seen costs only work.
        is_description = _describes(finding)
        if is_description and hash(value) in self._described:
            return
        decode_event(value)
        if is_description:
            if len(self._described) >= _REMEMBERED:
                self._described.clear()
            self._described.add(hash(value))
        self._values.append(value)
        self._size += len(value)


# A TypeError comes of a list or an object where a record should have an id or a number.
_PROBLEMS: Final = (Unreadable, msgspec.MsgspecError, UnicodeError, RecursionError, TypeError)


def _describes(event: Event) -> bool:
    return event.ts is not None and isinstance(event, (Item, User))


def _reason(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "The record is not UTF-8. Save the file as UTF-8 or, for a table, set its encoding."
    if isinstance(error, RecursionError):
        return "The record is nested too deeply."
    if isinstance(error, TypeError):
        return "The record has a list or an object where a single value belongs."
    return str(error) if isinstance(error, Unreadable) else f"The record can't be read: {error}."


def _kept(record: bytes | dict[str, str]) -> bytes:
    """A row is kept as a JSON object, so it can be read without its file's header."""
    if isinstance(record, bytes):
        return record
    return json.dumps(record, ensure_ascii=False).encode(errors="surrogateescape")

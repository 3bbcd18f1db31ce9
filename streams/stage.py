"""What a runtime and a stage expect of each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct


class Store(Protocol):
    """One partition of a stage's table, as of the last effects applied."""

    def get_many(self, keys: list[bytes]) -> list[bytes | None]: ...

    def scan(self, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        """Up to `limit` entries in key order, from `start` on.

        Keys that begin with a zero byte are the runtime's own, and stages never read them.
        Those that begin with another control character are a stage's bookkeeping.
        """


def entries_of(store: Store, start: bytes = b" ") -> Iterator[tuple[bytes, bytes]]:
    """Every entry from `start` on; by default, all but the bookkeeping."""
    while entries := store.scan(start, 2_000):
        yield from entries
        start = entries[-1][0] + b"\0"


class Effects:
    """All that one step of a stage did. The runtime commits the whole of it or nothing."""

    def __init__(self) -> None:
        self.changes: dict[bytes, bytes | None] = {}
        # By stage and partition.
        self.routed: defaultdict[tuple[str, int], list[Any]] = defaultdict(list)
        # By topic, without its prefix: a key, and a value or None for a tombstone.
        self.outputs: defaultdict[str, list[tuple[bytes, Struct | None]]] = defaultdict(list)
        # How many stored records a slice of background work looked at.
        self.checked = 0

    def __bool__(self) -> bool:
        return bool(self.changes or self.routed or self.outputs)


def read_through(store: Store, effects: Effects, keys: list[bytes]) -> list[bytes | None]:
    """The values as they will be once the step's changes so far are applied."""
    return list(map(effects.changes.get, keys, store.get_many(keys)))


class Step(Protocol):
    """The logic for one partition. It never blocks and never writes."""

    def process(self, records: Sequence[Any]) -> Effects:
        """Handle the records that other stages routed here."""


class Stage(Step, Protocol):
    """Logic that has state.

    A runtime applies a step's `changes` to the store before it calls the stage again. If a
    step raises or its commit fails, the runtime drops the stage and builds a new one.
    """

    def has_chores(self, hurry: bool = False) -> bool:
        """Whether background work is due, such as rescoring after the balance moved.

        This is cheap, and a runtime asks several times a second. The stage spaces its chores
        out to keep them a small share of the CPU, unless told to `hurry`.
        """

    def do_chores(self) -> Effects:
        """Do one slice of the background work, some tens of milliseconds long."""

    def current(self) -> Iterator[Struct]:
        """The present value of each key that this partition has on its compacted output."""

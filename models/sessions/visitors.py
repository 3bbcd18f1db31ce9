"""What the session classifier learns from."""

from collections.abc import Sequence

from msgspec import Struct


class Session(Struct, gc=False):
    """Views in time order, with repeats. A category is a path joined by "/", or "" if unknown."""

    items: Sequence[str]
    categories: Sequence[str]
    start: int
    end: int


class Visitor(Struct, gc=False):
    """Someone whose gender is known, with their sessions in start order."""

    male: bool
    sessions: Sequence[Session]

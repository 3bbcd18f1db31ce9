"""Raw records on their way into the pipeline, from a file or from a topic."""

from collections.abc import Sequence

from msgspec import Struct


class Origin(Struct, frozen=True):
    """Where records came from: a file, or a partition of a topic.

    `role` is the topic's key in `INPUT_TOPICS`, whatever its configured name.
    """

    file: str | None = None
    topic: str | None = None
    partition: int | None = None
    role: str | None = None
    format: str | None = None


class Fault(Struct):
    """A record that a format couldn't turn into events."""

    position: int
    reason: str
    record: bytes


class Batch(Struct):
    """Native JSON events, each with its line or offset and its time of arrival.

    `times` are epoch milliseconds, and stand in for a missing `ts`. `skipped` counts records
    that don't concern the pipeline, by kind. `bytes_read` is this batch's share of its file's
    size on disk.
    """

    origin: Origin
    values: Sequence[bytes]
    positions: Sequence[int]
    times: Sequence[int]
    faults: list[Fault] = []
    skipped: dict[str, int] = {}
    bytes_read: int = 0

"""Files to batches of native events."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.formats.source import Source
from aislewise.schemas.settings import Settings


def read_files(paths: Sequence[Path], format: str | None, settings: Settings) -> Iterator[Batch]:
    for path in paths:
        with Source(path) as source:
            origin, now = Origin(file=str(path), format="native"), time.time_ns() // 10**6
            for numbers, lines in source.lines():
                yield Batch(origin, lines, numbers, [now] * len(lines), [], {}, source.progress())

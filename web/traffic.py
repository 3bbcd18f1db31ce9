"""The pipeline's throughput and lag over the last few minutes."""

import time
from collections import deque
from typing import Final

from msgspec import Struct

SAMPLE_SECONDS: Final = 1.0
_SAMPLES_KEPT: Final = 120


class Sample(Struct):
    """`lag` counts the input events that are waiting. What couldn't be measured is null."""

    events_per_second: float | None = None
    lag: int | None = None


class Traffic:
    def __init__(self) -> None:
        self.samples: deque[Sample] = deque(maxlen=_SAMPLES_KEPT)
        self._last: tuple[float, int] | None = None

    def note(self, handled: int, waiting: int) -> None:
        """`handled` is a running total."""
        clock, rate = time.monotonic(), None
        if self._last and handled >= self._last[1]:
            rate = round((handled - self._last[1]) / (clock - self._last[0]), 1)
        self._last = clock, handled
        self.samples.append(Sample(rate, waiting))

    def note_unknown(self) -> None:
        self._last = None
        self.samples.append(Sample())

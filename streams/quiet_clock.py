"""The clock by which a stage tells whether its input has paused."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class QuietClock:
    """Monotonic seconds, less those spent on input. Or a long turn would pass for a pause."""

    def __init__(self) -> None:
        self._busy = 0.0
        self._stopped_at: float | None = None

    def __call__(self) -> float:
        return (self._stopped_at or time.monotonic()) - self._busy

    @contextmanager
    def stopped(self) -> Iterator[None]:
        began = self._stopped_at = time.monotonic()
        try:
            yield
        finally:
            self._busy += time.monotonic() - began
            self._stopped_at = None

"""When one client's windows are looked at. It goes by monotonic seconds, and is not stored."""

import time
from typing import Final

from aislewise.streams.quiet_clock import QuietClock

# The pause between two rounds, as a multiple of the CPU time that the last one took.
_PAUSE_WHEN_BUSY: Final = 200
_PAUSE_WHEN_IDLE: Final = 20
_IDLE_SECONDS: Final = 0.5
_SHORTEST_PAUSE: Final = 1.0
# With no news at all, a look after this share of a window, which is five minutes of a day.
REFRESH: Final = 1 / 288
_OWN_COST: Final = -1


class Pace:
    def __init__(self, quiet_clock: QuietClock) -> None:
        self._quiet_clock = quiet_clock
        # These two are on the quiet clock.
        self.input_at = self.looked_at = quiet_clock()
        self.has_news = True
        # Whether the last look was one that waits for nothing, and no input has come since.
        self.is_settled = False
        # CPU seconds of the last round, by item partition.
        self.costs: dict[int, float] = {}
        self.last_look = time.monotonic()
        self._window_seconds = 0.0

    def note_input(self) -> None:
        self.has_news, self.is_settled, self.input_at = True, False, self._quiet_clock()

    def is_due(self, hurry: bool) -> bool:
        if hurry and self.has_news:
            return True
        waited = time.monotonic() - self.last_look
        if waited < max(_SHORTEST_PAUSE, 0 if self.has_news else REFRESH * self._window_seconds):
            return False
        is_idle = self._quiet_clock() - self.input_at > _IDLE_SECONDS
        # However busy, a window shouldn't pass without a report.
        is_pressing = is_idle or waited > self._window_seconds / 2
        pause = _PAUSE_WHEN_IDLE if is_pressing else _PAUSE_WHEN_BUSY
        return waited >= pause * sum(self.costs.values())

    def note_look(self, window_millis: int, settling: bool) -> None:
        self.has_news, self.last_look = False, time.monotonic()
        self._window_seconds, self.is_settled = window_millis / 1000, settling
        self.looked_at, self.costs = self._quiet_clock(), {}

    def spend(self, seconds: float) -> None:
        self.costs[_OWN_COST] = self.costs.get(_OWN_COST, 0.0) + seconds

"""Which stage partition does a slice of its background work, and when."""

import time
from collections.abc import Callable, Mapping
from typing import Final

from aislewise.streams.kafka.turn import Place
from aislewise.streams.stage import Stage

# While input flows, chores rest this many times as long as they ran, commit included.
_REST: Final = 9
_LEAST_REST_SECONDS: Final = 0.2
# After so long without input chores don't rest, and then stages stop spacing them out.
_LULL_SECONDS: Final = 0.06
_SILENCE_SECONDS: Final = 5
_GLANCE_SECONDS: Final = 0.002
# A turn this long earns one more slice, so that chores keep their share under a backlog.
_SECONDS_PER_SLICE: Final = 0.4


class Rota:
    """Mostly one slice at a time, so a request never waits behind many."""

    def __init__(
        self, stages: Mapping[Place, Stage], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._queue, self._clock = dict(stages), clock
        self._slices = 1
        self._may_be_due = True
        self._input_at = self._picked_at = self._rested_at = clock()

    def note_input(self, began: float) -> None:
        self._input_at, self._may_be_due = self._clock(), True
        self._slices = 1 + int((self._input_at - began) / _SECONDS_PER_SLICE)

    def patience(self) -> float:
        """How long to wait for input before it is time to pick again."""
        if self._may_be_due:
            return max(_GLANCE_SECONDS, self._allowed_at() - self._clock())
        return _LEAST_REST_SECONDS

    def pick(self) -> list[Place]:
        if (now := self._clock()) < self._allowed_at():
            return []
        hurry = now - self._input_at > _SILENCE_SECONDS
        due = [place for place, stage in self._queue.items() if stage.has_chores(hurry)]
        self._picked_at, self._rested_at = now, now + _LEAST_REST_SECONDS
        self._may_be_due, picked = bool(due), due[: self._slices]
        self._queue |= {place: self._queue.pop(place) for place in picked}
        return picked

    def note_done(self) -> None:
        now = self._clock()
        self._rested_at = max(self._rested_at, now + _REST * (now - self._picked_at))

    def _allowed_at(self) -> float:
        return min(self._rested_at, self._input_at + _LULL_SECONDS)

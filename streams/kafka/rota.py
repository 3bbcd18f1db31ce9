"""Which stage partition does a slice of its background work, and when."""

import time
from collections.abc import Callable, Mapping
from typing import Final

from aislewise.streams.kafka.turn import Place
from aislewise.streams.stage import Stage

# While input flows, chores rest this many times as long as they ran, commit included.
_REST: Final = 4
_LEAST_REST_SECONDS: Final = 0.2
_LULL_SECONDS: Final = 0.1
# After so long without input, stages stop spacing their chores out.
_SILENCE_SECONDS: Final = 5
_GLANCE_SECONDS: Final = 0.002
# A turn this long earns one more slice, so that chores keep their share under a backlog.
_SECONDS_PER_SLICE: Final = 0.2


class Rota:
    """Mostly one slice at a time, so a request never waits behind many."""

    def __init__(
        self, stages: Mapping[Place, Stage], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._queue, self._clock = dict(stages), clock
        self._slices = 1
        self._input_at = self._picked_at = self._rested_at = clock()

    def note_input(self, began: float) -> None:
        self._input_at = self._clock()
        self._slices = 1 + int((self._input_at - began) / _SECONDS_PER_SLICE)

    def patience(self, longest: float) -> float:
        """How long to wait for input before a chore is to be done."""
        if not self._due():
            return longest
        return min(longest, max(_GLANCE_SECONDS, self._allowed_at() - self._clock()))

    def pick(self) -> list[Place]:
        self._picked_at = self._clock()
        picked = self._due()[: self._slices] if self._picked_at >= self._allowed_at() else []
        self._queue |= {place: self._queue.pop(place) for place in picked}
        return picked

    def note_done(self) -> None:
        now = self._clock()
        self._rested_at = now + max(_LEAST_REST_SECONDS, _REST * (now - self._picked_at))

    def _due(self) -> list[Place]:
        hurry = self._clock() - self._input_at > _SILENCE_SECONDS
        return [place for place, stage in self._queue.items() if stage.has_chores(hurry)]

    def _allowed_at(self) -> float:
        return min(self._rested_at, self._input_at + _LULL_SECONDS)

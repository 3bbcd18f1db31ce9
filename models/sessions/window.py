"""The context window. It slides over one visitor's own sessions, never over strangers'."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Annotated, Final

from msgspec import Meta, Struct

from aislewise.schemas.settings.sessions import MAX_REACH

# Sessions this close are mostly one errand, so they repeat each other's evidence.
_ERRAND: Final = 6 * 3_600_000

_Weight = Annotated[float, Meta(ge=0, le=1)]


class Window(Struct, frozen=True, forbid_unknown_fields=True):
    """A session weighs 1, and its neighbours `near` within six hours of it and `far` beyond."""

    reach: Annotated[int, Meta(ge=0, le=MAX_REACH)]
    near: _Weight
    far: _Weight

    def blend(
        self, scores: Sequence[float], starts: Sequence[int], index: int
    ) -> tuple[float, float]:
        """The weighted sum of the scores around `index`, and the sum of the weights.

        >>> Window(1, near=0.25, far=0.5).blend([8, 4, 1, 2], [0, 1, 2, 10**9], 2)
        (3.0, 1.75)
        """
        own, count, reach = scores[index], len(scores), self.reach
        if count == 1:
            return own, 1.0
        first = index - reach if index > reach else 0
        stop = index + reach + 1 if index + reach < count else count
        near_first = bisect_left(starts, starts[index] - _ERRAND, first, index)
        near_stop = bisect_right(starts, starts[index] + _ERRAND, index, stop)
        errand = sum(scores[near_first:near_stop])
        near, far = self.near, self.far
        return (
            own + near * (errand - own) + far * (sum(scores[first:stop]) - errand),
            1 + near * (near_stop - near_first - 1) + far * (stop - near_stop + near_first - first),
        )

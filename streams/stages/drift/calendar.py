"""One client's windows: which are owed a report, and which are kept."""

import math
import time
from collections import defaultdict
from typing import Final

from msgspec import Struct

from aislewise.models.score import balance_factor
from aislewise.models.sides import SPANS
from aislewise.schemas import limits
from aislewise.schemas.state import Activity, Window
from aislewise.schemas.times import DAY
from aislewise.streams.stages.drift.activity import SEVERAL, added, size_of
from aislewise.streams.stages.drift.pace import REFRESH, Pace

KEPT_WINDOWS: Final = 400
# The most that one round surveys or drops, which keeps its records within one message.
_WINDOWS_AT_ONCE: Final = 20_000
# In a live shop, a window is reported again once it has grown by this share. The newest two are
# also reported at each refresh.
_GROWTH: Final = 0.02
# A window that got nothing for this long has probably had its share from every partition.
_STILL_SECONDS: Final = 2.0


class Round(Struct, array_like=True):
    """The windows being surveyed, each with its size then, or 0 if it is owed no report.

    Nothing up to `floor` is reported, because it may have been reported and dropped before.
    """

    awaited: dict[int, int] = {}
    floor: int = -1


class Calendar:
    """`now` is the clock, in milliseconds."""

    def __init__(self, pace: Pace) -> None:
        self.windows: dict[int, Window] = {}
        self.round = Round()
        self.pace = pace
        # The item partitions that have sent their part of each awaited window.
        self.answered: defaultdict[int, set[int]] = defaultdict(set)
        # On the quiet clock: when each window last grew by `_GROWTH`, and to what size.
        self._grown: dict[int, tuple[float, int]] = {}
        self._asked_at: dict[int, float] = {}

    def add(self, start: int, end: int, activity: Activity) -> Window:
        window = self.windows.setdefault(start, Window(end))
        window.activity = added(window.activity, activity)
        self.pace.note_input()
        size = size_of(window.activity)
        if size > (1 + _GROWTH) * self._grown.get(start, (0, 0))[1]:
            self._grown[start] = self.pace.input_at, size
        return window

    def has_clock(self, start: int, now: int) -> bool:
        return start <= now < self.windows[start].end

    def may_alert(self, start: int, now: int) -> bool:
        """An alert is a window's last word, so it waits until the window looks complete."""
        grown_at, _ = self._grown.get(start, (-math.inf, 0))
        return self.pace.looked_at - grown_at >= _STILL_SECONDS and not self.has_clock(start, now)

    def reportable(self, now: int) -> list[int]:
        """In order. One visitor with a clock that is ahead makes no window."""
        return sorted(
            start
            for start, window in self.windows.items()
            if size_of(window.activity)
            and self.round.floor < start <= now + limits.DAYS_AHEAD * DAY
            and (start <= now or _is_shared(window))
        )[-_WINDOWS_AT_ONCE:]

    def open_ones(self, now: int) -> set[int]:
        """Those that the clock is in, or that no window with several visitors has followed."""
        starts = self.reportable(now)
        newest = max((start for start in starts if _is_shared(self.windows[start])), default=-1)
        return {s for s in starts if s >= newest or self.has_clock(s, now)}

    def owed(self, now: int, settling: bool) -> list[int]:
        starts, still_open = self.reportable(now), self.open_ones(now)
        is_live = not settling and any(self.has_clock(s, now) for s in still_open)
        owed = []
        for start in starts:
            window = self.windows[start]
            size = size_of(window.activity)
            unseen = size - window.reported
            if is_live and unseen < _GROWTH * size and not self._wants_refresh(start, now):
                unseen = 0
            has_closed = window.open and start not in still_open
            is_released = window.held and (settling or not self.has_clock(start, now))
            if not window.alerted and (unseen or has_closed or is_released):
                owed.append(start)
        return owed

    def begin_round(self, owed: list[int], now: int) -> tuple[list[int], list[int]]:
        """The windows to read and those to report on, since each bears on those after it."""
        starts = self.reportable(now)
        first = starts.index(owed[0])
        wanted = [start for start in starts[first:] if not self.windows[start].alerted]
        sizes = {start: size_of(self.windows[start].activity) for start in owed}
        self.round.awaited = {start: sizes.get(start, 0) for start in wanted}
        self._asked_at |= dict.fromkeys(owed, time.monotonic())
        return starts[max(0, first - SPANS[-1]) :], wanted

    def factors(self, male_users: int, female_users: int) -> dict[int, float]:
        """Each window's balance without the users of later ones, or today's if that leaves none."""
        factors, male, female = {}, male_users, female_users
        for start, window in sorted(self.windows.items(), reverse=True):
            users = (male, female) if min(male, female) > 0 else (male_users, female_users)
            factors[start] = balance_factor(*users)
            male, female = male - window.activity.male_users, female - window.activity.female_users
        return factors

    def drop_surplus(self, now: int) -> list[int]:
        """Windows of one visitor or of the future are counted apart, and push out no real one."""
        real, other = [], []
        for start, window in sorted(self.windows.items()):
            if not (self.round.floor < start <= now and _is_shared(window)):
                other.append(start)
            elif window.reported:
                real.append(start)
        old = real[:-KEPT_WINDOWS][:_WINDOWS_AT_ONCE]
        self.round.floor = max([self.round.floor, *old])
        other.sort(key=lambda start: abs(start - now))
        surplus = old + other[KEPT_WINDOWS:][:_WINDOWS_AT_ONCE]
        for start in surplus:
            del self.windows[start]
            self._grown.pop(start, None)
            self._asked_at.pop(start, None)
        return surplus

    def _wants_refresh(self, start: int, now: int) -> bool:
        length = self.windows[start].end - start
        waited = time.monotonic() - self._asked_at.get(start, -math.inf)
        return now - start < 2 * length and waited * 1000 >= REFRESH * length


def _is_shared(window: Window) -> bool:
    return window.activity.visitors == SEVERAL

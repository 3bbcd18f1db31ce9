"""What one batch of a client's events adds to each drift window."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Final
from zlib import crc32

from msgspec.structs import astuple

from aislewise.models.ledger import order_times
from aislewise.models.sessions.timeline import views_in
from aislewise.schemas.records import Bought, Requested, Run, Viewed, WindowChanged
from aislewise.schemas.state import Activity
from aislewise.schemas.tags import FEMALE, MALE

SEVERAL: Final = -1


class Activities:
    """Events are only gathered as they pass, and counted all together at the end."""

    def __init__(self, window_millis: int) -> None:
        self._millis = window_millis
        self.views: list[Viewed] = []
        self.orders: list[Bought] = []
        self._windows: defaultdict[int, Activity] = defaultdict(Activity)

    def answered(self, request: Requested, removed: int) -> None:
        activity = self._at(request.ts)
        activity.requests += 1
        activity.items_offered += len(request.items)
        activity.items_removed += removed
        if activity.visitors != SEVERAL:
            activity.visitors = _together(activity.visitors, _mark(request.key))

    def recounted(self, ts: int, old_gender: str, new_gender: str) -> None:
        activity = self._at(ts)
        activity.male_users += (new_gender == MALE) - (old_gender == MALE)
        activity.female_users += (new_gender == FEMALE) - (old_gender == FEMALE)

    def bought(self, window: int, men: Collection[int], women: Collection[int]) -> None:
        """The changes to each item's buyers in the window that starts then."""
        if changed := sum(map(abs, men)) + sum(map(abs, women)):
            activity = self._windows[window]
            activity.male_buyers, activity.female_buyers = sum(men), sum(women)
            activity.buyer_changes = changed

    def records(self, client: bytes) -> list[WindowChanged]:
        for activity, count in self._counted(self.views, _view_times):
            activity.views += count
        for activity, count in self._counted(self.orders, _order_times):
            activity.purchases += count
        return [WindowChanged(client, *window) for window in self._windows.items()]

    def _at(self, ts: int) -> Activity:
        return self._windows[ts - ts % self._millis]

    def _counted(
        self, runs: Sequence[Run], times_in: Callable[[str], Iterable[int]]
    ) -> Iterator[tuple[Activity, int]]:
        millis = self._millis
        own: defaultdict[int, list[Run]] = defaultdict(list)
        for run in runs:
            if (number := run.ts // millis) == run.end // millis:
                own[number].append(run)
                continue
            for number, count in Counter([ts // millis for ts in times_in(run.lines)]).items():
                yield self._seen(number, run.key, run.key), count
        # Each visitor's runs are together, so the first and the last show if there are two.
        for number, some in own.items():
            count = "".join([run.lines for run in some]).count("\n")
            yield self._seen(number, some[0].key, some[-1].key), count

    def _seen(self, number: int, first: bytes, last: bytes) -> Activity:
        activity = self._windows[number * self._millis]
        activity.visitors = _together(activity.visitors, _mark(first) if first == last else SEVERAL)
        return activity


def _view_times(lines: str) -> list[int]:
    return [ts for _, _, ts in views_in(lines)]


def _order_times(lines: str) -> list[int]:
    return [micros // 1000 for micros in order_times(lines)]


def added(old: Activity, new: Activity) -> Activity:
    total = Activity(*map(int.__add__, astuple(old), astuple(new)))
    total.visitors = _together(old.visitors, new.visitors)
    return total


def size_of(activity: Activity) -> int:
    """It grows with everything that would change the window's report."""
    return activity.views + activity.purchases + activity.requests + activity.buyer_changes


def _mark(visitor_key: bytes) -> int:
    return crc32(visitor_key) % 255 + 1


def _together(visitors: int, others: int) -> int:
    return SEVERAL if visitors and others and visitors != others else visitors or others

"""What one batch of a client's events adds to each drift window."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Final
from zlib import crc32

from msgspec.structs import astuple

from aislewise.schemas.records import Bought, Refunded, Requested, Viewed, WindowChanged
from aislewise.schemas.state import Activity
from aislewise.schemas.tags import FEMALE, MALE

SEVERAL: Final = -1


class Activities:
    """Events are only gathered as they pass, and counted all together at the end."""

    def __init__(self, window_millis: int) -> None:
        self._millis = window_millis
        self.views: list[Viewed] = []
        self.orders: list[Bought | Refunded] = []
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

    def records(
        self, client: bytes, buyers: Mapping[int, Mapping[str, Sequence[int]]]
    ) -> list[WindowChanged]:
        """`buyers` has the changes to each item's counts, by window."""
        for activity, count in self._counted(self.views):
            activity.views = count
        for activity, count in self._counted([o for o in self.orders if type(o) is Bought]):
            activity.purchases = count
        for start, changes in buyers.items():
            men, women, _, _ = zip(*changes.values(), strict=True)
            if changed := sum(map(abs, men + women)):
                activity = self._windows[start]
                activity.male_buyers, activity.female_buyers = sum(men), sum(women)
                activity.buyer_changes = changed
        return [WindowChanged(client, *window) for window in self._windows.items()]

    def _at(self, ts: int) -> Activity:
        return self._windows[ts - ts % self._millis]

    def _counted(self, events: Sequence[Viewed | Bought]) -> Iterable[tuple[Activity, int]]:
        """Each visitor's events are together, so the first and the last show if there are two."""
        if not events:
            return
        millis, times = self._millis, [event.ts for event in events]
        if (only := min(times) // millis) == max(times) // millis:
            counts: Mapping[int, int] = {only: len(events)}
            first, last = {only: events[0]}, {only: events[-1]}
        else:
            numbers = [ts // millis for ts in times]
            counts, last = Counter(numbers), dict(zip(numbers, events, strict=True))
            first = dict(zip(reversed(numbers), reversed(events), strict=True))
        for number, count in counts.items():
            activity, key = self._at(number * millis), first[number].key
            seen = _mark(key) if key == last[number].key else SEVERAL
            activity.visitors = _together(activity.visitors, seen)
            yield activity, count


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

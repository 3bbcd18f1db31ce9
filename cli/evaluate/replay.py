"""A shop's history through the real pipeline, a day at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from aislewise.cli.evaluate.events import ShopEvents
from aislewise.models.filter import filter_items
from aislewise.models.model import ShopModel
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Event, Purchase
from aislewise.schemas.keys import ANONYMOUS, USER, make_key
from aislewise.schemas.tags import NEUTRAL, Tag
from aislewise.schemas.times import DAY, parse_time
from aislewise.streams.embedded import Runner
from aislewise.streams.history import feed

# A worker spaces out its rechecks of old purchases against new item tags. So does a replay: they
# come each time the history has grown by this much.
_GROWTH_BETWEEN_RECHECKS: Final = 1.05
# Stands beside an item in a list, since the filter never empties one. No real id is empty.
_UNTAGGED_ITEM: Final = ""
_UNDATED: Final = -1


class Replay:
    def __init__(self, shop: ShopEvents, models: Mapping[str, ShopModel] | None = None) -> None:
        self._events, self._client_id = shop.events, shop.client_id
        self.runner = Runner(shop.settings, models=models, sink=self._note, drift=False)
        self._shop = self.runner.context.shop(shop.client_id)
        self.user_tags: dict[bytes, Tag] = {}
        # Over the shop's own requests: how many items the filter removed.
        self.removed = 0

    def purchases(self) -> Iterator[tuple[int, Purchase, Tag]]:
        """Each dated purchase with its place among the events, and its buyer's tag.

        While one is being handled, the pipeline knows only the days before it and what is undated.
        """
        fed = rechecked = 0
        for day, places in sorted(self._days().items()):
            events = [self._events[place] for place in places]
            for place, event in zip(places, events, strict=True):
                if isinstance(event, Purchase) and day != _UNDATED:
                    yield place, event, self.user_tags.get(self._buyer(event), NEUTRAL)
            feed(self.runner, events)
            fed += len(events) if day > 0 else 0
            if fed >= rechecked * _GROWTH_BETWEEN_RECHECKS:
                self.runner.settle()
                rechecked = fed
        self.runner.settle()

    def would_remove(self, item_ids: Sequence[str], user_tag: Tag) -> int:
        """How many of the items the filter would take from a list now."""
        items, shop = [*item_ids, _UNTAGGED_ITEM], self._shop
        return len(filter_items(items, user_tag, b"", shop.shelf, shop.settings).removed)

    def _days(self) -> dict[int, list[int]]:
        days: defaultdict[int, list[int]] = defaultdict(list)
        for place, event in enumerate(self._events):
            days[_day(event)].append(place)
        if not any(isinstance(e, Purchase) and _day(e) != _UNDATED for e in self._events):
            raise AislewiseError("No purchase has a time, so they can't be replayed by date.")
        return days

    def _buyer(self, purchase: Purchase) -> bytes:
        if purchase.user_id in (None, ""):
            return make_key(self._client_id, ANONYMOUS, str(purchase.anonymous_id))
        return make_key(self._client_id, USER, str(purchase.user_id))

    def _note(self, topic: str, records: Sequence[tuple[bytes, Any]]) -> None:
        if topic == "user-tags":
            self.user_tags.update({key: tag.tag if tag else NEUTRAL for key, tag in records})
        elif topic == "filtered-recommendations":
            self.removed += sum(len(answer.removed) for _, answer in records)


def _day(event: Event) -> int:
    return _UNDATED if event.ts is None or event.ts == "" else parse_time(event.ts) // DAY

"""A client's items as people browse them: by search, by conflict and by latest change of tag."""

import asyncio
import heapq
from collections import Counter, deque
from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.tags import ItemSource, Tag
from aislewise.schemas.times import format_time, now

_FLIPS_KEPT: Final = 8
# Looking through this many items holds up other requests for well under a millisecond.
_SLICE: Final = 500


class Flip(Struct):
    """An item's tag changed. `seen` is when this server heard of it."""

    item_id: str
    title: str | None
    before: Tag
    tag: Tag
    source: ItemSource
    seen: str


class Catalogue:
    """Kept up to date item by item, so that no request has to count."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.conflicts: dict[str, ItemTag] = {}
        self.flips: deque[Flip] = deque(maxlen=_FLIPS_KEPT)

    def replace(self, old: ItemTag | None, new: ItemTag | None, is_news: bool) -> None:
        if old:
            self.counts[standing(old)] -= 1
            self.conflicts.pop(old.item_id, None)
        if new:
            self.counts[standing(new)] += 1
            if new.disagreeing:
                self.conflicts[new.item_id] = new
        if is_news and old and new and old.tag != new.tag:
            seen = format_time(now())
            self.flips.appendleft(Flip(new.item_id, new.title, old.tag, new.tag, new.source, seen))


def busiest_first(tag: ItemTag) -> tuple[int, int, str]:
    return -tag.male_buyers - tag.female_buyers, -tag.male_viewers - tag.female_viewers, tag.item_id


async def search(
    items: Sequence[ItemTag], query: str, only: str | None, limit: int
) -> tuple[int, list[ItemTag]]:
    """How many have each word of the query in their id or title, and the busiest of those."""
    words = set(_folded(query).split())
    total, best = 0, list[ItemTag]()
    for start in range(0, len(items), _SLICE):
        found = items[start : start + _SLICE]
        if only:
            found = [tag for tag in found if standing(tag) == only]
        for word in words:
            found = [tag for tag in found if word in _folded(f"{tag.item_id} {tag.title or ''}")]
        total += len(found)
        best = heapq.nsmallest(limit, [*best, *found], key=busiest_first)
        await asyncio.sleep(0)
    return total, best


def _folded(text: str) -> str:
    """Phones type a curly apostrophe."""
    return text.casefold().replace("’", "'")


def standing(tag: ItemTag) -> str:
    """What it is counted as. A variant that nothing decided goes by its product's tag."""
    if tag.source != "none":
        return tag.tag
    return "variant" if tag.product_id else "undecided"

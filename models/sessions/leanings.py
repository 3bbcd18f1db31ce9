"""The default design: every category and item leans a little towards men or women."""

from collections.abc import Sequence
from math import sqrt
from typing import Annotated, Final

from msgspec import Meta, Struct

HOUR: Final = 3_600_000
# Leanings are whole numbers of this many parts of a log-odds, so that a sum is the same in any
# order of views.
PARTS: Final = 10_000

_Leaning = Annotated[int, Meta(ge=-100 * PARTS, le=100 * PARTS)]


class Leanings(Struct, frozen=True, forbid_unknown_fields=True, tag="leanings", tag_field="design"):
    """score = Σ (category + item) / √views + hour of the day, over the distinct views.

    A category's leaning includes those of its ancestors, and an unknown category takes that of
    its nearest known ancestor.

    >>> leanings = Leanings({"Shoes": 5_000}, {"brogue": 15_000}, [0] * 24)
    >>> leanings.score(["brogue", "brogue"], ["Shoes/New", "Shoes/New"], start=0)
    2.0
    """

    categories: dict[str, _Leaning]
    items: dict[str, _Leaning]
    hours: Annotated[list[_Leaning], Meta(min_length=24, max_length=24)]

    def score(self, items: Sequence[str], categories: Sequence[str], start: int) -> float:
        of_category, of_item = self.categories, self.items
        views = set(zip(items, categories))  # noqa: B905 (the keyword costs a fifth of the call)
        total = 0
        for item, path in views:
            while path and path not in of_category:
                path = path.rpartition("/")[0]
            total += of_category.get(path, 0) + of_item.get(item, 0)
        if not total:
            # The hour alone is no evidence.
            return 0.0
        return (total / sqrt(len(views)) + self.hours[start // HOUR % 24]) / PARTS

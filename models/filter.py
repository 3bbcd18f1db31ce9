"""The gender-match filter, which follows any recommender."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import filterfalse, repeat
from typing import Final, NamedTuple

from aislewise.models.shelf import Shelf
from aislewise.schemas.outputs import Removed
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.tags import FEMALE, MALE, FilterMode, Tag

_OPPOSITE: Final[dict[Tag, Tag]] = {MALE: FEMALE, FEMALE: MALE}
_WHY_REMOVED: Final = {
    MALE: "It is for women, and they shop for men's items.",
    FEMALE: "It is for men, and they shop for women's items.",
}
_WHAT_WAS_DONE: Final = {
    "drop": "Items for the other gender were dropped.",
    "demote": "Items for the other gender were moved to the end.",
    "shadow": "Items for the other gender were reported and left in place.",
}


class Filtered(NamedTuple):
    """The fields of a `FilteredRecommendation` that the filter decides."""

    items: list[str]
    removed: list[Removed]
    mode: FilterMode
    holdout: bool
    reason: str


def filter_items(
    items: Sequence[str],
    user_tag: Tag,
    visitor_key: bytes,
    shelf: Shelf,
    settings: ShopSettings,
    limit: int | None = None,
    context_item_id: str | None = None,
    mode: FilterMode | None = None,
) -> Filtered:
    """Take out the items whose tag is opposite to the user's, keeping the order.

    >>> from aislewise.schemas.state import ShelfEntry
    >>> shelf = Shelf()
    >>> shelf.put("dress", ShelfEntry("female"))
    >>> filter_items(["dress", "mug"], "male", b"", shelf, ShopSettings()).items
    ['mug']
    """
    holdout = in_holdout(visitor_key, settings.holdout)
    mode = "shadow" if holdout else mode or settings.filter_mode
    opposite = _OPPOSITE.get(user_tag)
    if opposite is None:
        aside = "They don't shop for one gender only, as far as is known."
    elif context_item_id and shelf.deciding_entry(context_item_id).tag == opposite:
        aside = "They are looking at an item for the other gender."
    elif shelf.has_one_audience():
        aside = "Nearly all of this shop's gendered items are for one audience."
    else:
        is_unwanted = shelf.meant_for[opposite].intersection(items).__contains__
        kept = [*filterfalse(is_unwanted, items)]
        if kept and len(kept) < len(items):
            unwanted = [*filter(is_unwanted, items)]
            shown = kept if mode == "drop" else kept + unwanted if mode == "demote" else items
            removed = [*map(Removed, unwanted, repeat(_WHY_REMOVED[user_tag]))]
            return Filtered(list(shown[:limit]), removed, mode, holdout, _WHAT_WAS_DONE[mode])
        aside = f"{'Every' if items and not kept else 'No'} item is for the other gender."
    return Filtered(list(items[:limit]), [], mode, holdout, aside)


def in_holdout(visitor_key: bytes, share: float) -> bool:
    """The same visitors every time; a larger share keeps those of a smaller one."""
    return (
        share > 0 and int.from_bytes(blake2b(visitor_key, digest_size=4).digest()) < share * 2**32
    )

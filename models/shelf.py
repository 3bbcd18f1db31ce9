"""One client's item tags and variants in memory, as the filter and the shoppers read them."""

from collections import Counter
from typing import Final

from aislewise.models.digest import digest
from aislewise.schemas.state import ShelfEntry
from aislewise.schemas.tags import FEMALE, MALE, Tag

_BLANK: Final = ShelfEntry()
_ONE_AUDIENCE_ITEMS: Final = 20
_ONE_AUDIENCE_SHARE: Final = 0.9


class Shelf:
    """Its contents depend on each item's last entry alone, never on the order of arrival.

    >>> shelf = Shelf()
    >>> shelf.put("tee", ShelfEntry("female", variant_ids=["tee-s"]))
    >>> shelf.products, shelf.audience["tee-s"]
    ({'tee-s': 'tee'}, 'female')
    """

    def __init__(self) -> None:
        self.entries: dict[str, ShelfEntry] = {}
        # The product of each variant.
        self.products: dict[str, str] = {}
        # The tag of each item and variant that is for men or for women, and not for children.
        self.audience: dict[str, Tag] = {}
        # The same by tag. On a large shelf, a list is checked against a set twice as fast.
        self.meant_for: dict[Tag, set[str]] = {MALE: set(), FEMALE: set()}
        # A digest of `products`: 0 while there are none.
        self.pooling = 0
        self._listed_by: dict[str, tuple[str, ...]] = {}
        self._naming: dict[str, set[str]] = {}
        self._tags: Counter[Tag | None] = Counter()

    def put(self, item_id: str, entry: ShelfEntry | None) -> None:
        old, new = self.entries.pop(item_id, _BLANK), entry or _BLANK
        if new != _BLANK:
            self.entries[item_id] = new
        self._tags[None if old.product_id else old.tag] -= 1
        self._tags[None if new.product_id else new.tag] += 1
        if old.product_id != new.product_id:
            self._move_naming(item_id, old.product_id, new.product_id)
        if old.variant_ids != new.variant_ids:
            self._move_listing(item_id, set(old.variant_ids or ()), set(new.variant_ids or ()))
        self._resolve(item_id)
        for variant in (*(new.variant_ids or ()), *self._naming.get(item_id, ())):
            self._resolve(variant)

    def entry(self, item_id: str) -> ShelfEntry:
        """That of a variant's product, or the item's own."""
        return self.entries.get(self.products.get(item_id, item_id), _BLANK)

    def lean(self, product: str) -> float:
        return self.entries.get(product, _BLANK).lean

    def deciding_id(self, item_id: str) -> str:
        """A variant takes its product's tag, if there is one and the shop gave it no other."""
        own, product = self.entries.get(item_id, _BLANK), self.products.get(item_id, item_id)
        stands = own.firm or (own.tag and not self.entries.get(product, _BLANK).tag)
        return item_id if stands else product

    def deciding_entry(self, item_id: str) -> ShelfEntry:
        return self.entries.get(self.deciding_id(item_id), _BLANK)

    def has_one_audience(self) -> bool:
        male, female = self._tags[MALE], self._tags[FEMALE]
        total = male + female
        return total >= _ONE_AUDIENCE_ITEMS and max(male, female) / total > _ONE_AUDIENCE_SHARE

    def _move_naming(self, variant: str, old: str | None, new: str | None) -> None:
        if old:
            self._naming[old].discard(variant)
            if not self._naming[old]:
                del self._naming[old]
        if new:
            self._naming.setdefault(new, set()).add(variant)

    def _move_listing(self, product: str, old: set[str], new: set[str]) -> None:
        for variant in new - old - {product}:
            self._listed_by[variant] = (*self._listed_by.get(variant, ()), product)
        for variant in old - new - {product}:
            if others := tuple(p for p in self._listed_by.pop(variant) if p != product):
                self._listed_by[variant] = others
            self._resolve(variant)

    def _resolve(self, item_id: str) -> None:
        """A variant's own word on its product wins, and between products the first by id."""
        own = self.entries.get(item_id, _BLANK)
        product = own.product_id or min(self._listed_by.get(item_id, ("",)))
        if product != (former := self.products.get(item_id, "")):
            if former:
                self.pooling ^= digest(item_id, self.products.pop(item_id))
            if product:
                self.products[item_id] = product
                self.pooling ^= digest(item_id, product)
        entry = self.deciding_entry(item_id)
        if former_tag := self.audience.pop(item_id, None):
            self.meant_for[former_tag].discard(item_id)
        if entry.tag in (MALE, FEMALE) and not (own.children or self.entry(item_id).children):
            tag = self.audience[item_id] = MALE if entry.tag == MALE else FEMALE
            self.meant_for[tag].add(item_id)

"""Tagging items from their stored records, and publishing and storing those that changed.

An item has a small record that every batch of counts rewrites, and its listing under a second
key that only catalogue changes touch.
"""

from typing import Final

from msgspec import msgpack

from aislewise.models.digest import digest
from aislewise.models.item_tag import BLANK_CARD, item_tag, read_card
from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.state import Card, ItemState, Listing, Marks, ShelfEntry, latest
from aislewise.schemas.tags import FIRM_SOURCES
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects, Store

LISTING: Final = b"\x1flisting"
# Half of the 0.01 that a published score may be off by.
_SCORE_TOLERANCE: Final = 0.005
_NO_LISTING: Final = Listing()
_NOT_SHELVED: Final = ShelfEntry()

decode_item: Final = msgpack.Decoder(ItemState).decode
decode_listing: Final = msgpack.Decoder(Listing).decode
_encode: Final = msgpack.Encoder().encode


class Tagging:
    """For one client and one step. `finish` adds the tags to the effects."""

    def __init__(self, shop: Shop, marks: Marks, store: Store, now: int, effects: Effects) -> None:
        self._shop, self._marks, self._store, self._now = shop, marks, store, now
        self._effects = effects
        self._reader = digest(shop.keywords.digest, shop.model_digest) % 2**32
        self._tags: list[tuple[bytes, ItemTag | None]] = []

    def tag(
        self, item_id: str, key: bytes, state: ItemState, changed: bool, news: Listing | None
    ) -> None:
        shop, old_card = self._shop, state.card
        is_stale = state.reader != self._reader or (old_card and 0 < old_card.expires <= self._now)
        if news or is_stale:
            state.card, state.reader = None, self._reader
            if news or state.listed or shop.model:
                state.card = self._read(item_id, key, state, news)
        card = state.card
        if card and card.expires and not 0 < self._marks.due <= card.expires:
            self._marks.due = card.expires
        tag = item_tag(shop.client_id, item_id, state, shop.rule)
        retagged = tag.tag != state.tag or tag.source != state.source or card != old_card
        exists = state.listed or state.male_buyers or state.female_buyers or tag.source != "none"
        if not (exists or state.male_viewers or state.female_viewers):
            if state.source:
                self._effects.changes[key] = None
                self._tags.append((key, None))
                self._shelve(key, _entry(state, old_card), _NOT_SHELVED)
            return
        if changed or retagged or abs(tag.score - state.score) > _SCORE_TOLERANCE:
            self._tags.append((key, tag))
            state.score = tag.score
        elif not (news or is_stale):
            return
        if retagged:
            shelved = _entry(state, old_card) if state.source else _NOT_SHELVED
            state.tag, state.source = tag.tag, tag.source
            if card or tag.source != "none" or shelved is not _NOT_SHELVED:
                self._shelve(key, shelved, _entry(state, card))
        self._effects.changes[key] = _encode(state)

    def finish(self) -> None:
        if self._tags:
            self._effects.outputs["item-tags"] += self._tags

    def _read(
        self, item_id: str, key: bytes, state: ItemState, news: Listing | None
    ) -> Card | None:
        shop = self._shop
        stored = self._store.get_many([key + LISTING])[0] if state.listed else None
        listing = decode_listing(stored) if stored else None
        if news and (merged := latest(listing, news)) != listing:
            listing, state.listed = merged, True
            self._effects.changes[key + LISTING] = _encode(listing)
        card = read_card(item_id, listing or _NO_LISTING, shop.keywords, shop.model, self._now)
        return None if card == BLANK_CARD else card

    def _shelve(self, key: bytes, old: ShelfEntry, new: ShelfEntry) -> None:
        if new != old:
            self._effects.outputs["shelf"].append((key, None if new == _NOT_SHELVED else new))


def _entry(state: ItemState, card: Card | None) -> ShelfEntry:
    """Nothing for an item that was never published."""
    tag = None if state.source in ("", "none") else state.tag
    if card is None or not state.source:
        return ShelfEntry(tag) if tag else _NOT_SHELVED
    firm = state.source in FIRM_SOURCES
    return ShelfEntry(
        tag, card.children, card.variant_ids, card.product_id, card.category, card.lean, firm
    )

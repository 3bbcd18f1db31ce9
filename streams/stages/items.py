"""The item stage: counts and catalogue in, item tags out.

An item has a small record that every batch of counts rewrites, and its listing under a second
key that only catalogue changes touch.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import msgpack

from aislewise.models.digest import digest
from aislewise.models.item_tag import BLANK_CARD, item_tag, read_card
from aislewise.schemas.keys import ITEM, make_key, partition_of, split_key
from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.records import CountsChanged, ItemRecord, Listed
from aislewise.schemas.state import Card, ItemState, Listing, Marks, ShelfEntry, latest
from aislewise.schemas.tags import FIRM_SOURCES
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store, entries_of
from aislewise.streams.stages.drift.surveys import Surveys
from aislewise.streams.stages.sweep import Sweep

LISTING: Final = b"\x1flisting"
# Half of the 0.01 that a published score may be off by.
_SCORE_TOLERANCE: Final = 0.005
_NO_LISTING: Final = Listing()
_NOT_SHELVED: Final = ShelfEntry()

decode_item: Final = msgpack.Decoder(ItemState).decode
decode_listing: Final = msgpack.Decoder(Listing).decode
_encode: Final = msgpack.Encoder().encode


class Items:
    def __init__(self, context: Context, store: Store, partition: int) -> None:
        self._context, self._store, self._partition = context, store, partition
        self._sweep = Sweep(context, store, _basis, self._check)
        self._surveys = Surveys(context, store, partition)
        # The model whose inferred items each client has records for.
        self._seeded: dict[str, int] = {}
        self._unseeded: list[tuple[Shop, str]] = []

    def process(self, records: Sequence[ItemRecord]) -> Effects:
        counts: defaultdict[str, dict[str, Sequence[int]]] = defaultdict(dict)
        listings: defaultdict[str, dict[str, Listing]] = defaultdict(dict)
        for record in records:
            if isinstance(record, Listed):
                client_id, _, item_id = split_key(record.key)
                own = listings[client_id]
                own[item_id] = latest(own.get(item_id), record.listing)
            elif isinstance(record, CountsChanged):
                _add_rows(counts[record.key.decode()], record.rows)
        effects = Effects()
        self._surveys.note(records, effects)
        for client_id in {**counts, **listings}:
            shop = self._context.shop(client_id)
            self._update(shop, counts[client_id], listings[client_id], effects)
        return effects

    def has_chores(self, hurry: bool = False) -> bool:
        is_due = self._surveys.is_due() or self._sweep.is_due(hurry)
        return is_due or bool(self._unseeded or self._new_models())

    def do_chores(self) -> Effects:
        # Tags come before reports on them.
        if self._surveys.is_due() and not self._sweep.is_due(hurry=False):
            return self._surveys.step()
        for shop in self._new_models():
            self._seeded[shop.client_id] = shop.model_digest
            self._unseeded += [(shop, item_id) for item_id in self._inferred_here(shop)]
        if not self._unseeded:
            return self._sweep.step()
        effects = Effects()
        some, self._unseeded = self._unseeded[:1000], self._unseeded[1000:]
        for shop in {shop for shop, _ in some}:
            self._update(shop, {item_id: () for of, item_id in some if of is shop}, {}, effects)
        return effects

    def current(self) -> Iterator[ItemTag]:
        for key, value in entries_of(self._store):
            client_id, _, item_id, *suffix = split_key(key)
            if not suffix:
                rule = self._context.shop(client_id).rule
                yield item_tag(client_id, item_id, decode_item(value), rule)

    def _new_models(self) -> list[Shop]:
        shops = list(self._context.shops.values())
        return [shop for shop in shops if shop.model_digest != self._seeded.get(shop.client_id, 0)]

    def _inferred_here(self, shop: Shop) -> Iterator[str]:
        for item_id in shop.model.inferred_items() if shop.model else ():
            key = make_key(shop.client_id, ITEM, item_id)
            if partition_of(key, self._context.partitions) == self._partition:
                yield item_id

    def _update(
        self,
        shop: Shop,
        counts: dict[str, Sequence[int]],
        listings: dict[str, Listing],
        effects: Effects,
    ) -> None:
        marks = self._sweep.note(shop, effects)
        step = _Step(shop, marks, self._store, self._context.clock(), effects)
        due = marks.due
        # In key order, RocksDB reads and writes faster.
        item_ids = sorted({**counts, **listings} if listings else counts)
        prefix = shop.key_prefix[ITEM]
        keys = [prefix + item_id.encode() for item_id in item_ids]
        for item_id, key, stored in zip(item_ids, keys, self._store.get_many(keys), strict=True):
            state = decode_item(stored) if stored else ItemState()
            changed = False
            if change := counts.get(item_id):
                state.male_buyers += change[0]
                state.female_buyers += change[1]
                state.male_viewers += change[2]
                state.female_viewers += change[3]
                changed = True
            step.tag(item_id, key, state, changed, listings.get(item_id))
        if marks.due != due:
            self._sweep.save(shop.client_id, effects)
        step.finish()

    def _check(
        self, shop: Shop, marks: Marks, entries: list[tuple[bytes, bytes]], effects: Effects
    ) -> None:
        step = _Step(shop, marks, self._store, self._context.clock(), effects)
        skip = len(shop.key_prefix[ITEM])
        for key, value in entries:
            item_id = key[skip:].decode()
            if "\x1f" not in item_id:
                step.tag(item_id, key, decode_item(value), False, None)
        step.finish()


class _Step:
    """Tags one client's items, and publishes and stores those that changed."""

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
            shelved = _entry(state, old_card)
            state.tag, state.source = tag.tag, tag.source
            if (entry := _entry(state, card)) is not shelved:
                self._shelve(key, shelved, entry)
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


def _basis(shop: Shop, marks: Marks) -> int:
    return digest(shop.balance, shop.settings_digest, shop.keywords.digest, shop.model_digest)


def _add_rows(sums: dict[str, Sequence[int]], rows: list[tuple[str, Sequence[int]]]) -> None:
    new = dict(rows)
    for item_id in new.keys() & sums.keys():
        a, b = sums[item_id], new[item_id]
        new[item_id] = a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]
    sums.update(new)

"""The item stage: counts and catalogue in, item tags out.

An item has a small record that every batch of counts rewrites, and its listing under a second
key that only catalogue changes touch.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, Final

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
from aislewise.streams.stages.sums import Sums, added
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
        changes: defaultdict[bytes, list[CountsChanged]] = defaultdict(list)
        listings: defaultdict[bytes, dict[str, Listing]] = defaultdict(dict)
        for record in records:
            if isinstance(record, Listed):
                client, _, item_id = record.key.split(b"\x1f")
                own = listings[client]
                own[item_id.decode()] = latest(own.get(item_id.decode()), record.listing)
            elif isinstance(record, CountsChanged):
                changes[record.key].append(record)
        effects = Effects()
        for client in {**changes, **listings}:
            windows = _by_window(changes[client])
            viewers = windows.pop(None, ({}, {}))
            self._surveys.note_buyers(client, windows, effects)
            buyers = (
                added(men for men, _ in windows.values()),
                added(w for _, w in windows.values()),
            )
            shop = self._context.shop(client.decode())
            self._update(shop, (*buyers, *viewers), listings[client], effects)
        self._surveys.note(records, effects)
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
            own = {item_id: None for of, item_id in some if of is shop}
            self._update(shop, [{}] * 4, own, effects)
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
        changes: Sequence[Sums],
        listings: Mapping[str, Listing | None],
        effects: Effects,
    ) -> None:
        """`changes` are to the male and female buyers, and the male and female viewers."""
        marks = self._sweep.note(shop, effects)
        step = _Step(shop, marks, self._store, self._context.clock(), effects)
        due = marks.due
        # In key order, RocksDB reads and writes faster.
        item_ids = sorted({*listings}.union(*changes))
        prefix = shop.key_prefix[ITEM]
        keys = [prefix + item_id.encode() for item_id in item_ids]
        columns = [map(sums.get, item_ids, repeat(0)) if sums else repeat(0) for sums in changes]
        rows = zip(item_ids, keys, self._store.get_many(keys), *columns, strict=False)
        for item_id, key, stored, male_buyers, female_buyers, male_viewers, female_viewers in rows:
            if stored:
                state = decode_item(stored)
                state.male_buyers += male_buyers
                state.female_buyers += female_buyers
                state.male_viewers += male_viewers
                state.female_viewers += female_viewers
            else:
                state = ItemState(male_buyers, female_buyers, male_viewers, female_viewers)
            changed = female_viewers or male_viewers or female_buyers or male_buyers
            step.tag(item_id, key, state, changed, listings.get(item_id) if listings else None)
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


def _basis(shop: Shop, marks: Marks) -> int:
    return digest(shop.balance, shop.settings_digest, shop.keywords.digest, shop.model_digest)


def _by_window(records: list[CountsChanged]) -> dict[Any, tuple[Sums, Sums]]:
    """The men's and the women's sums."""
    own: defaultdict[int | None, list[CountsChanged]] = defaultdict(list)
    for record in records:
        own[record.window].append(record)
    return {
        window: (added(each.men for each in some), added(each.women for each in some))
        for window, some in own.items()
    }

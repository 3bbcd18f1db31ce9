"""The item stage: counts and catalogue in, item tags out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from aislewise.models.digest import digest
from aislewise.models.item_tag import item_tag
from aislewise.schemas.keys import ITEM, make_key, partition_of, split_key
from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.records import CountsChanged, ItemRecord, Listed
from aislewise.schemas.state import ItemState, Listing, Marks, latest
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store, entries_of
from aislewise.streams.stages.drift.surveys import Surveys
from aislewise.streams.stages.sums import Sums, added
from aislewise.streams.stages.sweep import Sweep
from aislewise.streams.stages.tagging import Tagging, decode_item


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
            buyers = [added(sums[gender] for sums in windows.values()) for gender in (0, 1)]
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
        tagging = Tagging(shop, marks, self._store, self._context.clock(), effects)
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
            tagging.tag(item_id, key, state, changed, listings.get(item_id) if listings else None)
        if marks.due != due:
            self._sweep.save(shop.client_id, effects)
        tagging.finish()

    def _check(
        self, shop: Shop, marks: Marks, entries: list[tuple[bytes, bytes]], effects: Effects
    ) -> None:
        tagging = Tagging(shop, marks, self._store, self._context.clock(), effects)
        skip = len(shop.key_prefix[ITEM])
        for key, value in entries:
            item_id = key[skip:].decode()
            if "\x1f" not in item_id:
                tagging.tag(item_id, key, decode_item(value), False, None)
        tagging.finish()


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

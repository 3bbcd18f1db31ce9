"""An item partition's answers to the client stage's questions about windows."""

import time
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from itertools import chain, count, islice, repeat
from typing import Final

import numpy as np
from msgspec import msgpack

from aislewise.models.stocktake import Sheet, Standing, Stocktake, sheet_of
from aislewise.schemas.keys import ITEM, partition_of
from aislewise.schemas.records import (
    ItemRecord,
    SurveyAsked,
    Surveyed,
    WindowsDropped,
)
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store
from aislewise.streams.stages.drift.journal import Journal, entries_under
from aislewise.streams.stages.sums import Sums

_ASKED: Final = b"\x04"
SLICE_SECONDS: Final = 0.02
# How many of a client's items are compared with their past: those with the most buyers.
_COMPARED: Final = 2_400
_ID_BYTES: Final = 600_000
# A window's pages are added up once they hold twice the rows needed, or this many pages too many.
_SPARE_PAGES: Final = 16

_decode_ask: Final = msgpack.Decoder(SurveyAsked).decode
_decode_standing: Final = msgpack.Decoder(Standing).decode


class Surveys:
    """A question is stored until its last answer is out. After a restart it is answered anew."""

    def __init__(self, context: Context, store: Store, partition: int) -> None:
        self._context, self._store, self._partition = context, store, partition
        self._journal = Journal(store)
        self._under_way = {
            key[1:]: self._survey(_decode_ask(value)) for key, value in entries_under(store, _ASKED)
        }
        self._cost: defaultdict[bytes, float] = defaultdict(float)
        self._effects = Effects()

    def note_buyers(
        self, client: bytes, windows: Mapping[int, tuple[Sums, Sums]], effects: Effects
    ) -> None:
        for window, (men, women) in windows.items():
            self._journal.add(client, window, men, women, effects)

    def note(self, records: Sequence[ItemRecord], effects: Effects) -> None:
        for record in records:
            if type(record) is SurveyAsked:
                effects.changes[_ASKED + record.key] = msgpack.encode(record)
                self._under_way[record.key] = self._survey(record)
            elif type(record) is WindowsDropped:
                for window in record.windows:
                    self._journal.drop(record.key, window, effects)

    def is_due(self) -> bool:
        return bool(self._under_way)

    def step(self) -> Effects:
        """One slice of the oldest survey."""
        client, survey = next(iter(self._under_way.items()))
        self._effects = effects = Effects()
        began = time.thread_time()
        parts, is_done = [], True
        for part in survey:
            parts += [part] if part else []
            # The last answer and the end of the question must be in one commit.
            if not part and time.thread_time() - began > SLICE_SECONDS:
                is_done = False
                break
        self._cost[client] += time.thread_time() - began
        for part in parts:
            part.cost = self._cost[client]
            effects.routed["clients", partition_of(client, self._context.partitions)].append(part)
        if is_done:
            effects.changes[_ASKED + client] = None
            del self._under_way[client], self._cost[client]
        return effects

    def _survey(self, ask: SurveyAsked) -> Generator[Surveyed | None, None, None]:
        """It yields None wherever it can pause."""
        shop = self._context.shop(ask.key.decode())
        products = yield from self._read_products(shop)
        standings = list(products.values())
        # An item that was bought and is gone again takes the next number.
        numbers = defaultdict(count(len(products)).__next__, zip(products, count()))
        sheets: list[Sheet] = []
        for window in ask.windows:
            sheets.append((yield from self._read_sheet(ask.key, window, numbers)))
        item_ids, wanted = list(numbers), set(ask.wanted)
        stock = Stocktake(standings, len(item_ids), sheets, shop.rule)
        most = max(100, _COMPARED // self._context.partitions)
        for position, window in enumerate(ask.windows):
            if window in wanted:
                yield None
                flips = stock.go_to(position)
                chosen, buyers = stock.best_known(most)
                ids = _that_fit([item_ids[number] for number in chosen])
                counts = buyers[: len(ids)].astype(np.dtype("<i4")).tobytes()
                tags = stock.histogram(), len(standings), stock.decided(), flips
                yield Surveyed(ask.key, window, self._partition, *tags, ids, counts, 0.0)

    def _read_sheet(
        self, client: bytes, window: int, numbers: defaultdict[str, int]
    ) -> Generator[None, None, Sheet]:
        keys: list[bytes] = []
        items: list[int] = []
        men: list[int] = []
        women: list[int] = []
        for key, page in self._journal.pages(client, window):
            keys.append(key)
            items += map(numbers.__getitem__, chain(page.men, page.women))
            men += chain(page.men.values(), repeat(0, len(page.women)))
            women += chain(repeat(0, len(page.men)), page.women.values())
            yield None
        sheet = sheet_of(items, men, women)
        needed = np.count_nonzero(sheet.buyers)
        if len(items) > 2 * needed or len(keys) > _SPARE_PAGES + needed // 100:
            item_ids = list(numbers)
            own = [item_ids[number] for number in sheet.items.tolist()]
            sums = [
                {item_id: change for item_id, change in zip(own, changes, strict=True) if change}
                for changes in sheet.buyers.T.tolist()
            ]
            self._effects.changes.update(dict.fromkeys(keys))
            self._journal.add(client, window, sums[0], sums[1], self._effects)
        return sheet

    def _read_products(self, shop: Shop) -> Generator[None, None, dict[str, Standing]]:
        prefix, products = shop.key_prefix[ITEM], {}
        entries, skip = entries_under(self._store, prefix), len(prefix)
        while some := list(islice(entries, 2_000)):
            variants = shop.shelf.products
            for key, value in some:
                item_id = key[skip:].decode()
                if "\x1f" not in item_id and item_id not in variants:
                    products[item_id] = _decode_standing(value)
            yield None
        return products


def _that_fit(item_ids: list[str]) -> list[str]:
    while len("".join(item_ids).encode()) > _ID_BYTES:
        item_ids = item_ids[: len(item_ids) // 2]
    return item_ids

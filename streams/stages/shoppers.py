"""The shopper stage: it owns every fact about a person, and only sums leave it."""

import secrets
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any, Final
from zlib import crc32

from aislewise.models.digest import digest
from aislewise.schemas.keys import ANONYMOUS, split_key
from aislewise.schemas.outputs import UserTag
from aislewise.schemas.records import Erased, ShopperRecord
from aislewise.schemas.state import Marks
from aislewise.schemas.times import DAY
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store, entries_of
from aislewise.streams.stages.shopper import (
    Shopper,
    decode_shopper,
    has_refused,
    preference_of,
    user_tag,
)
from aislewise.streams.stages.sweep import Sweep
from aislewise.streams.stages.visits import Visits

# The secret of the erasure hashes, made at a partition's first erasure. Each hash follows it.
_ERASED: Final = b"\x02"
# A day has come in event time once this many shoppers have reached it, so no one clock decides.
_WITNESSES: Final = 3


class Shoppers:
    def __init__(self, context: Context, store: Store, partition: int) -> None:
        self._context, self._store = context, store
        self._secret = store.get_many([_ERASED])[0]
        self._sweep = Sweep(context, store, self._basis, self._check)

    def process(self, records: Sequence[ShopperRecord]) -> Effects:
        own: defaultdict[bytes, list[Any]] = defaultdict(list)
        for record in records:
            own[record.key].append(record)
        erasing = {record.key for record in records if type(record) is Erased}
        effects = Effects()
        # In key order, RocksDB reads and writes faster, and each client's shoppers are together.
        keys, start = sorted(own), 0
        while start < len(keys):
            client = keys[start].partition(b"\x1f")[0]
            # A space is the byte after the separator.
            end = bisect_left(keys, client + b" ", start)
            self._visit(self._context.shop(client.decode()), keys[start:end], own, erasing, effects)
            start = end
        return effects

    def has_chores(self, hurry: bool = False) -> bool:
        return self._sweep.is_due(hurry)

    def do_chores(self) -> Effects:
        return self._sweep.step()

    def current(self) -> Iterator[UserTag]:
        for key, value in entries_of(self._store):
            client_id, kind, visitor_id, *suffix = split_key(key)
            if not suffix and (shopper := decode_shopper(value)).published:
                found = preference_of(shopper, self._context.shop(client_id))
                yield user_tag(client_id, kind, visitor_id, found)

    def _visit(
        self,
        shop: Shop,
        keys: list[bytes],
        records: dict[bytes, list[Any]],
        erasing: set[bytes],
        effects: Effects,
    ) -> None:
        is_new = shop.client_id not in self._sweep.marks
        marks = self._sweep.note(shop, effects)
        visits = Visits(self._context, shop, self._store, effects)
        tomorrow = (_event_day(marks) + 1) * DAY
        stored = self._store.get_many(keys)
        gone = self._already_erased(keys, stored) if self._secret else set()
        for key, value in zip(keys, stored, strict=True):
            _, kind, visitor_id = key.decode().split("\x1f")
            shopper = decode_shopper(value) if value else Shopper()
            if key in gone or key in erasing:
                if value:
                    visits.remove(key, kind, shopper, erased=True)
                if key not in gone:
                    effects.changes[self._hash(key, effects)] = b"\x01"
                visits.turn_away(records[key])
                continue
            if kind == ANONYMOUS and not marks.anonymous:
                marks.anonymous = True
                self._sweep.save(shop.client_id, effects)
            visits.visit(key, kind, visitor_id, shopper, value, records[key])
            if shopper.last_seen >= tomorrow and self._witness(marks, key, shopper.last_seen):
                tomorrow = (_event_day(marks) + 1) * DAY
                self._sweep.save(shop.client_id, effects)
        visits.finish(is_new)

    def _basis(self, shop: Shop, marks: Marks) -> int:
        days = (self._context.clock() // DAY, _event_day(marks)) if marks.anonymous else ()
        return digest(shop.shelf_digest, shop.settings_digest, shop.model_digest, days)

    def _check(
        self, shop: Shop, marks: Marks, entries: list[tuple[bytes, bytes]], effects: Effects
    ) -> None:
        visits = Visits(self._context, shop, self._store, effects)
        idle_days = shop.settings.anonymous_idle_days
        seen_before = (_event_day(marks) - idle_days) * DAY
        touched_before = visits.minute - idle_days * 24 * 60
        for key, value in entries:
            if len(parts := key.decode().split("\x1f")) > 3:
                continue
            _, kind, visitor_id = parts
            shopper = decode_shopper(value)
            is_idle = 0 < shopper.last_seen < seen_before or shopper.touched < touched_before
            if is_idle and kind == ANONYMOUS and not has_refused(shopper):
                visits.remove(key, kind, shopper, erased=False)
            else:
                visits.check(key, kind, visitor_id, shopper, value)
        visits.finish(is_new_client=False)

    def _witness(self, marks: Marks, key: bytes, ts: int) -> bool:
        """Note that a shopper has reached a later day, and say whether that was news.

        The hash is short, so that it tells nobody who they were.
        """
        witness = ts // DAY, crc32(key) % 251
        if ts > self._context.clock() + DAY or witness in marks.latest:
            return False
        others = [seen for seen in marks.latest if seen[1] != witness[1]]
        marks.latest = sorted([*others, witness])[-_WITNESSES:]
        return True

    def _already_erased(self, keys: list[bytes], stored: list[bytes | None]) -> set[bytes]:
        unknown = [key for key, value in zip(keys, stored, strict=True) if value is None]
        effects = Effects()
        marks = self._store.get_many([self._hash(key, effects) for key in unknown])
        return {key for key, mark in zip(unknown, marks, strict=True) if mark}

    def _hash(self, key: bytes, effects: Effects) -> bytes:
        if self._secret is None:
            self._secret = effects.changes[_ERASED] = secrets.token_bytes(32)
        return _ERASED + blake2b(key, key=self._secret, digest_size=16).digest()


def _event_day(marks: Marks) -> int:
    return marks.latest[0][0] if len(marks.latest) == _WITNESSES else 0

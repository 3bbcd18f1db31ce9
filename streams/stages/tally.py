"""One client's changes to the counts, summed over a batch so that no user id goes further."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Final
from zlib import crc32

from aislewise.schemas.keys import ITEM, partition_of
from aislewise.schemas.records import CountsChanged, UsersChanged
from aislewise.schemas.tags import FEMALE, MALE
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects
from aislewise.streams.stages.drift.activity import Activities

# With ids of the greatest length, this many rows still fit one Kafka message.
_ROWS: Final = 800
_no_change: Final = [0, 0, 0, 0].copy


class Tally:
    """`gender` is "male" or "female", and `sign` is 1 for a gain and -1 for a loss."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self.activity = Activities(shop.window_millis)
        self._window_micros = shop.window_millis * 1000
        self._users = [0, 0]
        # By gender, the product of each first view. They are added up at the end, all together.
        self.new_viewers: dict[str, list[str]] = {MALE: [], FEMALE: []}
        self._viewers: defaultdict[str, list[int]] = defaultdict(_no_change)
        self._buyers: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(
            lambda: defaultdict(_no_change)
        )

    def user(self, gender: str, sign: int) -> None:
        self._users[gender != MALE] += sign

    def buyer(self, gender: str, product: str, micros: int, sign: int) -> None:
        self._buyers[micros // self._window_micros][product][gender != MALE] += sign

    def shopper(
        self, gender: str, viewed: Iterable[str], kept: Mapping[str, int], sign: int
    ) -> None:
        column, viewers = 2 if gender == MALE else 3, self._viewers
        for product in viewed:
            viewers[product][column] += sign
        for product, micros in kept.items():
            self.buyer(gender, product, micros, sign)

    def send(self, partitions: int, effects: Effects, is_new_client: bool) -> None:
        for gender, products in self.new_viewers.items():
            self.shopper(gender, products, {}, 1)
        client = self._shop.client_id.encode()
        if any(self._users) or is_new_client:
            record = UsersChanged(client, *self._users)
            effects.routed["clients", partition_of(client, partitions)].append(record)
        millis = self._shop.window_millis
        buyers = {number * millis: changes for number, changes in sorted(self._buyers.items())}
        if windows := self.activity.records(client, buyers):
            effects.routed["clients", partition_of(client, partitions)] += windows
        # The key's hash goes on from that of its prefix.
        prefix = crc32(self._shop.key_prefix[ITEM])
        for window, changes in (*buyers.items(), (None, self._viewers)):
            rows: defaultdict[int, list[tuple[str, Sequence[int]]]] = defaultdict(list)
            for row in changes.items():
                if any(row[1]):
                    rows[crc32(row[0].encode(), prefix) % partitions].append(row)
            for partition, own in rows.items():
                effects.routed["items", partition] += (
                    CountsChanged(client, window, own[at : at + _ROWS])
                    for at in range(0, len(own), _ROWS)
                )

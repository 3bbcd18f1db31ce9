"""One client's changes to the counts, summed over a batch so that no user id goes further."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import zip_longest
from zlib import crc32

from aislewise.models import ledger
from aislewise.schemas.keys import ITEM, partition_of
from aislewise.schemas.records import Bought, CountsChanged, UsersChanged
from aislewise.schemas.tags import FEMALE, MALE
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects
from aislewise.streams.stages.drift.activity import Activities
from aislewise.streams.stages.sums import Sums, pieces


class Tally:
    """`gender` is "male" or "female", and `sign` is 1 for a gain and -1 for a loss."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._millis = shop, shop.window_millis
        self.activity = Activities(shop.window_millis)
        self._users = [0, 0]
        # A product for each buyer or viewer, by window (None for viewers), gender and sign.
        # They are added up at the end, all together.
        self._changes: defaultdict[tuple[int | None, str, int], list[str]] = defaultdict(list)
        # By gender, where the products of first views go. Those of no gender count nowhere.
        self.new_viewers = {gender: self._changes[None, gender, 1] for gender in (MALE, FEMALE, "")}

    def user(self, gender: str, sign: int) -> None:
        self._users[gender != MALE] += sign

    def new_buyers(
        self, gender: str, products: Collection[str], facts: str, runs: Sequence[Bought]
    ) -> None:
        """`facts` are the lines of `runs`, among which the products were first bought."""
        window = runs[0].ts - runs[0].ts % self._millis
        for run in runs:
            if run.ts < window or run.end >= window + self._millis:
                times = ledger.kept(facts)
                self.shopper(gender, (), {product: times[product] for product in products}, 1)
                return
        self._changes[window, gender, 1] += products

    def shopper(
        self, gender: str, viewed: Iterable[str], kept: Mapping[str, int], sign: int
    ) -> None:
        changes, millis = self._changes, self._millis
        changes[None, gender, sign] += viewed
        for product, micros in kept.items():
            changes[micros // (1000 * millis) * millis, gender, sign].append(product)

    def send(self, partitions: int, effects: Effects, is_new_client: bool) -> None:
        client = self._shop.client_id.encode()
        to_clients: list[object] = []
        if any(self._users) or is_new_client:
            to_clients.append(UsersChanged(client, *self._users))
        windows = sorted({window for window, _, _ in self._changes if window is not None})
        for window in (*windows, None):
            men, women = self._sums(window, MALE), self._sums(window, FEMALE)
            if window is not None:
                self.activity.bought(window, men.values(), women.values())
            divided = zip(
                self._divided(men, partitions), self._divided(women, partitions), strict=True
            )
            for partition, (own_men, own_women) in enumerate(divided):
                for some in zip_longest(pieces(own_men), pieces(own_women), fillvalue=Sums()):
                    effects.routed["items", partition].append(CountsChanged(client, window, *some))
        if to_clients := to_clients + self.activity.records(client):
            effects.routed["clients", partition_of(client, partitions)] += to_clients

    def _sums(self, window: int | None, gender: str) -> Sums:
        sums = Counter(self._changes.get((window, gender, 1)))
        if losses := self._changes.get((window, gender, -1)):
            sums.subtract(losses)
            return {product: change for product, change in sums.items() if change}
        return sums

    def _divided(self, sums: Sums, partitions: int) -> list[Sums]:
        parts: list[Sums] = [{} for _ in range(partitions)]
        # The key's hash goes on from that of its prefix.
        prefix = crc32(self._shop.key_prefix[ITEM])
        for product, change in sums.items():
            parts[crc32(product.encode(), prefix) % partitions][product] = change
        return parts

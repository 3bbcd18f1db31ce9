"""Inputs for the benchmarks, and the counts that they must end in."""

import csv
import gzip
import time
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

GENDERS = ("male", "female")
EVENTS_PER_USER = 20
PURCHASE_SHARE = 0.3


@dataclass(frozen=True)
class Workload:
    """Users and items are numbers. `female` has an entry per user and the others one per event."""

    female: np.ndarray
    user: np.ndarray
    item: np.ndarray
    viewed: np.ndarray
    client: str = "default"
    categories: bool = False

    def __len__(self):
        return len(self.user)

    def of(self, client):
        """The same events in another shop, which shares no state with this one."""
        return replace(self, client=client)

    def then(self, more):
        """These events, followed by more from the same users."""
        columns = ("user", "item", "viewed")
        joined = {name: np.append(getattr(self, name), getattr(more, name)) for name in columns}
        return replace(self, **joined)

    def write(self, path):
        with path.open("wb") as file:
            file.writelines(event + b"\n" for *_, event in chain(self.profiles(), self.events()))
        return path

    def profiles(self):
        """A topic, a key and a JSON event for each user."""
        client, now = self.client, time.time_ns() // 10**6
        for user, female in enumerate(self.female.tolist()):
            event = (
                f'{{"type":"user","client_id":"{client}","ts":{now},"user_id":"u{user}",'
                f'"gender":"{GENDERS[female]}"}}'
            )
            yield "users", f"{client}/u{user}".encode(), event.encode()

    def events(self):
        """Likewise for each view and purchase. They are 10 ms apart and end now."""
        client, start = self.client, time.time_ns() // 10**6 - 10 * len(self)
        rows = zip(self.user.data, self.item.data, self.viewed.data, strict=True)
        for number, (user, item, viewed) in enumerate(rows):
            shared = (
                f'"client_id":"{client}","ts":{start + 10 * number},"user_id":"u{user}",'
                f'"item_id":"i{item}"'
            )
            key = f"{client}/u{user}".encode()
            if viewed:
                path = (
                    f',"category":"a{item % 4}/b{item % 40}/c{item % 400}"'
                    if self.categories
                    else ""
                )
                yield "browse", key, f'{{"type":"view",{shared}{path}}}'.encode()
            else:
                event = f'{{"type":"purchase",{shared},"order_id":"o{number}"}}'
                yield "purchases", key, event.encode()

    def balance(self):
        return int((~self.female).sum()), int(self.female.sum())

    def counts(self):
        """Each item's male buyers, female buyers, male viewers and female viewers."""
        users = len(self.female)
        cell = self.item * 4 + self.viewed * 2 + self.female[self.user]
        distinct = np.unique(cell * users + self.user) // users
        table = np.bincount(distinct, minlength=4 * (self.item.max() + 1)).reshape(-1, 4)
        return {f"i{item}": tuple(row) for item, row in enumerate(table.tolist()) if any(row)}


def _genders(users):
    return np.random.default_rng(users).random(users) < 0.6


def simulated(events, users, items, *, skew=0.0, seed=1):
    """Popularity falls as 1 / rank ** skew. A quarter of the items each lean to one gender."""
    random = np.random.default_rng(seed)
    female = _genders(users)
    user = random.integers(users, size=events)
    weights = np.arange(1, items + 1, dtype=float) ** -skew
    item = random.choice(items, size=events, p=weights / weights.sum())
    opposite = (item % 4 < 2) & (item % 2 != female[user])
    item ^= opposite & (random.random(events) < 0.8)
    return Workload(female, user, item, random.random(events) >= PURCHASE_SHARE)


def skewed(events):
    users, items = (max(4, events // each) for each in (EVENTS_PER_USER, 30))
    return simulated(events, users, items, skew=1.0)


def flat(events):
    users, items = (max(4, events // each) for each in (EVENTS_PER_USER, 3))
    return simulated(events, users, items)


def population(users, items):
    """The fewest purchases by which every user buys and every item is bought."""
    each = np.arange(max(users, items))
    return Workload(_genders(users), each % users, each % items, np.zeros(len(each), bool))


def real_purchases(folder, most, share):
    """Whole histories, in their order, of as many users as make up a share of the purchases."""
    female, user, item = _read_purchases(folder)
    users = np.searchsorted(np.bincount(user).cumsum(), min(most, len(user)) * share) + 1
    kept = user < users
    return Workload(female[:users], user[kept], item[kept], np.zeros(kept.sum(), bool))


@cache
def _read_purchases(folder):
    """The purchases of those who declared male or female, since no others are counted."""
    with (folder / "users.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["gender"].lower() in GENDERS]
    users, items = {row["user_id"]: number for number, row in enumerate(rows)}, {}
    with gzip.open(folder / "purchases.csv.gz", "rt", encoding="utf-8", newline="") as file:
        pairs = [
            (users[row["user_id"]], items.setdefault(row["asin"], len(items)))
            for row in csv.DictReader(file)
            if row["user_id"] in users and row["asin"]
        ]
    return np.array([row["gender"].lower() == "female" for row in rows]), *np.array(pairs).T

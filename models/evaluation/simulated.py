"""Seeded, simulated shops with known truth, whose titles and catalogue say nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from aislewise.schemas.events import Event, Purchase, User
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag


class Simulated(NamedTuple):
    """Users and items are numbered. `baskets` lists the items that each user bought."""

    male: Sequence[bool]
    known: Sequence[bool]
    baskets: Sequence[Sequence[int]]
    truth: Sequence[Tag]

    def events(self) -> Iterator[Event]:
        for user, basket in enumerate(self.baskets):
            if self.known[user]:
                yield User(user_id=user, gender=MALE if self.male[user] else FEMALE, ts=1)
            for item in basket:
                yield Purchase(user_id=user, item_id=item, ts=2)


class Recipe(Struct, frozen=True):
    """A shop in which gender and taste both steer what people buy.

    Items and users each belong to one of `tastes`, and a user is `loyalty` times as likely to
    buy an item of their own taste. `crossing` is the share of a gendered item's buyers who, in
    a shop of equal numbers, have the other gender.
    """

    users: int = 6_000
    share_male: float = 0.4
    share_known: float = 0.1
    items: int = 1_000
    share_gendered: float = 0.6
    purchases_per_user: float = 10.0
    crossing: float = 0.08
    tastes: int = 4
    loyalty: float = 5.0

    def simulate(self, seed: int) -> Simulated:
        random = np.random.default_rng(seed)
        male = random.random(self.users) < self.share_male
        taste = random.integers(self.tastes, size=self.users)
        half = self.share_gendered / 2
        kind = random.choice(3, self.items, p=[half, half, 1 - 2 * half])
        for_men = np.array([1 - self.crossing, self.crossing, 0.5])[kind]
        popularity = random.lognormal(0, 0.8, self.items)
        item_taste = random.integers(self.tastes, size=self.items)
        counts = random.geometric(1 / self.purchases_per_user, self.users)
        baskets: list[list[int]] = [[] for _ in range(self.users)]
        for is_male, own in np.ndindex(2, self.tastes):
            appeal = popularity * (for_men if is_male else 1 - for_men)
            appeal *= np.where(item_taste == own, self.loyalty, 1)
            users = np.flatnonzero((male == is_male) & (taste == own))
            picks = random.choice(self.items, counts[users].sum(), p=appeal / appeal.sum())
            for user, basket in zip(users, np.split(picks, counts[users].cumsum()), strict=False):
                baskets[user] = np.unique(basket).tolist()
        known = random.random(self.users) < self.share_known
        tags: tuple[Tag, ...] = (MALE, FEMALE, NEUTRAL)
        return Simulated(male.tolist(), known.tolist(), baskets, [tags[at] for at in kind])


def indifferent_shop(
    women_per_man: int, buyers: int, items: int, users: int, seed: int
) -> Simulated:
    """Everyone's gender is known, and each item's buyers are drawn with no regard to it."""
    random = np.random.default_rng([seed, women_per_man, buyers])
    men = round(users / (women_per_man + 1))
    baskets: list[list[int]] = [[] for _ in range(users)]
    for item in range(items):
        for user in random.choice(users, buyers, replace=False).tolist():
            baskets[user].append(item)
    male = [user < men for user in range(users)]
    return Simulated(male, [True] * users, baskets, [NEUTRAL] * items)

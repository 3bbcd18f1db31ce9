"""A seeded, simulated clothes shop whose truth is known."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, count
from typing import Final

from aislewise.schemas.events import Event, Item, Purchase, Recommendation, Refund, User, View
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag
from aislewise.schemas.times import DAY

WOMENS_TEE: Final = "tee-1"
MENS_TEE: Final = "tee-2"
# 2026-01-01.
START: Final = 1_767_225_600_000

_COLOURS: Final = ("Black", "Navy", "Olive", "Grey", "Sand", "Rust", "Ivory", "Teal")
_FABRICS: Final = ("Cotton", "Linen", "Wool", "Denim", "Fleece", "Corduroy")
_CLOTHES: Final = ("Jacket", "Sweater", "Trousers", "Shirt", "Coat", "Sneakers")
_GOODS: Final = ("Mug", "Umbrella", "Notebook", "Water Bottle", "Blanket", "Phone Case")
_NAMES: Final[dict[Tag, tuple[str, ...]]] = {
    MALE: ("James", "David", "Carlos", "Thomas", "Ahmed", "Peter"),
    FEMALE: ("Maria", "Emma", "Sarah", "Olivia", "Fatima", "Laura"),
}
_OTHER: Final[dict[Tag, Tag]] = {MALE: FEMALE, FEMALE: MALE}


@dataclass(frozen=True)
class Recipe:
    seed: int = 1
    client_id: str = "default"
    users: int = 3_000
    items: int = 120
    visits_a_day: int = 1_500
    share_female: float = 0.55
    share_gendered: float = 0.6
    # Visits spent shopping for someone of the other gender. Half say so with `gift`.
    share_for_others: float = 0.08
    share_anonymous: float = 0.2
    # The share of a recommender's list that ignores the visitor's gender.
    recommender_noise: float = 0.2


@dataclass
class Product:
    """`audience` is the truth. Only some titles and catalogue fields give it away."""

    item_id: str
    title: str
    category: str
    audience: Tag
    listed_as: str | None = None


class SimulatedShop:
    def __init__(self, recipe: Recipe | None = None) -> None:
        self.recipe = recipe = recipe or Recipe()
        self._random = rng = random.Random(recipe.seed)
        self.genders: dict[str, Tag] = {
            f"user-{number}": FEMALE if rng.random() < recipe.share_female else MALE
            for number in range(recipe.users)
        }
        tees = [
            Product(WOMENS_TEE, "White V-Neck Tee", "Clothing/Tees", FEMALE),
            Product(MENS_TEE, "White V-Neck Tee", "Clothing/Tees", MALE),
        ]
        others = [self._product(number) for number in range(len(tees), recipe.items)]
        self.products = {product.item_id: product for product in (*tees, *others)}
        self._users = list(self.genders)
        self._numbers = count(1)
        self._stock()

    def opening(self, ts: int = START) -> Iterator[Event]:
        """The catalogue and the profiles. Some users give a gender, some a name, some neither."""
        client = self.recipe.client_id
        for product in self.products.values():
            yield Item(
                client_id=client,
                ts=ts,
                item_id=product.item_id,
                title=product.title,
                category=product.category,
                gender=product.listed_as,
            )
        for user_id, gender in self.genders.items():
            told = self._random.random()
            name = self._random.choice(_NAMES[gender]) if told < 0.85 else None
            declared = gender if told < 0.5 else None
            yield User(client_id=client, ts=ts, user_id=user_id, gender=declared, first_name=name)

    def day(self, start: int) -> Iterator[Event]:
        """The visits of the 24 hours from `start`, each visit's events together."""
        visits = self.recipe.visits_a_day
        for number in range(visits):
            yield from self._visit(start + number * (DAY - 600_000) // visits)

    def history(self, days: int) -> Iterator[Event]:
        yield from self.opening()
        for day in range(days):
            yield from self.day(START + day * DAY)

    def change_sides(self, share: float) -> list[str]:
        """From now on the other gender buys some of the gendered items. Returns which."""
        gendered = [p for p in list(self.products.values())[2:] if p.audience != NEUTRAL]
        moved = self._random.sample(gendered, min(len(gendered), round(share * len(self.products))))
        for product in moved:
            product.audience = _OTHER[product.audience]
        self._stock()
        return [product.item_id for product in moved]

    def _product(self, number: int) -> Product:
        rng, item_id = self._random, f"item-{number}"
        if rng.random() >= self.recipe.share_gendered:
            kind = rng.choice(_GOODS)
            return Product(item_id, f"{rng.choice(_COLOURS)} {kind}", f"Home/{kind}", NEUTRAL)
        audience: Tag = FEMALE if rng.random() < 0.5 else MALE
        kind, told = rng.choice(_CLOTHES), rng.random()
        title = f"{rng.choice(_COLOURS)} {rng.choice(_FABRICS)} {kind}"
        if told < 0.25:
            title = ("Men's " if audience == MALE else "Women's ") + title
        listed_as = audience if told > 0.9 else None
        return Product(item_id, title, f"Clothing/{kind}", audience, listed_as)

    def _stock(self) -> None:
        """What each audience chooses from, the earlier products being the more popular."""
        self._aisles: dict[Tag, tuple[list[str], list[float]]] = {}
        for audience in (MALE, FEMALE, NEUTRAL):
            ranked = [
                (product.item_id, (rank + 10) ** -0.8)
                for rank, product in enumerate(self.products.values())
                if audience == NEUTRAL or product.audience != _OTHER[audience]
            ]
            weights = list(accumulate(weight for _, weight in ranked))
            self._aisles[audience] = [item_id for item_id, _ in ranked], weights

    def _pick(self, audience: Tag, how_many: int) -> list[str]:
        item_ids, weights = self._aisles[audience]
        return self._random.choices(item_ids, cum_weights=weights, k=how_many)

    def _visit(self, ts: int) -> Iterator[Event]:
        rng, recipe, client = self._random, self.recipe, self.recipe.client_id
        person, number = rng.choice(self._users), next(self._numbers)
        for_others = rng.random() < recipe.share_for_others
        audience = _OTHER[self.genders[person]] if for_others else self.genders[person]
        anonymous = rng.random() < recipe.share_anonymous
        user, device = (None, f"device-{number}") if anonymous else (person, None)
        viewed = self._pick(audience, rng.randint(2, 8))
        for item_id in viewed:
            ts += rng.randint(5_000, 40_000)
            yield View(client_id=client, ts=ts, user_id=user, anonymous_id=device, item_id=item_id)
        if rng.random() < 0.3:
            noise = sum(rng.random() < recipe.recommender_noise for _ in range(10))
            ranked = self._pick(audience, 10 - noise) + self._pick(NEUTRAL, noise)
            rng.shuffle(ranked)
            yield Recommendation(
                client_id=client,
                ts=ts,
                request_id=f"request-{number}",
                user_id=user,
                anonymous_id=device,
                items=[*dict.fromkeys(ranked)],
            )
        if rng.random() < 0.5:
            order, gift = f"order-{number}", (for_others and rng.random() < 0.5) or None
            for item_id in dict.fromkeys(viewed[-2:]):
                # An anonymous visitor logs in to pay.
                yield Purchase(
                    client_id=client,
                    ts=ts + 60_000,
                    user_id=person,
                    anonymous_id=device,
                    item_id=item_id,
                    order_id=order,
                    gift=gift,
                )
            if rng.random() < 0.05:
                yield Refund(client_id=client, ts=ts + 120_000, user_id=person, order_id=order)

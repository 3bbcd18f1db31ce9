"""What training reads: one client's shoppers and products, as the pipeline counted them."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from msgspec import Struct

from aislewise.models.sessions.visitors import Session, Visitor
from aislewise.models.training.arrays import (
    Flags,
    Ints,
    incidence,
)
from aislewise.schemas.tags import NEUTRAL, Tag


class Product(Struct, frozen=True, gc=False):
    """The tags are those with no model.

    `stated` is from an override, the catalogue or words that name the audience, `counted` from
    buyers or viewers, and `suggested` from words such as "dress".
    """

    title: str = ""
    description: str = ""
    category: str = ""
    children: bool = False
    stated: Tag | None = None
    counted: Tag | None = None
    suggested: Tag | None = None

    @property
    def worded(self) -> Tag:
        """Its tag as far as that owes nothing to any shopper's gender."""
        return NEUTRAL if self.children else self.stated or self.suggested or NEUTRAL


UNLISTED: Final = Product()


class Customer(Struct, gc=False):
    """A user who may be learned from. `male` is None when their gender isn't known."""

    male: bool | None
    # Distinct products, bought and kept, gifts aside.
    bought: Sequence[str] = ()
    sessions: Sequence[Session] = ()
    # For evaluation. No model keeps it.
    user_id: str = ""


class History(Struct):
    customers: list[Customer] = []
    products: dict[str, Product] = {}

    def visitors(self) -> list[Visitor]:
        return [
            Visitor(customer.male, customer.sessions)
            for customer in self.customers
            if customer.male is not None and customer.sessions
        ]


class Baskets:
    """Who bought what, as a matrix with a row for each customer and a column for each product."""

    def __init__(self, customers: Sequence[Customer]) -> None:
        self.matrix, self.item_ids = incidence(customer.bought for customer in customers)
        self.known: Flags = np.array([c.male is not None for c in customers], bool)
        self.male: Flags = np.array([bool(c.male) for c in customers], bool)

    def rarer_gender(self) -> int:
        return int(min(self.male.sum(), (self.known & ~self.male).sum()))

    def folds(self, count: int) -> Ints:
        """A fold for each known customer, with the genders spread evenly, and -1 for the rest."""
        folds = np.full(len(self.known), -1, np.intp)
        shuffle = np.random.default_rng(0).permutation
        for gender in (self.male, self.known & ~self.male):
            folds[gender] = shuffle(int(gender.sum())) % count
        return folds

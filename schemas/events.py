"""The input events, as producers write them."""

from typing import Annotated, Final

from msgspec import UNSET, Meta, Struct, UnsetType

from aislewise.schemas import limits
from aislewise.schemas.tags import FilterMode

# The decoder reads a longer number as its digits.
_Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_LENGTH)] | _Number
# Trackers write an empty string for an id that they don't have.
OptionalId = Annotated[str, Meta(max_length=limits.ID_LENGTH)] | _Number | None
Ids = Annotated[list[Id], Meta(max_length=limits.LIST_LENGTH)]
Time = int | float | str
Text = Annotated[str, Meta(max_length=limits.TEXT_LENGTH)]
Category = Text | int | Annotated[list[Text | int | None], Meta(max_length=limits.LIST_LENGTH)]
Quantity = Annotated[float, Meta(ge=0, le=limits.QUANTITY)]


class Base(Struct, kw_only=True, tag_field="type", omit_defaults=True, gc=False):
    client_id: OptionalId = None
    ts: Time | None = None


class View(Base, kw_only=True, tag="view"):
    """A visitor looked at an item."""

    item_id: Id
    user_id: OptionalId = None
    anonymous_id: OptionalId = None
    session_id: OptionalId = None
    category: Category | None = None


class Purchase(Base, kw_only=True, tag="purchase"):
    """One line of an order."""

    item_id: Id
    user_id: OptionalId = None
    anonymous_id: OptionalId = None
    order_id: OptionalId = None
    quantity: Quantity | None = None
    gift: bool | None = None


class Refund(Base, kw_only=True, tag="refund"):
    """An order, a line of one, or an item was given back."""

    user_id: Id
    order_id: OptionalId = None
    item_id: OptionalId = None
    quantity: Quantity | None = None


class User(Base, kw_only=True, tag="user"):
    """A profile. A field that is left out stays as it was, and null clears it."""

    user_id: Id
    gender: Text | UnsetType | None = UNSET
    first_name: Text | UnsetType | None = UNSET
    birth_year: Annotated[int, Meta(ge=0, le=9999)] | UnsetType | None = UNSET
    shops_for: Text | UnsetType | None = UNSET
    consent: bool | None = None
    anonymous_id: OptionalId = None


class Erase(Base, kw_only=True, tag="erase"):
    """Forget a user for good."""

    user_id: Id


class Item(Base, kw_only=True, tag="item"):
    """A catalogue entry. A field that is left out stays as it was, and null clears it.

    A product lists its `variant_ids`, or a variant names its `product_id`.
    """

    item_id: Id
    title: Text | UnsetType | None = UNSET
    description: str | UnsetType | None = UNSET
    category: Category | UnsetType | None = UNSET
    gender: Text | UnsetType | None = UNSET
    age_group: Text | UnsetType | None = UNSET
    variant_ids: Ids | UnsetType | None = UNSET
    product_id: OptionalId | UnsetType = UNSET


class Override(Base, kw_only=True, tag="override"):
    """A merchandiser's own tag for an item. A null tag lifts it."""

    item_id: Id
    tag: Text | None
    author: Text | None = None
    reason: Text | None = None
    expires: Time | None = None


class Recommendation(Base, kw_only=True, tag="recommendation"):
    """A recommender's ranked list, to be filtered for one visitor."""

    request_id: Id
    items: Ids
    user_id: OptionalId = None
    anonymous_id: OptionalId = None
    limit: Annotated[int, Meta(ge=0, le=limits.QUANTITY)] | None = None
    context_item_id: OptionalId = None
    mode: FilterMode | None = None


Event = View | Purchase | Refund | User | Erase | Item | Override | Recommendation

# Each input topic's types. The first is assumed when an event names none.
INPUT_TOPICS: Final[dict[str, tuple[type[Event], ...]]] = {
    "browse": (View,),
    "purchases": (Purchase, Refund),
    "users": (User, Erase),
    "catalog": (Item, Override),
    "recommendations": (Recommendation,),
}

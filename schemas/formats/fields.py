"""Events from named fields, wherever those were found: in columns, paths or traits."""

from collections.abc import Callable
from typing import Any, Final

from msgspec import UNSET

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import (
    Erase,
    Item,
    Override,
    Purchase,
    Recommendation,
    Refund,
    User,
    View,
)
from aislewise.schemas.formats.cells import MISSING, audience_tags
from aislewise.schemas.formats.commerce import IN_PASSING, Finding, first_id, passing_title
from aislewise.schemas.formats.table import plain

Fields = dict[str, Any]
_GIVEN_BACK: Final = frozenset(("refunded", "returned", "cancelled", "canceled", "voided"))
_REQUIRED: Final = {
    "view": ("item_id",),
    "purchase": ("item_id",),
    "refund": ("user_id",),
    "user": ("user_id",),
    "erase": ("user_id",),
    "item": (),
    "override": ("item_id",),
    "recommendation": ("request_id", "items"),
}


def events_of(type: str, fields: Fields) -> list[Finding]:
    """The event of this type, and what the fields say in passing about its user and item."""
    if fields.get("sku") in MISSING and "product_id" in fields:
        del fields["sku"]
    if "item_id" not in fields:
        fields["item_id"] = first_id(fields.get("sku"), fields.get("product_id"))
    for field in _REQUIRED[type]:
        if fields.get(field) is None:
            raise Unreadable(f"The {type} has no {field}.")
    found = _BUILDERS[type](fields)
    if (client_id := fields.get("client_id")) is not None:
        for event in found:
            if not isinstance(event, str | Unreadable):
                event.client_id = client_id
    return found


def profile(fields: Fields, ts: Any) -> User:
    get = fields.get
    return User(
        ts=ts,
        user_id=fields["user_id"],
        gender=get("user_gender", get("gender", UNSET)),
        first_name=get("first_name", get("name") or UNSET),
        birth_year=get("birth_year") or UNSET,
        shops_for=get("shops_for", UNSET),
        consent=get("consent"),
        anonymous_id=get("anonymous_id"),
    )


def _view(fields: Fields) -> list[Finding]:
    get = fields.get
    view = View(
        ts=get("ts"),
        item_id=fields["item_id"],
        user_id=get("user_id"),
        anonymous_id=get("anonymous_id"),
        session_id=get("session_id"),
        category=get("category"),
    )
    if view.user_id is None and view.anonymous_id is None:
        view.anonymous_id = view.session_id
    return [view, *_in_passing(fields)]


def _purchase(fields: Fields) -> list[Finding]:
    get = fields.get
    quantity = get("quantity")
    if quantity is not None and quantity < 0:
        # A credit note has a number of its own, not that of the order.
        return _refund(fields | {"order_id": None})
    if "status" in fields and (status := plain(str(fields["status"]))) in _GIVEN_BACK:
        can_cancel = get("order_id") is not None and get("user_id") is not None
        return _refund(fields) if can_cancel else [f"{status} purchase"]
    purchase = Purchase(
        ts=get("ts"),
        item_id=fields["item_id"],
        user_id=get("user_id"),
        anonymous_id=get("anonymous_id"),
        order_id=get("order_id"),
        quantity=quantity,
        gift=get("gift"),
    )
    return [purchase, *_in_passing(fields)]


def _refund(fields: Fields) -> list[Finding]:
    get = fields.get
    quantity = get("quantity")
    refund = Refund(
        ts=get("ts"),
        user_id=get("user_id", ""),
        order_id=get("order_id"),
        item_id=get("item_id"),
        quantity=quantity and abs(quantity),
    )
    return [refund]


def _in_passing(fields: Fields) -> list[Finding]:
    if fields.get("gender"):
        raise Unreadable(
            "The gender may be the shopper's or the item's. Call its column user_gender or "
            "item_gender, or map it to one of these."
        )
    found: list[Finding] = []
    if fields.get("user_id") is not None and not _USER_FACTS.isdisjoint(fields):
        found.append(profile(fields | {"anonymous_id": None}, fields.get("ts")))
    item_id = fields["item_id"]
    is_variant = (
        fields.get("product_id", item_id) != item_id or fields.get("sku", item_id) != item_id
    )
    if is_variant or not _ITEM_FACTS.isdisjoint(fields):
        found += _item(fields | {"ts": IN_PASSING, "title": passing_title(fields.get("title"))})
    return found


def _item(fields: Fields) -> list[Finding]:
    """A variant's row describes its product, which is where its buyers are pooled."""
    get = fields.get
    ts, own_ids = get("ts"), (get("item_id"), get("sku"))
    if (product_id := first_id(get("product_id"), *own_ids)) is None:
        raise Unreadable("The item has no item_id.")
    category = get("category", UNSET)
    if "tags" in fields and (audiences := audience_tags(fields["tags"])):
        category = [*audiences, *levels_of(category or [])]
    product = Item(
        ts=ts,
        item_id=product_id,
        title=get("title", UNSET),
        description=get("description", UNSET),
        category=category,
        gender=get("item_gender", get("gender", UNSET)),
        age_group=get("age_group", UNSET),
        variant_ids=get("variant_ids", UNSET),
    )
    variants: list[Finding] = [
        Item(ts=ts, item_id=own_id, product_id=product_id)
        for own_id in dict.fromkeys(own_ids)
        if own_id is not None and str(own_id) != str(product_id)
    ]
    is_bare = variants and product == Item(ts=ts, item_id=product_id)
    return variants if is_bare else [product, *variants]


def levels_of(category: Any) -> list[Any]:
    if isinstance(category, str):
        return [level.strip() for level in category.replace("/", ">").split(">")]
    return category if isinstance(category, list) else [category]


def _override(fields: Fields) -> list[Finding]:
    get = fields.get
    override = Override(
        ts=get("ts"),
        item_id=fields["item_id"],
        tag=get("tag"),
        author=get("author"),
        reason=get("reason"),
        expires=get("expires"),
    )
    return [override]


def _recommendation(fields: Fields) -> list[Finding]:
    own = fields.keys() & set(Recommendation.__struct_fields__)
    return [Recommendation(**{field: fields[field] for field in own})]


_USER_FACTS: Final = frozenset(("user_gender", "first_name", "name", "shops_for", "consent"))
_ITEM_FACTS: Final = frozenset(("title", "description", "category", "item_gender", "age_group"))
_BUILDERS: Final[dict[str, Callable[[Fields], list[Finding]]]] = {
    "view": _view,
    "purchase": _purchase,
    "refund": _refund,
    "user": lambda fields: [profile(fields, fields.get("ts"))],
    "erase": lambda fields: [Erase(ts=fields.get("ts"), user_id=fields["user_id"])],
    "item": _item,
    "override": _override,
    "recommendation": _recommendation,
}
EVENT_TYPES: Final = frozenset(_BUILDERS)

"""Segment's calls and its e-commerce events, which RudderStack shares."""

from typing import Any, Final

import msgspec
from msgspec import Raw, Struct

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Erase
from aislewise.schemas.formats.commerce import (
    Action,
    Finding,
    Line,
    Visit,
    each,
    first_id,
    shop_events,
)
from aislewise.schemas.formats.dates import read_time
from aislewise.schemas.formats.fields import profile
from aislewise.schemas.formats.table import plain
from aislewise.schemas.formats.traits import profile_fields

_CALLS: Final = ("track", "identify", "alias", "page", "screen", "group", "delete")
# The second name of each is that of the specification's first version.
_ACTIONS: Final[dict[str, Action]] = {
    **dict.fromkeys(("productviewed", "viewedproduct"), "view"),
    **dict.fromkeys(("ordercompleted", "completedorder"), "purchase"),
    **dict.fromkeys(("orderrefunded", "refundedorder", "ordercancelled"), "refund"),
}


class _Product(Struct):
    product_id: Any = None
    productId: Any = None
    id: Any = None
    sku: Any = None
    name: Any = None
    category: Any = None
    quantity: Any = None


class _Properties(_Product):
    order_id: Any = None
    orderId: Any = None
    products: list[_Product] | None = None


class _Context(Struct):
    sessionId: Any = None
    traits: dict[str, Any] | None = None


class _Call(Struct):
    type: str | None = None
    event: str | None = None
    userId: Any = None
    anonymousId: Any = None
    previousId: Any = None
    timestamp: Any = None
    originalTimestamp: Any = None
    receivedAt: Any = None
    # Left unread until the event is known: those of other events may have any shape.
    properties: Raw = Raw(b"{}")
    traits: dict[str, Any] | None = None
    context: _Context | None = None
    batch: "list[_Call] | None" = None


_decode_call: Final = msgspec.json.Decoder(_Call).decode
_decode_properties: Final = msgspec.json.Decoder(_Properties).decode


def recognises(document: dict[str, Any]) -> bool:
    if isinstance(document.get("batch"), list):
        return True
    is_call = document.get("type") in _CALLS or ("event" in document and "properties" in document)
    return is_call and ("userId" in document or "anonymousId" in document)


def read(record: bytes, prefer_sku: bool) -> list[Finding]:
    message = _decode_call(record)
    if message.batch is None:
        return _read_call(message, prefer_sku)
    return each(lambda call: _read_call(call, prefer_sku), message.batch)


def _read_call(call: _Call, prefer_sku: bool) -> list[Finding]:
    ts = read_time(call.timestamp or call.originalTimestamp or call.receivedAt)
    context = call.context or _Context()
    if call.event is not None and call.type in ("track", None):
        if not (action := _ACTIONS.get(plain(call.event))):
            return [call.event]
        visit = Visit(ts, call.userId, call.anonymousId, context.sessionId)
        return _track(action, visit, _decode_properties(call.properties), prefer_sku)
    if call.type in ("page", "screen", "group"):
        return [call.type]
    if call.type not in ("identify", "alias", "delete"):
        raise Unreadable("The record is not a Segment call: it has no known type, or no event.")
    if first_id(call.userId) is None:
        return [f"{call.type} without a userId"]
    if call.type == "delete":
        return [Erase(ts=ts, user_id=call.userId)]
    # RudderStack's libraries put an identify's traits in its context.
    traits = (context.traits or {}) | (call.traits or {}) if call.type == "identify" else {}
    ids = {"user_id": call.userId, "anonymous_id": first_id(call.previousId, call.anonymousId)}
    return [profile(profile_fields(traits) | ids, ts)]


def _track(action: Action, visit: Visit, given: _Properties, prefer_sku: bool) -> list[Finding]:
    names_itself = action == "view" or first_id(given.product_id, given.sku) is not None
    lines = [
        Line(
            first_id(
                product.sku if prefer_sku else None,
                product.product_id,
                product.productId,
                product.id,
                product.sku,
            ),
            product.quantity,
            product.name,
            product.category,
        )
        for product in given.products or [given] * names_itself
    ]
    return shop_events(action, visit, lines, first_id(given.order_id, given.orderId))

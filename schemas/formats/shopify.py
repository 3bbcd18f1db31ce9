"""Shopify's orders, refunds, customers and products, from webhooks or the REST Admin API."""

from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec
from msgspec import UNSET, Struct

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Erase, User
from aislewise.schemas.formats.cells import read_prose
from aislewise.schemas.formats.commerce import Finding, Line, Visit, each, first_id, shop_events
from aislewise.schemas.formats.fields import events_of

# The customer of an order, by the order's id.
BuyerOf = Callable[[Any], Any]
_RESOURCES: Final = ("order", "refund", "customer", "product")


class _Line(Struct):
    id: Any = None
    product_id: Any = None
    variant_id: Any = None
    sku: Any = None
    title: Any = None
    quantity: Any = None


class _RefundLine(Struct):
    line_item_id: Any = None
    line_item: _Line | None = None
    quantity: Any = None


class _Resource(Struct):
    """Any resource, or the API's wrapper of some. A webhook's body doesn't say which it is."""

    id: Any = None
    created_at: Any = None
    processed_at: Any = None
    updated_at: Any = None
    # An order
    line_items: list[_Line] | None = None
    cancelled_at: Any = None
    financial_status: Any = None
    test: Any = None
    # What has line items too: a checkout, a draft order, and a fulfilment, which names its order
    abandoned_checkout_url: Any = UNSET
    invoice_url: Any = UNSET
    order_id: Any = None
    refund_line_items: list[_RefundLine] | None = None
    # A customer, and the privacy webhooks
    first_name: Any = UNSET
    shop_domain: Any = None
    orders_to_redact: Any = UNSET
    # A product
    title: Any = UNSET
    body_html: Any = UNSET
    product_type: Any = UNSET
    tags: Any = None
    variants: list[_Line] | None = None

    order: "_Resource | None" = None
    refund: "_Resource | None" = None
    customer: "_Resource | None" = None
    product: "_Resource | None" = None
    orders: "list[_Resource] | None" = None
    refunds: "list[_Resource] | None" = None
    customers: "list[_Resource] | None" = None
    products: "list[_Resource] | None" = None


_decode: Final = msgspec.json.Decoder(_Resource).decode


def recognises(document: dict[str, Any]) -> bool:
    keys = document.keys()
    if len(document) == 1 and (name := next(iter(keys))).removesuffix("s") in _RESOURCES:
        inner = document[name]
        first = inner[0] if isinstance(inner, list) and inner else inner
        return isinstance(first, dict) and (name.startswith("customer") or recognises(first))
    if "line_items" in keys:
        return "customer" in keys or "financial_status" in keys
    marks = ("admin_graphql_api_id", "refund_line_items", "orders_to_redact", "verified_email")
    return not keys.isdisjoint(marks) or ("variants" in keys and "title" in keys)


def buyers(record: bytes) -> Iterator[tuple[Any, Any]]:
    """The id of each order in the record, with that of its customer."""
    for resource in _unwrapped(_decode(record)):
        if resource.line_items is not None and resource.customer:
            yield resource.id, resource.customer.id


def read(record: bytes, prefer_sku: bool, buyer_of: BuyerOf) -> list[Finding]:
    def read_resource(resource: _Resource) -> list[Finding]:
        if resource.refund_line_items is not None:
            buyer = resource.customer.id if resource.customer else buyer_of(resource.order_id)
            return _refund(resource, resource.order_id, buyer, [], prefer_sku)
        return _other(resource) if resource.line_items is None else _order(resource, prefer_sku)

    return each(read_resource, _unwrapped(_decode(record)))


def _unwrapped(outer: _Resource) -> list[_Resource]:
    if outer.id is not None or outer.shop_domain or outer.line_items or outer.refund_line_items:
        return [outer]
    for several in (outer.orders, outer.refunds, outer.customers, outer.products):
        if several is not None:
            return several
    return [outer.order or outer.refund or outer.customer or outer.product or outer]


def _other(resource: _Resource) -> list[Finding]:
    if resource.orders_to_redact is not UNSET and resource.customer:
        return [Erase(user_id=resource.customer.id)]
    if resource.variants is not None or resource.product_type is not UNSET:
        return _product(resource)
    if resource.first_name is not UNSET:
        return [_customer(resource, None)]
    if resource.id is None and not resource.shop_domain:
        raise Unreadable("The record is not a Shopify order, refund, customer or product.")
    return ["other Shopify resource"]


def _order(order: _Resource, prefer_sku: bool) -> list[Finding]:
    if order.order_id or (order.abandoned_checkout_url, order.invoice_url) != (UNSET, UNSET):
        return ["checkout, draft or fulfilment"]
    if order.test:
        return ["test order"]
    if not order.customer:
        return ["order without a customer"]
    visit = Visit(order.processed_at or order.created_at, order.customer.id)
    sold = order.line_items or []
    lines = [Line(_item_id(line, prefer_sku), line.quantity, line.title) for line in sold]
    products = [line for line in lines if line.item_id is not None]
    found: list[Finding] = ["line without a product"] * (len(lines) - len(products))
    if products:
        found += shop_events("purchase", visit, products, order.id)
    if order.customer.first_name:
        found.append(_customer(order.customer, visit.ts))
    if order.cancelled_at or order.financial_status in ("refunded", "voided"):
        visit.ts = order.cancelled_at or order.updated_at or visit.ts
        return found + shop_events("refund", visit, [], order.id)
    for refund in order.refunds or ():
        found += _refund(refund, order.id, visit.user_id, sold, prefer_sku)
    return found


def _refund(
    refund: _Resource, order_id: Any, buyer: Any, sold: list[_Line], prefer_sku: bool
) -> list[Finding]:
    """A refund's own user_id is the member of staff who made it, so it is never read."""
    by_id = {line.id: line for line in sold}
    lines = [
        Line(item_id, entry.quantity)
        for entry in refund.refund_line_items or ()
        if (line := entry.line_item or by_id.get(entry.line_item_id))
        if (item_id := _item_id(line, prefer_sku)) is not None
    ]
    if not lines:
        return ["refund of money only"]
    if buyer is None:
        raise Unreadable(
            "A Shopify refund names no customer. On a topic, subscribe to orders/updated in place "
            "of refunds/create: its orders hold their refunds. With files, give the order too."
        )
    visit = Visit(refund.processed_at or refund.created_at, buyer)
    return shop_events("refund", visit, lines, order_id)


def _item_id(line: _Line, prefer_sku: bool) -> Any:
    return first_id(line.sku if prefer_sku else None, line.product_id, line.variant_id, line.sku)


def _customer(customer: _Resource, ts: Any) -> User:
    return User(ts=customer.updated_at or ts, user_id=customer.id, first_name=customer.first_name)


def _product(product: _Resource) -> list[Finding]:
    ids = [given for variant in product.variants or () for given in (variant.id, variant.sku)]
    fields = {
        "ts": product.updated_at,
        "item_id": product.id,
        "title": product.title,
        "description": read_prose(product.body_html),
        "category": product.product_type,
        "tags": product.tags,
        "variant_ids": list(dict.fromkeys(filter(None, ids))) if product.variants else UNSET,
    }
    return events_of("item", fields)

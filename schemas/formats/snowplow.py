"""Snowplow's enriched events, as TSV or as the JSON that its analytics SDKs make of that."""

from typing import Any, Final

import msgspec
from msgspec import Struct, field

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats.commerce import Action, Finding, Line, Visit, first_id, shop_events
from aislewise.schemas.formats.dates import read_time

COLUMNS: Final = 131
_PLACES: Final = {
    "collector_tstamp": 3,
    "event": 5,
    "user_id": 12,
    "domain_userid": 15,
    "network_userid": 17,
    "contexts": 52,
    "unstruct_event": 58,
    "ti_orderid": 67,
    "ti_sku": 68,
    "ti_name": 69,
    "ti_category": 70,
    "ti_quantity": 72,
    "domain_sessionid": 123,
    "derived_tstamp": 124,
    "event_name": 126,
}
_VENDOR: Final = "com.snowplowanalytics.snowplow.ecommerce"
_KEY: Final = _VENDOR.replace(".", "_")
_ACTION: Final = "snowplow_ecommerce_action"
_ACTIONS: Final[dict[str, Action]] = {
    "product_view": "view",
    "transaction": "purchase",
    "refund": "refund",
}
_Entities = list[dict[str, Any]] | None


class _Entity(Struct):
    schema: str
    data: dict[str, Any]


class _Contexts(Struct):
    data: list[_Entity]


class _Unstructured(Struct):
    data: _Entity


class _Enriched(Struct):
    event: Any = None
    event_name: Any = None
    collector_tstamp: Any = None
    derived_tstamp: Any = None
    user_id: Any = None
    domain_userid: Any = None
    network_userid: Any = None
    domain_sessionid: Any = None
    ti_orderid: Any = None
    ti_sku: Any = None
    ti_name: Any = None
    ti_category: Any = None
    ti_quantity: Any = None
    contexts: _Contexts | str | None = None
    unstruct_event: _Unstructured | str | None = None
    action: dict[str, Any] | None = field(name=f"unstruct_event_{_KEY}_{_ACTION}_1", default=None)
    product: _Entities = field(name=f"contexts_{_KEY}_product_1", default=None)
    transaction: _Entities = field(name=f"contexts_{_KEY}_transaction_1", default=None)
    refund: _Entities = field(name=f"contexts_{_KEY}_refund_1", default=None)
    user: _Entities = field(name=f"contexts_{_KEY}_user_1", default=None)


_decode_enriched: Final = msgspec.json.Decoder(_Enriched).decode
_decode_contexts: Final = msgspec.json.Decoder(_Contexts).decode
_decode_unstructured: Final = msgspec.json.Decoder(_Unstructured).decode


def recognises(document: dict[str, Any]) -> bool:
    return "collector_tstamp" in document or "derived_tstamp" in document


def is_tsv(line: bytes) -> bool:
    cells = line.split(b"\t")
    return len(cells) == COLUMNS and cells[_PLACES["collector_tstamp"]][:4].isdigit()


def read(record: bytes) -> list[Finding]:
    event = _decode_enriched(record) if record.lstrip().startswith(b"{") else _from_tsv(record)
    if event.event == "transaction_item":
        line = Line(event.ti_sku, event.ti_quantity, event.ti_name, event.ti_category)
        return shop_events("purchase", _visit(event), [line], event.ti_orderid)
    _unwrap(event)
    name = event.action.get("type") if event.action else event.event_name or event.event
    if not name:
        raise Unreadable("The record is not an enriched Snowplow event: it has no event name.")
    if not event.action or name not in _ACTIONS:
        return [str(name)]
    lines = [
        Line(
            product.get("id"), product.get("quantity"), product.get("name"), product.get("category")
        )
        for product in event.product or ()
    ]
    order = (event.refund or event.transaction or [{}])[0]
    return shop_events(_ACTIONS[name], _visit(event), lines, order.get("transaction_id"))


def _from_tsv(record: bytes) -> _Enriched:
    cells = record.decode().split("\t")
    if len(cells) != COLUMNS:
        raise Unreadable(f"An enriched Snowplow event has {COLUMNS} columns, not {len(cells)}.")
    fields: dict[str, Any] = {name: cells[place] or None for name, place in _PLACES.items()}
    return _Enriched(**fields)


def _unwrap(event: _Enriched) -> None:
    """Move self-describing JSON to where the SDKs would have put it."""
    inner, contexts = event.unstruct_event, event.contexts
    if inner and isinstance(inner, str):
        inner = _decode_unstructured(inner)
    if not isinstance(inner, _Unstructured) or f"{_VENDOR}/{_ACTION}/" not in inner.data.schema:
        return
    event.action = inner.data.data
    if contexts and isinstance(contexts, str):
        contexts = _decode_contexts(contexts)
    entities: dict[str, list[dict[str, Any]]] = {}
    for entity in contexts.data if isinstance(contexts, _Contexts) else ():
        name = entity.schema.removeprefix(f"iglu:{_VENDOR}/").partition("/")[0]
        entities.setdefault(name, []).append(entity.data)
    event.product, event.transaction, event.refund, event.user = map(
        entities.get, ("product", "transaction", "refund", "user")
    )


def _visit(event: _Enriched) -> Visit:
    user = event.user[0] if event.user else {}
    return Visit(
        read_time(event.derived_tstamp or event.collector_tstamp),
        first_id(event.user_id, None if user.get("is_guest") else user.get("id")),
        first_id(event.domain_userid, event.network_userid, user.get("id")),
        event.domain_sessionid,
    )

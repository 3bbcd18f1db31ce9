"""Google Analytics 4: rows of the BigQuery export, and Measurement Protocol requests."""

from typing import Any, Final

import msgspec
from msgspec import Raw, Struct

from aislewise.schemas.errors import Unreadable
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
from aislewise.schemas.formats.traits import profile_fields

_ACTIONS: Final[dict[str, Action]] = {
    "view_item": "view",
    "purchase": "purchase",
    "refund": "refund",
}
_LOGINS: Final = ("login", "sign_up")
_NOT_SET: Final = (None, "", "(not set)")


class _Item(Struct):
    item_id: Any = None
    item_name: Any = None
    item_category: Any = None
    item_category2: Any = None
    item_category3: Any = None
    item_category4: Any = None
    item_category5: Any = None
    quantity: Any = None


class _Value(Struct):
    string_value: Any = None
    int_value: Any = None
    set_timestamp_micros: Any = None
    value: Any = None

    def given(self) -> Any:
        return first_id(self.string_value, self.int_value, self.value)


class _Pair(Struct):
    key: str
    value: _Value | None = None


class _Params(Struct):
    transaction_id: Any = None
    session_id: Any = None
    items: list[_Item] | None = None


class _Event(Struct):
    name: str
    timestamp_micros: Any = None
    params: Raw = Raw(b"{}")


class _Record(Struct):
    user_id: Any = None
    user_properties: list[_Pair] | dict[str, _Value] | None = None
    # BigQuery
    event_name: str | None = None
    event_timestamp: Any = None
    event_params: list[_Pair] | None = None
    user_pseudo_id: Any = None
    ecommerce: _Params | None = None
    items: list[_Item] | None = None
    # Measurement Protocol, whose client_id is a browser and not a shop
    events: list[_Event] | None = None
    timestamp_micros: Any = None
    client_id: Any = None
    app_instance_id: Any = None


_decode_record: Final = msgspec.json.Decoder(_Record).decode
_decode_params: Final = msgspec.json.Decoder(_Params).decode


def recognises(document: dict[str, Any]) -> bool:
    if isinstance(document.get("events"), list):
        return "client_id" in document or "app_instance_id" in document
    return "event_name" in document and not {"user_pseudo_id", "event_params"}.isdisjoint(document)


def read(record: bytes) -> list[Finding]:
    row = _decode_record(record)
    if row.event_name is not None:
        visit = Visit(read_time(row.event_timestamp), row.user_id, row.user_pseudo_id)
        return _event(row.event_name, visit, _row_params(row)) + _properties(row, visit)
    if row.events is None:
        raise Unreadable("The record is not from GA4: it has neither event_name nor events.")
    browser = first_id(row.client_id, row.app_instance_id)
    visit = Visit(read_time(row.timestamp_micros), row.user_id, browser)

    def read_event(event: _Event) -> list[Finding]:
        visit.ts = read_time(event.timestamp_micros or row.timestamp_micros)
        params = _decode_params(event.params) if event.name in _ACTIONS else _Params()
        return _event(event.name, visit, params)

    return each(read_event, row.events) + _properties(row, visit)


def _row_params(row: _Record) -> _Params:
    params = _Params(row.ecommerce and row.ecommerce.transaction_id, None, row.items)
    for pair in row.event_params or ():
        if pair.value and pair.key == "ga_session_id":
            params.session_id = pair.value.given()
        elif pair.value and pair.key == "transaction_id" and params.transaction_id in _NOT_SET:
            params.transaction_id = pair.value.given()
    return params


def _event(name: str, visit: Visit, params: _Params) -> list[Finding]:
    if name in _LOGINS and first_id(visit.user_id) is not None:
        return [profile({"user_id": visit.user_id, "anonymous_id": visit.anonymous_id}, visit.ts)]
    if name not in _ACTIONS:
        return [name]
    if first_id(visit.user_id, visit.anonymous_id) is None:
        # Consent mode sends these for visitors who refused cookies.
        return [f"{name} without a visitor's id"]
    visit.session_id = params.session_id
    lines = [_line(item) for item in params.items or ()]
    return shop_events(_ACTIONS[name], visit, lines, _set(params.transaction_id))


def _line(item: _Item) -> Line:
    levels = (item.item_category2, item.item_category3, item.item_category4, item.item_category5)
    category = [level for level in (item.item_category, *levels) if level not in _NOT_SET]
    # One level alone is often a whole path, which is split like any native category.
    path = category[0] if len(category) == 1 else category
    return Line(_set(item.item_id), item.quantity, _set(item.item_name), path)


def _set(value: Any) -> Any:
    return None if value in _NOT_SET else value


def _properties(row: _Record, visit: Visit) -> list[Finding]:
    """Every row repeats the user's properties, so each is dated by when it was set."""
    given = row.user_properties
    if not given or first_id(visit.user_id) is None:
        return []
    pairs = given.items() if isinstance(given, dict) else [(pair.key, pair.value) for pair in given]
    return [
        profile(
            fields | {"user_id": visit.user_id}, read_time(value.set_timestamp_micros) or visit.ts
        )
        for name, value in pairs
        if value and value.given() not in _NOT_SET
        if (fields := profile_fields({name: value.given()}))
    ]

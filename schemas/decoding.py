"""From the bytes of one record to an event, or to the reason why it isn't one."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Final

import msgspec

from aislewise.schemas import limits
from aislewise.schemas.answers import catalog_audience
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import (
    INPUT_TOPICS,
    Category,
    Event,
    Item,
    Override,
    Purchase,
    Recommendation,
    Refund,
    User,
    View,
)
from aislewise.schemas.times import DAY, now, parse_time

Decode = Callable[[bytes], Event]

_DECODE_ERRORS: Final = (msgspec.DecodeError, UnicodeDecodeError)

# As integers, which bytes are searched for much faster.
_BACKSLASH, _SQUARE, _CURLY = b"\\[{"
_DECODERS: Final[dict[str | None, Decode]] = {
    None: msgspec.json.Decoder(Event).decode,
    **{role: msgspec.json.Decoder(types[0]).decode for role, types in INPUT_TOPICS.items()},
}
_FREQUENT: Final = frozenset({View, Purchase})
_TYPES: Final = {kind.__struct_config__.tag: kind for ts in INPUT_TOPICS.values() for kind in ts}
_ID_FIELDS: Final = {
    kind: [name for name in kind.__struct_fields__ if name.endswith(("_id", "_ids", "items"))]
    for kind in _TYPES.values()
}
_CONTROL: Final = re.compile(r"[\x00-\x1f]")
_STRING: Final = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS: Final = bytes(set(range(256)) - set(b"[]{}"))
_CATEGORY_LEVEL: Final = re.compile(r"[^/>]+")


def decode_event(raw: bytes, role: str | None = None) -> Event:
    """Read one event, with every check that intake makes. `role` is its topic, if it has one."""
    (event,) = read_events([raw], role)
    if isinstance(event, Unreadable):
        raise event
    if event.ts:
        parse_time(event.ts)
    if isinstance(event, View | Purchase | Recommendation):
        if event.user_id in (None, "") and event.anonymous_id in (None, ""):
            raise no_visitor()
        if isinstance(event, View) and event.category is not None:
            category_path(event.category)
    return event


def read_events(values: Sequence[bytes], role: str | None) -> list[Event | Unreadable]:
    """As `decode_event` for each, less the checks that fall out of reading a view or a purchase."""
    events: list[Any] = []
    rest, failures = iter(values), 0
    while len(events) < len(values):
        try:
            events += map(_DECODERS[role], rest)
        except (*_DECODE_ERRORS, RecursionError):
            events.append(None)
            failures += 1
    # Most batches can be cleared as a whole. Each event that was read accounts for one bracket.
    text = b"".join(values)
    is_plain = (
        _BACKSLASH not in text
        and _brackets(text) - (len(values) - failures) < limits.NESTING
        and (len(text) <= limits.EVENT_BYTES or max(map(len, values)) <= limits.EVENT_BYTES)
    )
    if is_plain and _FREQUENT.issuperset(map(type, events)):
        return events
    return [
        event if is_plain and type(event) in _FREQUENT else _checked(event, raw, role)
        for event, raw in zip(events, values, strict=True)
    ]


def no_visitor() -> Unreadable:
    return Unreadable("The event has neither a user_id nor an anonymous_id.")


def category_path(category: Category | tuple[str | int | None, ...]) -> str:
    """
    >>> category_path("Women > Tops/ Tees/"), category_path(["Women", None, 12])
    ('Women/Tops/Tees', 'Women/12')
    """
    is_list = isinstance(category, list | tuple)
    levels: Any = category if is_list else _CATEGORY_LEVEL.findall(str(category))
    names = (_CONTROL.sub(" ", str(level)).strip() for level in levels if level is not None)
    path = "/".join(filter(None, names))
    if len(path) > limits.CATEGORY_LENGTH:
        raise Unreadable(f"The category is longer than {limits.CATEGORY_LENGTH:,} characters.")
    return path


def _checked(event: Event | None, raw: bytes, role: str | None) -> Event | Unreadable:
    """`event` is None if the strict decoder refused the record."""
    try:
        if len(raw) > limits.EVENT_BYTES or _brackets(raw) > limits.NESTING:
            _check_shape(raw)
        if event is None:
            event = _read_loosely(raw, role)
        # Only an escape can put a control character into JSON text.
        if _BACKSLASH in raw:
            _check_ids(event)
        if type(event) not in _FREQUENT:
            _check_meaning(event, raw)
    except Unreadable as error:
        return error.with_traceback(None)
    return event


def _brackets(text: bytes) -> int:
    return text.count(_CURLY) + (_SQUARE in text and text.count(_SQUARE))


def _check_shape(raw: bytes) -> None:
    if len(raw) > limits.EVENT_BYTES:
        raise Unreadable(f"The event is larger than the limit of {limits.EVENT_BYTES:,} bytes.")
    brackets = _STRING.sub(b"", raw).translate(None, _NOT_BRACKETS)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if any(depth > limits.NESTING for depth in depths):
        raise Unreadable(f"The event is nested deeper than {limits.NESTING} levels.")


def _read_loosely(raw: bytes, role: str | None) -> Event:
    """Another type than the topic's first, a type in capitals, numbers in quotes, or a fault."""
    try:
        fields = msgspec.json.decode(raw)
    except _DECODE_ERRORS as error:
        raise Unreadable(f"The record is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise Unreadable("The record is not a JSON object.")
    name = fields.pop("type", None)
    kind = INPUT_TOPICS[role][0] if role and name is None else _TYPES.get(str(name).lower())
    if kind is None:
        found = "no type" if name is None else f"the unknown type {str(name)[:40]!r}"
        raise Unreadable(f"The event has {found}. The types are {', '.join(map(str, _TYPES))}.")
    for blank in ("quantity", "gift", "birth_year", "consent", "limit"):
        if fields.get(blank) == "":
            del fields[blank]
    for name in fields.keys() & _ID_FIELDS[kind]:
        value = fields[name]
        is_list = isinstance(value, list)
        fields[name] = [_id(name, one) for one in value] if is_list else _id(name, value)
    try:
        return msgspec.convert(fields, kind, strict=False)
    except (msgspec.ValidationError, OverflowError) as error:
        raise Unreadable(f"Bad {kind.__struct_config__.tag}: {str(error)[:200]}.") from None


def _id(name: str, value: Any) -> Any:
    """A long id that passed through a float has lost digits, and would be someone else's."""
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 2**53):
        raise Unreadable(f"The {name} {value!r} is neither a string nor an exact integer.")
    return str(int(value)) if type(value) in (int, float) else value


def _check_ids(event: Event) -> None:
    for name in _ID_FIELDS[type(event)]:
        value = getattr(event, name)
        for one in value if isinstance(value, list) else (value,):
            if type(one) is str and not one.isprintable() and _CONTROL.search(one):
                raise Unreadable(f"The {name} {one[:40]!r} holds a control character.")


def _check_meaning(event: Event, raw: bytes) -> None:
    if isinstance(event, Recommendation):
        if len(raw) > limits.REQUEST_BYTES:
            raise Unreadable(f"The request is larger than {limits.REQUEST_BYTES:,} bytes.")
    elif isinstance(event, Refund):
        if event.order_id in (None, "") and event.item_id in (None, ""):
            raise Unreadable("The refund has neither an order_id nor an item_id.")
    elif isinstance(event, (Item, Override)) or (
        isinstance(event, User) and event.consent is not False
    ):
        if event.ts and parse_time(event.ts) > now() + limits.DAYS_AHEAD * DAY:
            raise Unreadable("The ts is over a year ahead, so no later change could replace it.")
        if isinstance(event, Item) and event.category:
            category_path(event.category)
        if isinstance(event, Override):
            _check_override(event)


def _check_override(event: Override) -> None:
    if event.tag and catalog_audience(event.tag) is None:
        raise Unreadable(f"The tag {event.tag[:40]!r} is not male, female, neutral or null.")
    if event.expires:
        parse_time(event.expires)

"""What every tracker reports in its own words: products that were viewed, bought or refunded."""

from collections.abc import Callable, Iterable
from typing import Any, Final, Literal

from msgspec import UNSET, Struct

from aislewise.schemas import limits
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Event, Item, Purchase, Refund, View
from aislewise.schemas.formats.cells import read_number

# An event, the kind of a record that doesn't concern the pipeline, or a part that can't be read.
Finding = Event | str | Unreadable
Action = Literal["view", "purchase", "refund"]
# The time of what a record says in passing, such as a title on an order line. The catalogue's
# own entry is always later, so it wins, and the order of the records can't matter.
IN_PASSING: Final = 0


class Visit(Struct, gc=False):
    """Who acted, and when."""

    ts: Any
    user_id: Any
    anonymous_id: Any = None
    session_id: Any = None


class Line(Struct, gc=False):
    item_id: Any
    quantity: Any = None
    title: Any = None
    category: Any = None


def shop_events(action: Action, visit: Visit, lines: list[Line], order_id: Any) -> list[Finding]:
    """One event for each product. A refund of no product in particular is of the whole order."""
    if action == "refund":
        if first_id(visit.user_id) is None:
            raise Unreadable("The refund names no user, so its purchases can't be found.")
        if not lines:
            return [Refund(ts=visit.ts, user_id=visit.user_id, order_id=order_id)]
    if not lines:
        raise Unreadable(f"The {action} names no product.")
    found: list[Finding] = []
    for line in lines:
        if line.item_id is None:
            found.append(Unreadable(f"A product of the {action} has no id."))
            continue
        found.append(_event(action, visit, line, order_id))
        if line.title or line.category:
            title, category = passing_title(line.title), line.category or UNSET
            found.append(Item(ts=IN_PASSING, item_id=line.item_id, title=title, category=category))
    return added_up(found) if len(lines) > 1 else found


def added_up(found: list[Finding]) -> list[Finding]:
    """One record's lines of the same product become one, or they would be taken for a repeat."""
    kept: list[Finding] = []
    firsts: dict[tuple[Any, ...], Purchase | Refund] = {}
    for event in found:
        first = event
        if isinstance(event, Purchase | Refund):
            is_gift = isinstance(event, Purchase) and event.gift
            key = (type(event), event.ts, event.user_id, event.order_id, event.item_id, is_gift)
            first = firsts.setdefault(key, event)
            if first is not event:
                # A purchase with no quantity is of one, and a refund with none is of all.
                unstated = 1 if isinstance(event, Purchase) else None
                a, b = (unstated if q is None else q for q in (first.quantity, event.quantity))
                first.quantity = None if a is None or b is None else a + b
        if first is event:
            kept.append(event)
    return kept


def each(read: Callable[[Any], list[Finding]], parts: Iterable[Any]) -> list[Finding]:
    """Read a record's parts, so that a faulty one doesn't hold the others back."""
    found: list[Finding] = []
    for part in parts:
        try:
            found += read(part)
        except Unreadable as fault:
            # Without its traceback, which would make a cycle while the collector is off.
            found.append(fault.with_traceback(None))
    return found


def passing_title(title: Any) -> Any:
    """An odd title is no reason to call the order line beside it a fault."""
    return str(title)[: limits.TEXT_LENGTH] if title else UNSET


def first_id(*ids: Any) -> Any:
    """The first id that was given. The number 0 is one."""
    for given in ids:
        if given is not None and given != "":
            return given
    return None


def _event(action: Action, visit: Visit, line: Line, order_id: Any) -> Event:
    ts, user_id, item_id = visit.ts, visit.user_id, line.item_id
    if action == "view":
        return View(
            ts=ts,
            item_id=item_id,
            user_id=user_id,
            anonymous_id=visit.anonymous_id,
            session_id=visit.session_id,
            category=line.category or None,
        )
    quantity = None if line.quantity == "" else read_number(line.quantity)
    if action == "refund":
        return Refund(ts=ts, user_id=user_id, order_id=order_id, item_id=item_id, quantity=quantity)
    return Purchase(
        ts=ts,
        item_id=item_id,
        user_id=user_id,
        anonymous_id=visit.anonymous_id,
        order_id=order_id,
        quantity=quantity,
    )

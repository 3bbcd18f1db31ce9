"""What every tracker reports in its own words: products that were viewed, bought or refunded."""

from collections.abc import Iterable
from typing import Any, Final, Literal

from msgspec import UNSET, Struct

from aislewise.schemas import limits
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Event, Item, Purchase, Refund, View
from aislewise.schemas.formats.cells import read_number

# An event, or the kind of a record that doesn't concern the pipeline.
Finding = Event | str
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
    ts, user_id, anonymous_id = visit.ts, visit.user_id, visit.anonymous_id
    if action == "refund":
        return [*_refunds(visit, lines, order_id)]
    if not lines:
        raise Unreadable(f"The {action} names no product.")
    found: list[Finding]
    if action == "view":
        found = [
            View(
                ts=ts,
                item_id=line.item_id,
                user_id=user_id,
                anonymous_id=anonymous_id,
                session_id=visit.session_id,
                category=line.category or None,
            )
            for line in lines
        ]
    else:
        found = [
            Purchase(
                ts=ts,
                item_id=item_id,
                user_id=user_id,
                anonymous_id=anonymous_id,
                order_id=order_id,
                quantity=quantity,
            )
            for item_id, quantity in _by_item(lines, 1)
        ]
    for line in lines:
        if line.title or line.category:
            title, category = passing_title(line.title), line.category or UNSET
            found.append(Item(ts=IN_PASSING, item_id=line.item_id, title=title, category=category))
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


def _refunds(visit: Visit, lines: list[Line], order_id: Any) -> Iterable[Refund]:
    if first_id(visit.user_id) is None:
        raise Unreadable("The refund names no user, so its purchases can't be found.")
    for item_id, quantity in _by_item(lines, None) if lines else [(None, None)]:
        if lines and item_id is None:
            raise Unreadable("A product of the refund has no id.")
        yield Refund(
            ts=visit.ts,
            user_id=visit.user_id,
            order_id=order_id,
            item_id=item_id,
            quantity=quantity,
        )


def _by_item(lines: list[Line], unstated: int | None) -> Iterable[tuple[Any, Any]]:
    """Two sizes of a product are added up, as two equal events would be taken for a repeat."""
    totals: dict[Any, Any] = {}
    for line in lines:
        quantity = unstated if line.quantity in (None, "") else read_number(line.quantity)
        before = totals.get(line.item_id, 0)
        totals[line.item_id] = None if None in (before, quantity) else before + quantity
    return totals.items()

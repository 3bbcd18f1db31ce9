"""What one shopper viewed, bought and gave back.

A ledger is a set of facts that only grows, and the counts are a function of that set. That is
why neither order nor repeats matter. It is kept as text, a fact a line:

    kind product ␟ variant [␟ order ␟ microseconds ␟ quantity]

so that loading one is a copy and a look-up is a substring search, with no object for each fact.
Ids hold no control characters, so these marks can't occur in one.
"""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Container, Mapping
from typing import Final

from msgspec import Struct

VIEW: Final = "\x01"
PURCHASE: Final = "\x02"
GIFT: Final = "\x03"
REFUND: Final = "\x04"
# Bought before logging in: it tells whom they shop for, and is counted nowhere.
CARRIED: Final = "\x05"

_VIEWED: Final = re.compile(f"{VIEW}([^\x1f]*)")
_CARRIED: Final = re.compile(f"{CARRIED}([^\x1f]*)")
_BOUGHT: Final = re.compile(f"{PURCHASE}([^\x1f]*)")
_PURCHASED: Final = re.compile(f"{PURCHASE}([^\x1f]*)\x1f[^\x1f]*\x1f[^\x1f]*\x1f([^\x1f]*)")
_ITEM: Final = re.compile("([\x01-\x05])([^\x1f]*)\x1f([^\x1f\n]*)")
SHORTEST_FACT: Final = 4


def item_fact(kind: str, item_id: str, product: str) -> str:
    return f"{kind}{product}\x1f{'' if item_id == product else item_id}\n"


def order_fact(
    kind: str, item_id: str, product: str, order_id: str | int, micros: int, quantity: float | None
) -> str:
    variant = "" if item_id == product else item_id
    amount = "" if quantity is None else quantity
    return f"{kind}{product}\x1f{variant}\x1f{order_id}\x1f{micros}\x1f{amount}\n"


def facts(ledger: str) -> list[str]:
    return [f"{line}\n" for line in ledger.split("\n")[:-1]]


def viewed(ledger: str) -> set[str]:
    return set(_VIEWED.findall(ledger))


def purchased(ledger: str) -> list[str]:
    """The product of each purchase, refunded or not."""
    return _BOUGHT.findall(ledger)


def order_times(orders: str) -> list[int]:
    """In microseconds, for facts that are all order lines."""
    return [*map(int, orders.split("\x1f")[3::4])]


def owned(ledger: str) -> Collection[str]:
    """The products that were kept, or carried over from before a login."""
    products = [*kept(ledger)] if REFUND in ledger else purchased(ledger)
    return dict.fromkeys(products + _CARRIED.findall(ledger) if CARRIED in ledger else products)


def kept(ledger: str) -> dict[str, int]:
    """The products bought and not wholly refunded, gifts aside, each with when it was bought.

    >>> bought = order_fact(PURCHASE, "tee", "tee", "o1", 5, 2)
    >>> kept(bought + order_fact(REFUND, "tee", "tee", "o1", 9, 1))
    {'tee': 5}
    >>> kept(bought + order_fact(REFUND, "", "", "o1", 9, None))
    {}
    """
    if REFUND in ledger:
        lines = _after_refunds(ledger)
        return {line.product: line.micros for line in reversed(lines) if line.counts()}
    return {product: int(micros) for product, micros in reversed(_PURCHASED.findall(ledger))}


def pooled(ledger: str, products: Mapping[str, str]) -> str:
    """The same facts, each under the product that its item now belongs to."""

    def refile(match: re.Match[str]) -> str:
        item_id = match[3] or match[2]
        return item_fact(match[1], item_id, products.get(item_id, item_id))[:-1]

    return _ITEM.sub(refile, ledger)


def without(ledger: str, products: Container[str]) -> str:
    return "".join(fact for fact in facts(ledger) if fact[1 : fact.index("\x1f")] not in products)


def is_past(ledger: str, max_items: int, max_lines: int) -> bool:
    """Whether it holds more distinct items, or more order lines and refunds, than allowed."""
    if ledger.count("\n") <= min(max_items, max_lines):
        return False
    if sum(map(ledger.count, (PURCHASE, GIFT, REFUND))) > max_lines:
        return True
    seen = _ITEM.findall(ledger)
    items = {variant or product for kind, product, variant in seen if kind < REFUND}
    return len(items) > max_items


class _Line(Struct, order=True):
    micros: int
    order_id: str
    product: str
    variant: str
    kind: str
    left: float

    def counts(self) -> bool:
        return self.kind == PURCHASE and self.left > 1e-9


def _after_refunds(ledger: str) -> list[_Line]:
    lines, refunds = _order_lines(ledger)
    pools: defaultdict[tuple[str, ...], deque[_Line]] = defaultdict(deque)
    for line in lines:
        for order_id in {line.order_id, ""}:
            pools[order_id, line.product, line.variant].append(line)
            pools[order_id, line.product].append(line)
        pools[line.order_id, ""].append(line)
    for refund in sorted(refunds, key=lambda refund: (not refund.order_id, refund)):
        whole = (refund.order_id, refund.product)
        exact = (*whole, refund.variant)
        _take_back(refund, pools[exact if refund.variant and exact in pools else whole])
    return lines


def _order_lines(ledger: str) -> tuple[list[_Line], list[_Line]]:
    """The lines bought, oldest first, and the refunds."""
    bought: dict[tuple[str, ...], _Line] = {}
    refunds = []
    for fact in ledger.split("\n")[:-1]:
        kind = fact[0]
        if kind in (VIEW, CARRIED):
            continue
        product, variant, order_id, micros, quantity = fact[1:].split("\x1f")
        unstated = "inf" if kind == REFUND else "1"
        line = _Line(int(micros), order_id, product, variant, kind, float(quantity or unstated))
        if kind == REFUND:
            refunds.append(line)
            continue
        # A line of an order is the same line when it is sent again at another time.
        identity = (kind, product, variant, order_id, "" if order_id else micros)
        first = bought.setdefault(identity, line)
        first.micros, first.left = min(first.micros, line.micros), max(first.left, line.left)
    return sorted(bought.values()), refunds


def _take_back(refund: _Line, pool: deque[_Line]) -> None:
    while pool and refund.left > 0 and (refund.order_id or pool[0].micros <= refund.micros):
        taken = min(pool[0].left, refund.left)
        pool[0].left -= taken
        refund.left -= taken
        if pool[0].left <= 0:
            pool.popleft()

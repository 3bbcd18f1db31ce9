"""What format 1 wrote differently, as today's records."""

from collections import Counter
from collections.abc import Iterable, Sequence

from aislewise.models.ledger import GIFT, PURCHASE, order_fact
from aislewise.models.sessions.timeline import view_line
from aislewise.schemas.records import Bought, CountsChanged, Record, Viewed

# An item's id, and the changes to its male and female buyers and to its male and female viewers.
Row = tuple[str, Sequence[int]]


class _View(Record, tag=1):
    ts: int
    device: str
    item_id: str
    session_id: str
    category: str


class _Purchase(Record, tag=2):
    ts: int
    device: str
    item_id: str
    order_id: str
    micros: int
    quantity: float | None
    gift: bool


class _Counts(Record, tag=11):
    window: int | None
    rows: list[Row]


FormerRecord = _View | _Purchase | _Counts


def upgraded(old: Record) -> Record:
    if isinstance(old, _View):
        line = view_line(old.item_id, old.category, old.ts)
        return Viewed(old.key, old.ts, old.ts, old.device, line, old.session_id)
    if isinstance(old, _Purchase):
        kind = GIFT if old.gift else PURCHASE
        fact = order_fact(kind, old.item_id, old.item_id, old.order_id, old.micros, old.quantity)
        return Bought(old.key, old.ts, old.ts, old.device, fact, pooling=0)
    if isinstance(old, _Counts):
        first = 2 if old.window is None else 0
        men, women = column(old.rows, first), column(old.rows, first + 1)
        return CountsChanged(old.key, old.window, men, women)
    return old


def column(rows: Iterable[Row], index: int) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for item_id, changes in rows:
        sums[item_id] += changes[index]
    return dict(sums)

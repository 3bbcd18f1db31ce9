"""The totals and notes that people put among a table's rows."""

import re
from collections.abc import Collection, Sequence
from typing import Final

from aislewise.schemas.errors import Unreadable

# The label, in the keywords' languages, and perhaps a count: "Total:", "Total (12 items)".
_TOTAL: Final = re.compile(
    r"(?i)((grand |sub[ -]?|sous-|eind)?(total(s|e|es|i)?|totaal|totais)"
    r"( (result|general|général|geral|complessivo))?"
    r"|(gesamt|zwischen)?(summe|ergebnis)|(ins)?gesamt|sum|somme|suma|soma)"
    r"\s*(:\s*(\d.*)?|\(\d.*\))?"
)
# A number, perhaps with a currency or a unit, or what a formula leaves when it has none.
_AMOUNT: Final = re.compile(
    r"[-+(]?([^\w\s]{1,2}|[A-Z]{3} )?\s?-?\d[\d\s.,'’]*([^\w\s]{1,2}|(?<=\s)[^\W\d]{1,5})?|-|#\S+"
)


class Footers:
    """`ids` are the places of the id columns, and `facts` of all whose numbers would be read."""

    def __init__(
        self, sample: Sequence[list[str]], ids: Collection[int], facts: Collection[int]
    ) -> None:
        self._ids, self._facts = ids, facts
        full = [cells for cells in sample if self._says_something(cells)]
        self._unspaced = {at for at in ids if full and not any(" " in row[at] for row in full)}

    def find(self, cells: list[str]) -> str | Unreadable | None:
        """The kind of row to skip, a doubt if it may also hold a real id, or None for data."""
        label = cells[0] or next(filter(None, cells))
        at = cells.index(label)
        is_named = _TOTAL.fullmatch(label)
        is_prose = at in self._unspaced and " " in label and not label.startswith('="')
        if not (is_named or is_prose):
            return None
        if not self._says_something(cells):
            return "row of totals" if is_named else _in_doubt("a note or a subtotal", label)
        if is_named and at in self._ids and all(_AMOUNT.fullmatch(c) for _, c in _rest(cells)):
            return _in_doubt("a row of totals", label)
        return None

    def _says_something(self, cells: list[str]) -> bool:
        return any(at in self._facts or not _AMOUNT.fullmatch(cell) for at, cell in _rest(cells))


def _rest(cells: list[str]) -> list[tuple[int, str]]:
    """The filled cells after the first, with their places."""
    return [(at, cell) for at, cell in enumerate(cells) if cell][1:]


def _in_doubt(what: str, label: str) -> Unreadable:
    return Unreadable(
        f"This looks like {what}. Delete it or, if {label[:40]!r} is an id, write it as "
        f'="{label[:40]}".'
    )

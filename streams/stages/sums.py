"""Changes to one of the counts, by item."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Final

Sums = dict[str, int]

# Two pieces fit one Kafka message, even if each character of an id takes four bytes.
_PIECE: Final = 100_000


def added(parts: Iterable[Sums]) -> Sums:
    """
    >>> added([{"tee": 1, "hat": 2}, {"tee": -3}])
    {'tee': -2, 'hat': 2}
    """
    total: Sums = {}
    for part in parts:
        both = {item_id: total[item_id] + part[item_id] for item_id in total.keys() & part.keys()}
        total |= part
        total |= both
    return total


def pieces(sums: Sums) -> Iterator[Sums]:
    if size := len("".join(sums)) + 2 * len(sums):
        if size <= _PIECE:
            yield sums
            return
        rest, each = iter(sums.items()), max(1, len(sums) * _PIECE * 4 // (size * 5))
        while piece := dict(islice(rest, each)):
            yield from pieces(piece)

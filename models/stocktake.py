"""A set of items as it stood at the end of each of a run of windows.

Buyers are wound back by the changes that each window brought. The catalogue, the viewers and the
balance are today's.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aislewise.models.counts import CountRule
from aislewise.models.sides import SPANS, Counts
from aislewise.schemas.drift import SCORE_BINS
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL

_Numbers = NDArray[np.intp]

_UNDECIDED: Final = 0
_CODES: Final = {NEUTRAL: 1, MALE: 2, FEMALE: 3}
_ABOVE_BUYERS: Final = frozenset({"override", "catalog", "keywords"})
_NO_BUYERS: Final = SCORE_BINS


class Standing(Struct, array_like=True, gc=False):
    """The first fields of an `ItemState`, which are quick to read."""

    male_buyers: int
    female_buyers: int
    male_viewers: int
    female_viewers: int
    tag: str
    source: str


class Sheet(NamedTuple):
    """One window's changes: the items by number, each once, and their men and women."""

    items: _Numbers
    buyers: Counts


def sheet_of(items: Sequence[int], men: Sequence[int], women: Sequence[int]) -> Sheet:
    distinct, rows = np.unique(np.array(items, np.intp), return_inverse=True)
    sums = [np.bincount(rows, np.array(changes, float), len(distinct)) for changes in (men, women)]
    return Sheet(distinct, np.stack(sums, axis=1).astype(np.int32))


class Stocktake:
    """Items are numbered as in `standings`. Those from there up to `size` exist no longer."""

    def __init__(
        self, standings: Sequence[Standing], size: int, sheets: Sequence[Sheet], rule: CountRule
    ) -> None:
        self._sheets, self._rule, self._listed = sheets, rule, len(standings)
        self._position = -1
        self._spans = np.zeros((len(SPANS), size, 2), np.int32)
        self._lifetime = np.zeros((size, 2), np.int32)
        self._lifetime[: len(standings), 0] = [item.male_buyers for item in standings]
        self._lifetime[: len(standings), 1] = [item.female_buyers for item in standings]
        for items, buyers in sheets:
            self._lifetime[items] -= buyers
        # The tag that an item has while its buyers decide nothing, and whether they ever can.
        self._fallback, self._is_stated = np.zeros(size, np.int8), np.zeros(size, bool)
        self._fallback[: len(standings)] = [
            _UNDECIDED if item.source in ("buyers", "none") else _CODES[item.tag]
            for item in standings
        ]
        self._is_stated[: len(standings)] = [item.source in _ABOVE_BUYERS for item in standings]
        self._tags, self._bins = np.zeros(size, np.int8), np.zeros(size, np.int8)

    def go_to(self, position: int) -> int:
        """Move on to the end of a later sheet. Returns how many decided tags that sheet changed."""
        if self._position < position - 1 or self._position < 0:
            while self._position < position - 1:
                self._advance()
            self._retag(np.arange(len(self._tags)))
        items = self._advance()
        old = self._tags[items]
        self._retag(items)
        new = np.maximum(self._tags[items], _CODES[NEUTRAL])
        return int(np.count_nonzero((old != _UNDECIDED) & (old != new)))

    def histogram(self) -> list[int]:
        counts = np.bincount(self._bins[: self._listed], minlength=SCORE_BINS)
        return [int(count) for count in counts[:SCORE_BINS]]

    def decided(self) -> int:
        return int(np.count_nonzero(self._tags[: self._listed]))

    def best_known(self, most: int) -> tuple[list[int], Counts]:
        """The items with most to compare, whichever way it points, and their buyers by span."""
        first = max(0, self._position + 1 - SPANS[-2])
        recent = [sheet.items for sheet in self._sheets[first : self._position + 1]]
        items = np.unique(np.concatenate(recent))
        totals = self._spans[:, items, 0] + self._spans[:, items, 1]
        known = np.minimum(totals[:-1], totals[-1] - totals[:-1]).sum(axis=0)
        items = items[np.argsort(-known, kind="stable")[: min(most, int((known > 0).sum()))]]
        return items.tolist(), self._spans[:, items].swapaxes(0, 1)

    def _advance(self) -> _Numbers:
        self._position += 1
        items, buyers = self._sheets[self._position]
        self._lifetime[items] += buyers
        for sums, span in zip(self._spans, SPANS, strict=True):
            sums[items] += buyers
            if self._position >= span:
                old = self._sheets[self._position - span]
                sums[old.items] -= old.buyers
        return items

    def _retag(self, items: _Numbers) -> None:
        counts = np.maximum(self._lifetime[items], 0).astype(np.int64)
        pairs, rows = np.unique(counts[:, 0] << 32 | counts[:, 1], return_inverse=True)
        judged = [self._rule.judge(*divmod(pair, 1 << 32), "buyers") for pair in pairs.tolist()]
        scores = np.array([score for score, _ in judged])
        bins = np.minimum((scores + 1) * SCORE_BINS // 2, SCORE_BINS - 1)
        self._bins[items] = np.where(pairs, bins, _NO_BUYERS)[rows]
        tags = np.array([_CODES[found.tag] if found else _UNDECIDED for _, found in judged])[rows]
        falls_back = self._is_stated[items] | (tags == _UNDECIDED)
        self._tags[items] = np.where(falls_back, self._fallback[items], tags)

"""Labelled sessions as rows, for fitting."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import Any, Final, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aislewise.models.sessions.visitors import Session, Visitor

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
# A SciPy sparse array, a row for each session.
Matrix = Any

# What a single visitor viewed says more about them than about their gender.
MIN_VIEWERS: Final = 2
# Keeps a model to a few megabytes in a shop of any size.
MAX_FEATURES: Final = 100_000


class Examples(Struct, frozen=True):
    """Each visitor's sessions lie together, in start order. `visitor` never decreases."""

    sessions: Sequence[Session]
    visitor: Ints
    male: Flags

    @classmethod
    def of(cls, visitors: Sequence[Visitor]) -> Self:
        sizes = [len(visitor.sessions) for visitor in visitors]
        return cls(
            [session for visitor in visitors for session in visitor.sessions],
            np.repeat(np.arange(len(visitors)), sizes),
            np.repeat(np.array([visitor.male for visitor in visitors], dtype=bool), sizes),
        )

    def only(self, rows: Flags) -> Self:
        sessions = [self.sessions[row] for row in np.flatnonzero(rows).tolist()]
        return type(self)(sessions, self.visitor[rows], self.male[rows])

    def weights(self) -> Floats:
        """Every visitor weighs 1 in all, however often they come."""
        return 1 / np.bincount(self.visitor)[self.visitor]

    def share_male(self) -> float:
        return float(np.average(self.male, weights=self.weights()))

    def deal(self, hands: int, seed: int = 0) -> Ints:
        """A hand for each row. A visitor stays in one, and each gets its share of the men."""
        _, firsts, visitor = np.unique(self.visitor, return_index=True, return_inverse=True)
        order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), self.male[firsts]))
        return (np.argsort(order) % hands)[visitor]


def runs(visitor: Ints) -> Iterator[slice]:
    """The rows of each visitor."""
    edges = np.flatnonzero(np.diff(visitor, prepend=-1, append=-1)).tolist()
    return (slice(first, stop) for first, stop in pairwise(edges))


def to_matrix(rows: Iterable[Mapping[str, float]]) -> tuple[Matrix, list[str]]:
    """A sparse matrix and the names of its columns."""
    from scipy.sparse import csr_array

    column: defaultdict[str, int] = defaultdict(count().__next__)
    columns, values, edges = array("i"), array("d"), array("i", [0])
    for row in rows:
        columns.extend(map(column.__getitem__, row))
        values.extend(row.values())
        edges.append(len(values))
    return csr_array((values, columns, edges), shape=(len(edges) - 1, len(column))), list(column)


def viewers(matrix: Matrix, visitor: Ints) -> Ints:
    """For each column, the distinct visitors who have it."""
    from scipy.sparse import csr_array

    rows = len(visitor)
    shape = (visitor.max(initial=0) + 1, rows)
    by_visitor = csr_array((np.ones(rows), (visitor, np.arange(rows))), shape=shape) @ matrix
    return np.bincount(by_visitor.indices, minlength=matrix.shape[1])


def common(matrix: Matrix, visitor: Ints) -> Flags:
    """The columns that a model may keep."""
    seen = viewers(matrix, visitor)
    kept = seen >= MIN_VIEWERS
    kept[np.argsort(-seen, kind="stable")[MAX_FEATURES:]] = False
    return kept

"""Labelled sessions as rows, for fitting."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import Final, Self

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from aislewise.models.sessions.visitors import Session, Visitor
from aislewise.models.training.arrays import Flags, Floats, Ints, Matrix, rows_with

# What a single visitor viewed says more about them than about their gender.
_FEWEST_VIEWERS: Final = 2
# Keeps a model to a few megabytes in a shop of any size.
_MOST_FEATURES: Final = 100_000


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

    def sample(self, sessions: int, seed: int = 0) -> Flags:
        """The rows of whole visitors, with about that many sessions at most."""
        return np.asarray(self.deal(ceil(len(self.male) / sessions), seed) == 0)


def runs(visitor: Ints) -> Iterator[slice]:
    """The rows of each visitor."""
    edges = np.flatnonzero(np.diff(visitor, prepend=-1, append=-1)).tolist()
    return (slice(first, stop) for first, stop in pairwise(edges))


def viewers(matrix: Matrix, visitor: Ints) -> Ints:
    """For each column, the distinct visitors who have it."""
    rows = len(visitor)
    shape = (visitor.max(initial=0) + 1, rows)
    by_visitor = csr_array((np.ones(rows), (visitor, np.arange(rows))), shape=shape) @ matrix
    return rows_with(by_visitor)


def common(matrix: Matrix, visitor: Ints) -> Flags:
    """The columns that a model may keep."""
    seen = viewers(matrix, visitor)
    kept = seen >= _FEWEST_VIEWERS
    kept[np.argsort(-seen, kind="stable")[_MOST_FEATURES:]] = False
    return kept

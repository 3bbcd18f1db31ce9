"""The arrays that training works on, and sparse matrices from rows of names."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
# A SciPy sparse array.
Matrix = Any


def to_matrix(rows: Iterable[Mapping[str, float]]) -> tuple[Matrix, list[str]]:
    """A matrix and the names of its columns, in the order in which they first came.

    >>> matrix, names = to_matrix([{"tee": 2}, {"mug": 3, "tee": 4}])
    >>> matrix.toarray().tolist(), names
    ([[2.0, 0.0], [4.0, 3.0]], ['tee', 'mug'])
    """
    column: defaultdict[str, int] = defaultdict(count().__next__)
    columns, values, edges = array("i"), array("d"), array("i", [0])
    for row in rows:
        columns.fromlist([*map(column.__getitem__, row)])
        values.fromlist([*row.values()])
        edges.append(len(values))
    return csr_array((values, columns, edges), shape=(len(edges) - 1, len(column))), list(column)


def incidence(rows: Iterable[Iterable[str]]) -> tuple[Matrix, list[str]]:
    """Likewise, with 1 wherever a row lists a name."""
    return to_matrix(dict.fromkeys(row, 1.0) for row in rows)


def rows_with(matrix: Matrix) -> Ints:
    """For each column, how many rows have it."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])

"""Fit the paper's linear SVM."""

import warnings
from itertools import compress, filterfalse
from typing import Final

import numpy as np
from scipy.sparse import csr_array

from aislewise.models.sessions.paper import Svm, Terms, weigh
from aislewise.models.training.arrays import (
    Flags,
    Floats,
    Ints,
    Matrix,
    to_matrix,
)
from aislewise.models.training.session_examples import Examples, common
from aislewise.models.training.session_terms import learn_terms, presence
from aislewise.schemas.settings.sessions import SessionOptions

_PAPER_C: Final = 1.0


def fit_paper(examples: Examples, hands: Ints, options: SessionOptions) -> tuple[Svm, Floats]:
    """The SVM, and each session's score from a fit that left out its hand of visitors."""
    held_out = np.zeros(len(hands))
    for hand in np.unique(hands):
        svm = _fit(examples.only(hands != hand), options)
        held_out[hands == hand] = [
            svm.score(session.items, session.categories, session.start)
            for session in examples.only(hands == hand).sessions
        ]
    return _fit(examples, options), held_out


def solve_svm(
    matrix: Matrix, names: list[str], male: Flags, weights: Floats | None = None
) -> tuple[dict[str, float], float]:
    """The coefficients and the intercept from liblinear, at the paper's settings."""
    # Slow to load, and the default design needs none of it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if not names:
        return {}, 0.0
    # liblinear reads only 32-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    # 0.1 is liblinear's own tolerance for this solver.
    svm = LinearSVC(C=_PAPER_C, dual=True, tol=0.1, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(matrix, male, weights)
    return dict(zip(names, svm.coef_[0].round(5).tolist(), strict=True)), float(svm.intercept_[0])


def _fit(examples: Examples, options: SessionOptions) -> Svm:
    """The stream keeps one number for a session, so the window here averages the sessions'
    weighted vectors, whose margin is the average of their margins.
    """
    present, names = presence(examples, options)
    rare = set(compress(names, ~common(present, examples.visitor)))
    brings = {
        term: list(filterfalse(rare.__contains__, more))
        for term, more in learn_terms(examples, options).brings.items()
        if term not in rare
    }
    terms = Terms(options.unigrams, options.bigrams, brings)
    bags = (terms.of(session.items, session.categories) for session in examples.sessions)
    matrix, names = to_matrix(
        weigh(filterfalse(rare.__contains__, bag), options.weighting) for bag in bags
    )
    windowed = _averaging(examples.visitor, options.reach) @ matrix
    solution = solve_svm(windowed, names, examples.male, examples.weights())
    return Svm(terms, options.weighting, *solution)


def _averaging(visitor: Ints, reach: int) -> Matrix:
    """The matrix that replaces each row by the mean of its window."""
    count = len(visitor)
    around = np.arange(count)[:, None] + np.arange(-reach, reach + 1)
    own = np.pad(visitor, reach, constant_values=-1)[around + reach] == visitor[:, None]
    rows = np.nonzero(own)[0]
    return csr_array((1 / own.sum(axis=1)[rows], (rows, around[own])), shape=(count, count))

"""Logistic regression with an offset, which scikit-learn's lacks, and a test of its worth."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from aislewise.models.training.arrays import Flags, Floats, Matrix

# One-sided, about 1 in 4,000: a little stricter than 0.001, as the best of a few fits is tested.
_BEYOND_CHANCE: Final = 3.5
# Next to none, yet enough to keep a weight finite where it separates the genders.
_SLIGHT_PENALTY: Final = 1e-3
_MOST_STEPS: Final = 50
# A step that promises to gain less than this share of the loss is the last.
_TOLERANCE: Final = 1e-5
# A step need only point the right way, since the next one corrects it.
_STEP_TOLERANCE: Final = 0.2
_MOST_STEP_ROUNDS: Final = 50
_STEP_LENGTHS: Final = [0.5**halvings for halvings in range(20)]


# Finding the loaded libraries takes longer than fitting a small shop.
_thread_pools: Final = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Fit under this. BLAS shares out any sum of over 10,000 terms, and its threads then spin.

    Those sums are too short to gain by it, so every other core would be kept busy for nothing.
    """
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def fit_logistic(
    features: Matrix,
    male: Flags,
    penalties: Floats,
    offset: Floats | float = 0.0,
    row_weights: Floats | float = 1.0,
    start: Floats | None = None,
) -> Floats:
    """The weights that minimise `log_loss` + Σ penalty · weight² / 2.

    Newton's method, with each step solved by conjugate gradients. Scaling those by each column's
    curvature lets best sellers and rare items converge together, however large the shop.
    """

    def loss_of(weights: Floats, odds: Floats) -> float:
        return log_loss(odds, male, row_weights) + float(penalties @ weights**2) / 2

    transposed = features.T
    squares = transposed.copy()
    squares.data **= 2
    weights = np.zeros(features.shape[1]) if start is None else start
    odds = features @ weights + offset
    loss = loss_of(weights, odds)
    for _ in range(_MOST_STEPS):
        p_male = expit(odds)
        downhill = transposed @ (row_weights * (male - p_male)) - penalties * weights
        curvature = row_weights * p_male * (1 - p_male)
        step = _newton_step(features, transposed, squares, curvature, penalties, downhill)
        change, promised = features @ step, float(downhill @ step) / 2
        for length in _STEP_LENGTHS:
            trial = weights + length * step, odds + length * change
            if (lower := loss_of(*trial)) <= loss:
                (weights, odds), loss = trial, lower
                break
        if promised <= _TOLERANCE * loss:
            break
    return weights


def _newton_step(
    features: Matrix,
    transposed: Matrix,
    squares: Matrix,
    curvature: Floats,
    penalties: Floats,
    downhill: Floats,
) -> Floats:
    scale = (squares @ curvature + penalties) ** -0.5

    def bend(scaled: Floats) -> Floats:
        step = scale * scaled
        return np.asarray(scale * (transposed @ (curvature * (features @ step)) + penalties * step))

    hessian = LinearOperator((len(scale),) * 2, bend, dtype=float)
    scaled, _ = cg(hessian, scale * downhill, rtol=_STEP_TOLERANCE, maxiter=_MOST_STEP_ROUNDS)
    return np.asarray(scale * scaled)


def fit_with_intercept(
    features: Matrix, male: Flags, penalty: float = _SLIGHT_PENALTY, offset: Floats | float = 0.0
) -> tuple[Floats, float]:
    """The weights, under one penalty, and the intercept."""
    ones = sparse.csr_array(np.ones((len(male), 1)))
    penalties = np.append(np.full(features.shape[1], penalty), _SLIGHT_PENALTY)
    found = fit_logistic(sparse.hstack([features, ones], format="csr"), male, penalties, offset)
    return found[:-1], float(found[-1])


def fit_line(scores: Floats, male: Flags) -> tuple[float, float]:
    """The slope and intercept that turn scores into log-odds. A backward slope becomes 0."""
    (slope,), intercept = fit_with_intercept(sparse.csr_array(scores[:, None]), male)
    if slope <= 0:
        return 0.0, float(np.log(male.sum() / (~male).sum()))
    return float(slope), intercept


def log_loss(odds: Floats, male: Flags | Floats, row_weights: Floats | float = 1.0) -> float:
    """Summed over the rows.

    >>> round(log_loss(np.array([0.0, 800.0, -800.0]), np.array([True, True, True])), 3)
    800.693
    """
    # This is np.logaddexp(0, odds), at a fraction of its cost.
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    return float((row_weights * (softplus - male * odds)).sum())


def beats_chance(scores: Floats, male: Flags) -> bool:
    """Whether men's scores rank above women's by more than luck (Mann and Whitney's test)."""
    _, group, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return False
    ranks = (np.cumsum(sizes) - sizes / 2)[group]
    return bool(np.corrcoef(ranks, male)[0, 1] * np.sqrt(len(male) - 1) > _BEYOND_CHANCE)

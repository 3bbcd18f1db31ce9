"""Logistic regression with an offset, which scikit-learn's lacks, and a test of its worth."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# One-sided, about 1 in 4,000: a little stricter than 0.001, as the best of a few fits is tested.
_BEYOND_CHANCE: Final = 3.5


def fit_logistic(
    features: Any, male: Flags, offset: Floats | float = 0.0, penalty: float = 1e-3
) -> tuple[Floats, float]:
    """The weights, under an L2 penalty, and the intercept. `features` is dense or sparse."""
    # The intercept moves in steps about as long as a weight's, or the search would crawl.
    step = 1 / np.sqrt(len(male)) * max(1.0, np.sqrt((features**2).sum(axis=0).max()))

    def loss(trial: Floats) -> tuple[float, Floats]:
        weights = trial[:-1]
        odds = features @ weights + trial[-1] * step + offset
        error = expit(odds) - male
        gradient = np.append(error @ features + penalty * weights, error.sum() * step)
        return log_loss(odds, male) + penalty * float(weights @ weights) / 2, gradient

    start = np.zeros(features.shape[1] + 1)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    return best[:-1], float(best[-1] * step)


def fit_line(scores: Floats, male: Flags) -> tuple[float, float]:
    """The slope and intercept that turn scores into log-odds. A backward slope becomes 0."""
    (slope,), intercept = fit_logistic(scores[:, None], male)
    if slope <= 0:
        return 0.0, float(np.log(male.sum() / (~male).sum()))
    return float(slope), intercept


def log_loss(odds: Floats, male: Flags) -> float:
    return float(np.logaddexp(0, odds).sum() - odds[male].sum())


def beats_chance(scores: Floats, male: Flags) -> bool:
    """Whether men's scores rank above women's by more than luck (Mann and Whitney's test)."""
    _, group, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - sizes / 2)[group]
    if len(sizes) == 1:
        return False
    return bool(np.corrcoef(ranks, male)[0, 1] * np.sqrt(len(male) - 1) > _BEYOND_CHANCE)

"""Fit the leanings: a logistic regression in which a category starts from its parent's leaning."""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from math import sqrt
from typing import Final

import numpy as np

from aislewise.models.sessions.leanings import HOUR, PARTS, Leanings
from aislewise.models.sessions.odds import logit
from aislewise.models.sessions.visitors import Session
from aislewise.models.training.session_examples import (
    Examples,
    Flags,
    Floats,
    Ints,
    common,
    to_matrix,
)

# Standard deviations of the normal priors on a leaning, in log-odds. The first two kinds of
# leaning choose theirs by cross-validation.
_SPREADS: Final = (0.02, 0.1, 0.2, 0.4, 0.8, 1.6)
_FIRST_SPREAD: Final = 2
_RHYTHM_SPREAD: Final = 0.1
# There are few top categories and they differ the most.
_TOP_FACTOR: Final = 4
_DEEPEST: Final = 8
_TUNING_SESSIONS: Final = 30_000
# The day's rhythm is two smooth waves, as 24 free leanings would follow noise.
_ANGLES: Final = np.outer(np.arange(24) + 0.5, [1, 2]) * np.pi / 12
_WAVES: Final = np.hstack([np.sin(_ANGLES), np.cos(_ANGLES)])


def fit_leanings(examples: Examples, hands: Ints) -> tuple[Leanings, Floats]:
    """The leanings, and each session's score from a fit that left out its hand of visitors."""
    regression = _Regression(examples)
    parts = -(-len(hands) // _TUNING_SESSIONS)
    sample = examples.deal(parts, seed=1) == 0
    spreads = _tune(_Regression(examples.only(sample)) if parts > 1 else regression, hands[sample])
    leanings = regression.leanings(regression.fit(np.ones(len(hands), dtype=bool), *spreads))
    return leanings, regression.held_out(hands, *spreads)


def _tune(regression: "_Regression", hands: Ints) -> tuple[float, float]:
    """The spreads of categories and of items, by walking downhill on the held-out loss."""

    @cache
    def loss(at: tuple[int, int]) -> float:
        return regression.loss(regression.held_out(hands, _SPREADS[at[0]], _SPREADS[at[1]]))

    at = (_FIRST_SPREAD, _FIRST_SPREAD)
    while True:
        a, b = at
        steps = (at, (a - 1, b), (a + 1, b), (a, b - 1), (a, b + 1))
        best = min((to for to in steps if min(to) >= 0 and max(to) < len(_SPREADS)), key=loss)
        if best == at:
            return _SPREADS[a], _SPREADS[b]
        at = best


def _ancestry(path: str) -> Iterable[str]:
    """
    >>> list(_ancestry("Men/Shoes"))
    ['Men', 'Men/Shoes']
    """
    return accumulate(path.split("/")[:_DEEPEST], "{}/{}".format) if path else ()


def _shares(session: Session) -> tuple[dict[str, float], dict[str, float]]:
    """What each category and each item contributes to `Leanings.score`."""
    views = dict.fromkeys(zip(session.items, session.categories, strict=True))
    share = 1 / sqrt(len(views) or 1)
    paths: dict[str, float] = {}
    items: dict[str, float] = {}
    for item, path in views:
        paths[path] = paths.get(path, 0.0) + share
        items[item] = items.get(item, 0.0) + share
    return paths, items


class _Regression:
    """The columns are the categories at every depth, then the items, then the waves."""

    def __init__(self, examples: Examples) -> None:
        from scipy.sparse import csr_array, hstack

        shares = [_shares(session) for session in examples.sessions]
        by_path, paths = to_matrix(of_paths for of_paths, _ in shares)
        by_item, items = to_matrix(of_items for _, of_items in shares)
        ancestors, categories = to_matrix(dict.fromkeys(_ancestry(path), 1.0) for path in paths)
        views = hstack([by_path @ ancestors, by_item], format="csr")
        kept = np.flatnonzero(common(views, examples.visitor))
        names = categories + items
        self._names = [names[column] for column in kept.tolist()]
        self._categories = int(np.searchsorted(kept, len(categories)))
        self._top = np.array(["/" not in name for name in self._names[: self._categories]])
        views = views[:, kept]
        hours = [session.start // HOUR % 24 for session in examples.sessions]
        waves = _WAVES[hours] * (np.diff(views.indptr) > 0)[:, None]
        self._matrix = hstack([views, csr_array(waves)], format="csr")
        self._examples = examples
        self._weights = examples.weights()
        self._prior = logit(min(max(examples.share_male(), 1e-6), 1 - 1e-6))

    def fit(self, rows: Flags, category_spread: float, item_spread: float) -> Floats:
        """There is no intercept but the shop's mix, so a session of unknown views scores 0."""
        from scipy.optimize import minimize
        from scipy.special import expit

        matrix, weights, male = self._matrix[rows], self._weights[rows], self._examples.male[rows]
        spreads = np.full(matrix.shape[1], item_spread)
        spreads[: self._categories] = category_spread * np.where(self._top, _TOP_FACTOR, 1)
        spreads[len(self._names) :] = _RHYTHM_SPREAD
        # Scaling by the curvature lets common and rare columns converge together.
        scale = (matrix.power(2).T @ weights / 5 + spreads**-2) ** -0.5
        transposed = matrix.T

        def objective(scaled: Floats) -> tuple[float, Floats]:
            leanings = scaled * scale
            scores, pull = matrix @ leanings, leanings / spreads**2
            errors = weights * (expit(scores + self._prior) - male)
            loss = self.loss(scores, rows) + float(pull @ leanings) / 2
            return loss, (transposed @ errors + pull) * scale

        options = {"maxiter": 200, "ftol": 1e-7, "maxcor": 5}
        found = minimize(objective, 0 * scale, jac=True, method="L-BFGS-B", options=options)
        leanings: Floats = found.x * scale
        return leanings

    def loss(self, scores: Floats, rows: Flags | slice = slice(None)) -> float:
        log_odds = scores + self._prior
        losses = np.logaddexp(0, log_odds) - self._examples.male[rows] * log_odds
        return float(self._weights[rows] @ losses)

    def held_out(self, hands: Ints, category_spread: float, item_spread: float) -> Floats:
        scores = np.zeros(len(hands))
        for hand in np.unique(hands):
            leanings = self.fit(hands != hand, category_spread, item_spread)
            scores[hands == hand] = (self._matrix @ leanings)[hands == hand]
        return scores

    def leanings(self, fitted: Floats) -> Leanings:
        views, waves = np.split(fitted * PARTS, [len(self._names)])
        named = list(zip(self._names, views.round().astype(int).tolist(), strict=True))
        own = dict(named[: self._categories])
        return Leanings(
            {path: sum(own.get(above, 0) for above in _ancestry(path)) for path in own},
            {item: leaning for item, leaning in named[self._categories :] if leaning},
            (_WAVES @ waves).round().astype(int).tolist(),
        )

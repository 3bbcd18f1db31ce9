"""Fit the leanings: a logistic regression in which a category starts from its parent's leaning."""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from math import sqrt
from typing import Final

import numpy as np
from scipy.sparse import csr_array, hstack

from aislewise.models.sessions.leanings import HOUR, PARTS, Leanings
from aislewise.models.sessions.odds import logit
from aislewise.models.sessions.visitors import Session
from aislewise.models.training.arrays import (
    Flags,
    Floats,
    Ints,
    incidence,
    to_matrix,
)
from aislewise.models.training.logistic import fit_logistic, log_loss
from aislewise.models.training.session_examples import Examples, common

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
    regression = tuning = _Regression(examples, hands)
    if len(hands) > _TUNING_SESSIONS:
        sample = examples.sample(_TUNING_SESSIONS, seed=1)
        tuning = _Regression(examples.only(sample), hands[sample])
    spreads = _tune(tuning)
    held_out = regression.held_out(*spreads)
    return regression.leanings(*spreads), held_out


def _tune(regression: "_Regression") -> tuple[float, float]:
    """The spreads of categories and of items, by walking downhill on the held-out loss."""

    @cache
    def loss(at: tuple[int, int]) -> float:
        return regression.loss(regression.held_out(_SPREADS[at[0]], _SPREADS[at[1]]))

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

    def __init__(self, examples: Examples, hands: Ints) -> None:
        shares = [_shares(session) for session in examples.sessions]
        by_path, paths = to_matrix(of_paths for of_paths, _ in shares)
        by_item, items = to_matrix(of_items for _, of_items in shares)
        ancestors, categories = incidence(map(_ancestry, paths))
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
        self._male, self._hands = examples.male, hands
        # Each hand starts from its last fit, which saw no more of it than this one will.
        self._last: dict[int, Floats] = {}
        self._weights = examples.weights()
        self._prior = logit(min(max(examples.share_male(), 1e-6), 1 - 1e-6))

    def loss(self, scores: Floats) -> float:
        return log_loss(scores + self._prior, self._male, self._weights)

    def held_out(self, category_spread: float, item_spread: float) -> Floats:
        penalties = self._penalties(category_spread, item_spread)
        scores = np.zeros(len(self._hands))
        for hand in np.unique(self._hands).tolist():
            apart = self._hands == hand
            self._last[hand] = self._fit(~apart, penalties, self._last.get(hand))
            scores[apart] = (self._matrix @ self._last[hand])[apart]
        return scores

    def leanings(self, category_spread: float, item_spread: float) -> Leanings:
        everyone = np.ones(len(self._hands), dtype=bool)
        fitted = self._fit(everyone, self._penalties(category_spread, item_spread), None)
        views, waves = np.split(fitted * PARTS, [len(self._names)])
        named = list(zip(self._names, views.round().astype(int).tolist(), strict=True))
        own = dict(named[: self._categories])
        return Leanings(
            {path: sum(own.get(above, 0) for above in _ancestry(path)) for path in own},
            {item: leaning for item, leaning in named[self._categories :] if leaning},
            (_WAVES @ waves).round().astype(int).tolist(),
        )

    def _penalties(self, category_spread: float, item_spread: float) -> Floats:
        spreads = np.full(self._matrix.shape[1], item_spread)
        spreads[: self._categories] = category_spread * np.where(self._top, _TOP_FACTOR, 1)
        spreads[len(self._names) :] = _RHYTHM_SPREAD
        return spreads**-2

    def _fit(self, rows: Flags, penalties: Floats, start: Floats | None) -> Floats:
        """There is no intercept but the shop's mix, so a session of unknown views scores 0."""
        features, male, weights = self._matrix[rows], self._male[rows], self._weights[rows]
        return fit_logistic(features, male, penalties, self._prior, weights, start)

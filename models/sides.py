"""Which items' buyers changed sides, and whether that is more than chance.

An item's lean is the log-odds that a buyer is a man, less that of the whole shop. From one span
of time to the next, an item either keeps its lean, give or take a wobble, or moves by at least
`SMALLEST_MOVE` on the score's scale of -1 to 1. Besides that, all items may shift together, as
when a campaign brings more women. That shift is fitted, and is no move. Nor is it one when an item
runs out of new buyers on one side, having sold to most of them: the other side must have gained.

Leans lie on a grid, and how common each is comes from the shop's own buyers (empirical Bayes). The
evidence is the likelihood ratio of "some share of the items moved" to "none did". Without a
change its mean is about 1, so it passes 1,000 in fewer than one window in 1,000.
"""

from collections.abc import Sequence
from math import exp, log
from typing import Final, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aislewise.models.score import score
from aislewise.schemas.drift import Move

Counts = NDArray[np.int32]
_Floats = NDArray[np.float64]

# Buyers are summed over the last so many windows. The longest span holds the past, and each of
# the others is tried as the time since the change, since a slow shop needs several windows.
SPANS: Final = (1, 2, 4, 8, 36)
# From neutral to one gender is about 0.9, and from one gender to the other about 1.8.
SMALLEST_MOVE: Final = 0.7
_EVIDENCE: Final = log(1_000)
_SHARE_TO_ALERT: Final = 0.02
# A side has gained if its buyers pass what was expected by this factor, and then by this many
# standard deviations.
_GAIN: Final = 1.2
_GAIN_DEVIATIONS: Final = 2.0
_CONFIDENCE: Final = 0.95
_SHARES: Final = np.array([0.001, 0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.25, 0.5, 0.9])

_STEP: Final = 0.5
# Standard deviations of a lean that stays: the usual one, and that of a restless shop.
_WOBBLE: Final = 0.5
_WIDE_WOBBLE: Final = 1.0
# The log-odds against a restless shop, without which it would explain away a small one's moves.
_AGAINST_RESTLESS: Final = 12.0
_LEANS: Final = np.arange(-12, 13) * _STEP
# The leans again, with room on both sides for the shift of the whole shop.
_SHIFTED: Final = np.arange(-22, 23) * _STEP
_SHIFTS: Final = np.arange(-10, 11) * _STEP
# Larger shifts are rarer. In log-odds.
_AGAINST_SHIFTS: Final = 2 * abs(_SHIFTS)
_IS_MOVE: Final = abs(np.subtract.outer(*[np.tanh(_LEANS / 2)] * 2)) >= SMALLEST_MOVE
# Until the shop's data say otherwise, every share of men is as likely as any other. Items with one
# buyer each say nothing, and taking those to be all for one gender would make moves of mere chance.
_ASSUMED: Final = np.cosh(_LEANS / 2) ** -2 / (np.cosh(_LEANS / 2) ** -2).sum()
_ASSUMED_ITEMS: Final = 5
_TINY: Final = 1e-100


class Finding(NamedTuple):
    """`moves` has the largest first, and `share` estimates how many moved, named or not."""

    compared: int = 0
    share: float = 0.0
    evidence: float = 0.0
    moves: tuple[Move, ...] = ()

    @property
    def is_alarming(self) -> bool:
        return bool(self.moves) and self.evidence >= _EVIDENCE and self.share >= _SHARE_TO_ALERT


def find_moves(item_ids: list[str], buyers: Counts, purchases: Sequence[int]) -> Finding:
    """`buyers[item, span]` is its new men and women in the last `SPANS[span]` windows.

    `purchases[span]` is all of the shop's purchases in them, repeat ones included.

    >>> def spans(before, now):
    ...     return [now] * 4 + [np.add(before, now)]
    >>> dress, tie, tee = spans((5, 95), (1, 29)), spans((95, 5), (28, 2)), spans((6, 94), (27, 3))
    >>> found = find_moves(["dress", "tie", "tee"], np.array([dress, tie, tee]), spans(300, 90))
    >>> found.is_alarming, [move.item_id for move in found.moves]
    (True, ['tee'])
    """
    tried = []
    for span, recent in enumerate(purchases[:-1]):
        before, now = np.maximum([buyers[:, -1] - buyers[:, span], buyers[:, span]], 0)
        tried.append(_compare(item_ids, before, now, recent / max(1, purchases[-1] - recent)))
    best = max(tried, key=lambda finding: (finding.is_alarming, finding.evidence))
    if best.evidence < _EVIDENCE:
        return Finding(max(finding.compared for finding in tried))
    return best


class _Explanation(NamedTuple):
    """How well the buyers are explained with and without moves, as log-likelihoods."""

    with_moves: float
    without: float
    shift: float
    chances: _Floats

    @property
    def evidence(self) -> float:
        return self.with_moves - self.without


def _compare(item_ids: list[str], before: Counts, now: Counts, trade: float) -> Finding:
    """`trade` is the shop's purchases now over those before."""
    (rows,) = np.nonzero(before.any(axis=1) & now.any(axis=1))
    before, now = before[rows], now[rows]
    if len(rows) < 2:
        return Finding(len(rows))
    men, women = before.sum(axis=0) + 1
    factor = float(women / men)
    gained = _has_gained(before, now, trade)
    if not gained.any():
        return Finding(len(rows))
    best = _explain(before, now, gained, -log(factor), _WOBBLE)
    if best.evidence >= _EVIDENCE:
        restless = _explain(before, now, gained, -log(factor), _WIDE_WOBBLE)
        if restless.with_moves - _AGAINST_RESTLESS > best.with_moves:
            best = restless
        elif restless.without > best.with_moves:
            best = best._replace(without=restless.without)
    if best.evidence < _EVIDENCE:
        return Finding(len(rows), 0.0, best.evidence)
    moves = [
        move
        for n in np.flatnonzero(best.chances >= _CONFIDENCE)
        if (
            move := _move(item_ids[rows[n]], before[n], now[n], factor, best.shift, best.chances[n])
        )
    ]
    moves.sort(key=lambda move: (-abs(move.now - move.before), move.item_id))
    return Finding(len(rows), float(best.chances.mean()), best.evidence, tuple(moves))


def _has_gained(before: Counts, now: Counts, trade: float) -> NDArray[np.bool_]:
    """Whether either gender buys each item more than the shop's trade and mix would have it."""
    old, new = before.sum(axis=0) + 1, now.sum(axis=0) + 1
    growth = trade * (new / new.sum()) / (old / old.sum())
    expected = before * growth
    bar = _GAIN * expected + _GAIN_DEVIATIONS * np.sqrt(expected * (1 + growth))
    return np.asarray((now > bar).any(axis=1))


def _explain(
    before: Counts, now: Counts, gained: NDArray[np.bool_], centre: float, wobble: float
) -> _Explanation:
    stayed, moved = _likelihoods(before, now, centre, wobble)
    moved = np.where(gained[:, None], moved, np.minimum(moved, stayed))
    # Each explanation takes the shift that suits it best.
    without = float((np.log(stayed).sum(axis=0) - _AGAINST_SHIFTS).max())
    shift = int((np.log(0.9 * stayed + 0.1 * moved).sum(axis=0) - _AGAINST_SHIFTS).argmax())
    stayed, moved = stayed[:, shift], moved[:, shift]
    fits = np.log(np.outer(stayed, 1 - _SHARES) + np.outer(moved, _SHARES)).sum(axis=0)
    tries = len(_SHARES) * (len(SPANS) - 1)
    # However many moved, an item is named on its own evidence.
    share = min(_SHARES[fits.argmax()], 0.25)
    chances = share * moved / (share * moved + (1 - share) * stayed)
    with_moves = float(np.logaddexp.reduce(fits) - _AGAINST_SHIFTS[shift]) - log(tries)
    return _Explanation(with_moves, without, float(_SHIFTS[shift]), chances)


def _likelihoods(
    before: Counts, now: Counts, centre: float, wobble: float
) -> tuple[_Floats, _Floats]:
    """For each item and shift, how likely its recent buyers are if it stayed and if it moved."""
    leans = _fit(before, centre + _LEANS)
    common = _how_common(_fit(before + now, centre + _LEANS))
    leans *= common
    leans /= leans.sum(axis=1, keepdims=True)
    # A move may end on a side where the shop has had no item yet.
    landing = (common + common[::-1]) / 2
    near = np.exp(-0.5 * (np.subtract.outer(_LEANS, _LEANS) / wobble) ** 2)
    staying = 0.98 * _rows(near) + 0.02 * _rows(landing * ~_IS_MOVE)
    recent = sliding_window_view(_fit(now, centre + _SHIFTED), len(_LEANS), axis=1)
    # einsum, because a matrix product would wake BLAS's threads.
    stayed, moved = (
        np.einsum("il,isl->is", np.einsum("ik,kl->il", leans, step), recent) + _TINY
        for step in (staying, _rows(landing * _IS_MOVE))
    )
    return stayed, moved


def _fit(counts: Counts, log_odds: _Floats) -> _Floats:
    """The binomial likelihood of each item's counts at each of the odds, scaled to a top of 1."""
    men, women = counts[:, :1], counts[:, 1:]
    fit = men * log_odds - (men + women) * np.logaddexp(0, log_odds)
    scaled: _Floats = np.exp(np.maximum(fit - fit.max(axis=1, keepdims=True), -200))
    return scaled


def _how_common(fits: _Floats) -> _Floats:
    """A few steps of EM, from the assumed leans and with a few items' worth of them added."""
    common: _Floats = _ASSUMED
    for _ in range(8):
        found = common * np.einsum("il,i->l", fits, 1 / np.einsum("il,l->i", fits, common))
        common = (found + _ASSUMED_ITEMS * _ASSUMED) / (len(fits) + _ASSUMED_ITEMS)
    return common


def _rows(weights: _Floats) -> _Floats:
    shares: _Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def _move(
    item_id: str, before: Counts, now: Counts, factor: float, shift: float, chance: float
) -> Move | None:
    """None for an item that only failed to shift with the rest of the shop."""
    (old_men, old_women), (men, women) = before.tolist(), now.tolist()
    old = score(old_men, old_women, factor, pseudo_count=1)
    new, unshifted = (score(men, women, factor / exp(by), pseudo_count=1) for by in (shift, 0))
    if (unshifted - old) * (new - old) <= 0 or abs(unshifted - old) < SMALLEST_MOVE / 2:
        return None
    counts = old_men, old_women, men, women
    return Move(item_id, round(old, 3), round(new, 3), *counts, round(float(chance), 3))

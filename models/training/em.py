"""Expectation-Maximization over shoppers and items, anchored on the shoppers who are known.

The E step guesses each unknown shopper's gender from their items, and the M step counts those
guesses towards each item. Left alone, that loop settles on any split of the shop, such as campers
and cooks, and calls it gender. Four things hold it down:

- A known shopper's gender is never re-estimated.
- No evidence returns to where it came from: an item hears only what a buyer's other items say,
  and a shopper only what an item's other buyers say.
- It runs in folds, each blind to some known shoppers. How well it guesses those sets how far
  guesses are trusted, when to stop, and whether to tag anything at all.
- An item's skew is scaled to the skew that hidden shoppers really show on such items.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from scipy.special import betainc, expit, logit

from aislewise.models.model import Inferred
from aislewise.models.training.arrays import (
    Flags,
    Floats,
)
from aislewise.models.training.history import UNLISTED, Baskets, History
from aislewise.models.training.logistic import beats_chance, fit_line, log_loss
from aislewise.models.training.outcome import NotFitted
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL

_FEWEST_OF_A_GENDER: Final = 10
_FEWEST_BUYERS: Final = 5
_FOLDS: Final = 4
_MOST_ROUNDS: Final = 12
# An item's prior is worth this many buyers of the rarer gender.
_PRIOR_BUYERS: Final = 1.0
_FALSE_DISCOVERIES: Final = 0.04
_STEEPEST: Final = 3.0


class _Round(NamedTuple):
    loss: float
    # The score of each known shopper, from the fold that was blind to them.
    hidden_scores: Floats
    # By fold and purchase: the chance that the buyer is a man, going by their other purchases.
    guesses: list[Floats]


def fit_em(history: History, threshold: float) -> dict[str, Inferred]:
    """Tags for the products that have no stated one. `threshold` is the shop's, on the score."""
    baskets = Baskets([customer for customer in history.customers if customer.bought])
    if (rarer := baskets.rarer_gender()) < _FEWEST_OF_A_GENDER:
        raise NotFitted.too_few(_FEWEST_OF_A_GENDER, rarer, "with a purchase")
    products = [history.products.get(item_id, UNLISTED) for item_id in baskets.item_ids]
    shop = _Shop(baskets, [(MALE, FEMALE, NEUTRAL).index(p.worded) for p in products])
    best = _best(shop.rounds())
    if not beats_chance(best.hidden_scores, baskets.male[baskets.known]):
        raise NotFitted.no_bearing("Purchases")
    share, chance = shop.estimate(best.guesses)
    is_open = np.array([p.stated is None for p in products]) & (shop.buyers >= _FEWEST_BUYERS)
    score = np.tanh((logit(share) - logit(shop.share_male)) / 2)
    tagged = _discoveries(chance, is_open) & (np.abs(score) > threshold)
    men = np.rint(share * shop.buyers)
    return {
        baskets.item_ids[at]: Inferred(
            MALE if score[at] > 0 else FEMALE, int(men[at]), int(shop.buyers[at] - men[at])
        )
        for at in np.flatnonzero(tagged)
    }


class _Shop:
    """Arrays have an entry for each purchase unless their name says otherwise."""

    def __init__(self, baskets: Baskets, kinds: list[int]) -> None:
        self._baskets = baskets
        self._shopper, self._item = baskets.matrix.nonzero()
        self._kind = np.array(kinds)[self._item]
        self._shopper_folds = baskets.folds(_FOLDS)
        self._fold = self._shopper_folds[self._shopper]
        self._known, self._male = baskets.known[self._shopper], baskets.male[self._shopper]
        self.buyers = np.bincount(self._item)
        self.share_male = float(baskets.male[baskets.known].mean())
        self._share_bought = float(self._male[self._known].mean())
        self._prior = _PRIOR_BUYERS / min(self.share_male, 1 - self.share_male)

    def rounds(self) -> Iterator[_Round]:
        known = self._baskets.known
        male = self._baskets.male[known]
        # At first only the shoppers whom a fold can see count.
        evidence = [
            self._evidence(self._male.astype(float), self._seen(fold).astype(float))
            for fold in range(_FOLDS)
        ]
        for _ in range(_MOST_ROUNDS):
            scores = np.array([_totals(self._shopper, said) for said in evidence])
            hidden = scores[self._shopper_folds[known], known]
            slope, intercept = fit_line(hidden, male)
            odds = (slope * scores + intercept)[:, self._shopper]
            guesses = [expit(odds[fold] - slope * said) for fold, said in enumerate(evidence)]
            yield _Round(log_loss(slope * hidden + intercept, male), hidden, guesses)
            everyone = np.ones(len(self._item))
            evidence = [
                self._evidence(self._anchored(fold, guess), everyone)
                for fold, guess in enumerate(guesses)
            ]

    def estimate(self, guesses: list[Floats]) -> tuple[Floats, Floats]:
        """For each item, the share of men among its buyers and the chance that luck did it."""
        skews = np.zeros(len(self._item))
        for fold, guess in enumerate(guesses):
            male = self._anchored(fold, guess)
            others = self._skew(self._sums(male) - male, self.buyers[self._item] - 1)
            skews[self._fold == fold] = others[self._fold == fold]
        slope, intercept = fit_line(skews[self._known], self._male[self._known])
        male = np.where(self._known, self._male, np.mean(guesses, axis=0))
        men = _totals(self._item, male)
        share = expit(min(slope, _STEEPEST) * self._skew(men, self.buyers) + intercept)
        return share, self._chance(men, float(male.var() / (male.mean() * (1 - male.mean()))))

    def _seen(self, fold: int) -> Flags:
        seen: Flags = self._known & (self._fold != fold)
        return seen

    def _anchored(self, fold: int, guess: Floats) -> Floats:
        return np.where(self._seen(fold), self._male, guess)

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(_totals(self._item, values)[self._item])

    def _evidence(self, male: Floats, weight: Floats) -> Floats:
        """What each purchase says about its buyer, in log-odds, from the item's other buyers.

        An item with few buyers leans as do all the items with the same words or catalogue field.
        """
        men = male * weight
        mix = men.sum() / weight.sum()
        usual = (_totals(self._kind, men) + self._prior * mix) / (
            _totals(self._kind, weight) + self._prior
        )
        share = (self._sums(men) - men + self._prior * usual[self._kind]) / (
            self._sums(weight) - weight + self._prior
        )
        return np.asarray(logit(share) - logit(mix))

    def _skew(self, men: Floats, buyers: np.ndarray) -> Floats:
        share = (men + self._prior * self.share_male) / (buyers + self._prior)
        return np.asarray(logit(share) - logit(self.share_male))

    def _chance(self, men: Floats, dispersion: float) -> Floats:
        """A two-sided binomial test. Guesses scatter less than known genders do, by `dispersion`.

        The skew must be unlikely at the mix of the shoppers and at the mix of their purchases.
        """
        men, women = men / dispersion, np.maximum(self.buyers - men, 0) / dispersion
        low, high = sorted((self.share_male, self._share_bought))
        tiny = 1e-9
        tails = betainc(men + tiny, women + 1, high), betainc(women + tiny, men + 1, 1 - low)
        return np.asarray(2 * np.minimum(*tails))


def _totals(groups: np.ndarray, values: Floats) -> Floats:
    return np.asarray(np.bincount(groups, values), float)


def _best(rounds: Iterator[_Round]) -> _Round:
    """Go on while the guesses about hidden shoppers get better."""
    best = next(rounds)
    for later in rounds:
        if later.loss > best.loss * 0.995:
            return later if later.loss < best.loss else best
        best = later
    return best


def _discoveries(chance: Floats, tested: Flags) -> Flags:
    """Benjamini and Hochberg's procedure: few of the items that pass are there by luck."""
    ordered = np.sort(chance[tested])
    passing = ordered[ordered * len(ordered) <= _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1)]
    return np.asarray(tested & (chance <= passing.max(initial=-1.0)))

"""Learn what each trait of a product says about its buyer's gender.

This is a logistic regression over known shoppers, in the very form that the stream evaluates:
the log-odds that their tagged purchases already give, plus the leans of all their purchases over
the square root of their number. So the leans learn only what the tags leave unsaid.
"""

from collections.abc import Callable, Iterable
from math import sqrt
from random import Random
from typing import Final

import numpy as np
from scipy import sparse
from scipy.special import logit

from aislewise.models.leans import Leans, traits
from aislewise.models.preference import FEWEST_LEANING_ITEMS, Weights, tagged_odds
from aislewise.models.training.arrays import Flags, Floats, Matrix, incidence, rows_with
from aislewise.models.training.history import UNLISTED, Baskets, History
from aislewise.models.training.logistic import beats_chance, fit_with_intercept, log_loss
from aislewise.models.training.outcome import NotFitted
from aislewise.schemas.tags import FEMALE, MALE, Tag

_FEWEST_OF_A_GENDER: Final = 20
_MOST_SHOPPERS: Final = 50_000
# A rarer trait is noise, and its lean would give away the gender of the few who bought it.
_FEWEST_BUYERS: Final = 5
_DAMPING: Final = 5.0
_SMOOTHING: Final = 20.0
_PENALTIES: Final = (1.5, 0.4, 0.1, 0.025)
_FOLDS: Final = 3


def fit_leans(history: History, tag_of: Callable[[str], Tag]) -> tuple[Leans, Weights]:
    """`tag_of` gives a product's tag as the stream will count it, under the rest of the model."""
    known = [
        customer
        for customer in history.customers
        if customer.male is not None and len(customer.bought) >= FEWEST_LEANING_ITEMS
    ]
    baskets = Baskets(Random(0).sample(known, min(len(known), _MOST_SHOPPERS)))
    if (rarer := baskets.rarer_gender()) < _FEWEST_OF_A_GENDER:
        who = f"with {FEWEST_LEANING_ITEMS} purchases"
        raise NotFitted.too_few(_FEWEST_OF_A_GENDER, rarer, who)
    names, counts = _trait_counts(history, baskets)
    if not names:
        raise NotFitted(f"No word, category or item has {_FEWEST_BUYERS} known buyers.")
    problem = _Problem(baskets, counts, [tag_of(item_id) for item_id in baskets.item_ids])
    [(leans, intercept)] = problem.fit(baskets.known, [problem.best_penalty()])
    rounded = zip(names, leans.round(4).tolist(), strict=True)
    # The shop's own mix is taken out, or in a shop of mostly women everyone would start female.
    bias = intercept - float(logit(baskets.male.mean()))
    return Leans({name: lean for name, lean in rounded if lean}), Weights(round(bias, 4), _DAMPING)


def _trait_counts(history: History, baskets: Baskets) -> tuple[list[str], Matrix]:
    """The common traits, and how many of each shopper's products have each."""
    products = ((item, history.products.get(item, UNLISTED)) for item in baskets.item_ids)
    has, names = incidence(
        traits(item, one.title, one.category, one.worded) for item, one in products
    )
    counts = baskets.matrix @ has
    common = np.flatnonzero(rows_with(counts) >= _FEWEST_BUYERS)
    return [names[at] for at in common], counts[:, common]


class _Problem:
    def __init__(self, baskets: Baskets, counts: Matrix, tags: list[Tag]) -> None:
        self._baskets, self._male = baskets, baskets.male
        self._has = counts.sign()
        # A trait that the same few people buy again and again counts for less each time.
        self._steadiness = np.sqrt(self._has.sum(axis=0) / counts.sum(axis=0))
        size = np.sqrt(baskets.matrix.sum(axis=1) + _DAMPING)
        self._features = sparse.diags_array(1 / size) @ counts
        bought = [baskets.matrix @ np.array([tag == one for tag in tags]) for one in (MALE, FEMALE)]
        self._offset = np.array([tagged_odds(int(m), int(f)) for m, f in zip(*bought, strict=True)])

    def fit(self, rows: Flags, penalties: Iterable[float]) -> list[tuple[Floats, float]]:
        """The leans and the intercept under each penalty.

        A trait is penalised less the more it differs between the genders by itself.
        """
        men, women = (rows & self._male) @ self._has, (rows & ~self._male) @ self._has
        mix = (men.sum() + 1) / (men.sum() + women.sum() + 2)
        ratio = logit((men + _SMOOTHING * mix) / (men + women + _SMOOTHING)) - logit(mix)
        scale = np.sqrt(np.abs(ratio)) * self._steadiness
        features = self._features[rows]
        scale /= np.linalg.norm(features.data * scale[features.indices]) / sqrt(rows.sum()) or 1.0
        features.data *= scale[features.indices]
        male, offset = self._male[rows], self._offset[rows]
        fits = (fit_with_intercept(features, male, penalty, offset) for penalty in penalties)
        return [(weights * scale, intercept) for weights, intercept in fits]

    def best_penalty(self) -> float:
        """By cross-validation, which must also show that the leans are worth having."""
        male, held_out = self._male, self._held_out()
        losses = [log_loss(odds, male) for odds in held_out]
        best = int(np.argmin(losses))
        if not beats_chance(held_out[best], male):
            raise NotFitted.no_bearing("Purchases")
        _, intercept = fit_with_intercept(self._features[:, :0], male, offset=self._offset)
        if losses[best] >= log_loss(self._offset + intercept, male):
            raise NotFitted("Item tags alone told the gender of held-out users as well.")
        return _PENALTIES[best]

    def _held_out(self) -> Floats:
        """A row for each penalty: each shopper's log-odds, from the other folds alone."""
        odds, folds = np.tile(self._offset, (len(_PENALTIES), 1)), self._baskets.folds(_FOLDS)
        for fold in range(_FOLDS):
            apart = folds == fold
            for row, (leans, intercept) in zip(odds, self.fit(~apart, _PENALTIES), strict=True):
                row[apart] += (self._features @ leans)[apart] + intercept
        return odds

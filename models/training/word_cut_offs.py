"""How high a learned score must be to tag an item, judged on items that it was not fitted to."""

from itertools import product
from typing import Final, NamedTuple

import numpy as np
from scipy.stats import hypergeom

from aislewise.models.training.arrays import (
    Flags,
    Floats,
)

# No score reaches it, and unlike infinity it can be written as JSON.
NEVER: Final = 1e9

# Above the 0.99 that is wanted, because the best of many cut-offs flatters itself.
_PRECISION: Final = 0.995
_PRECISION_OF_EACH: Final = 0.95
# In a shop that is 99% for women, calling everything female is precise. This rules it out.
_OTHERS_MISTAKEN: Final = 0.05
_CHANCE: Final = 0.001
# Log odds. Whatever the held-out items allow, the words must say something.
_LEAST_SCORE: Final = 1.0
# How far above the first item left out a cut-off may lie, where the scores leave a wide gap.
_MARGIN: Final = 1.0
_MOST_CHOICES: Final = 300


class _Choice(NamedTuple):
    cut_off: float
    right: int
    wrong: int
    found: float


def choose_cut_offs(
    male_scores: Floats, is_male: Flags, female_scores: Floats, is_female: Flags
) -> tuple[float, float]:
    """The pair that finds the most of each gender, the rarer counting as much as the commoner."""
    pairs = (
        (male, female)
        for male, female in product(
            _choices(male_scores, is_male), _choices(female_scores, is_female)
        )
        if male.right + female.right
        >= _PRECISION * (male.right + female.right + male.wrong + female.wrong)
    )
    male, female = max(pairs, key=lambda pair: pair[0].found + pair[1].found)
    return male.cut_off, female.cut_off


def _choices(scores: Floats, is_right: Flags) -> list[_Choice]:
    """Every place to stop that is just short of a mistake, and too good to be chance."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > _LEAST_SCORE)]
    ranked = scores[order]
    following = np.append(ranked[1:], _LEAST_SCORE)
    # Items with one score pass or fail together.
    ends = np.flatnonzero(following < ranked)
    right = np.cumsum(is_right[order])[ends]
    taken = ends + 1
    wrong = taken - right
    total, of_gender = len(scores), int(is_right.sum())
    usable = np.flatnonzero(
        (np.diff(wrong, append=total + 1) > 0)
        & (right >= _PRECISION_OF_EACH * taken)
        & (wrong <= _OTHERS_MISTAKEN * (total - of_gender))
    )
    usable = usable[:: 1 + len(usable) // _MOST_CHOICES]
    usable = usable[hypergeom.sf(right[usable] - 1, total, of_gender, taken[usable]) <= _CHANCE]
    cut_offs = np.minimum((ranked + following) / 2, following + _MARGIN)[ends]
    return [_Choice(NEVER, 0, 0, 0.0)] + [
        _Choice(float(cut_offs[at]), int(right[at]), int(wrong[at]), right[at] / of_gender)
        for at in usable
    ]

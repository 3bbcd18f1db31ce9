"""A shop's own vocabulary, as `train` learned it from the items that already had a tag."""

from heapq import nlargest
from itertools import pairwise
from math import sqrt
from typing import Final

from msgspec import Struct

from aislewise.schemas.outputs import Evidence
from aislewise.schemas.spelling import prose, words
from aislewise.schemas.tags import FEMALE, MALE

_TELLING_WORDS: Final = 3
_MARKS: Final = "tcd"


def terms(title: str, description: str, category: str) -> list[str]:
    """An item's distinct words and pairs of words, each behind a letter for its field.

    >>> terms("Wrap dress", "<p>Soft</p>", "Sale")
    ['twrap', 'tdress', 'twrap dress', 'csale', 'dsoft']
    """
    found = []
    for mark, text in zip(_MARKS, (title, category, prose(description)), strict=True):
        said = words(text)
        found += [mark + word for word in said]
        found += [f"{mark}{first} {second}" for first, second in pairwise(said)]
    return list(dict.fromkeys(found))


class Weights(Struct, array_like=True, frozen=True, gc=False):
    """One number for each of three linear scores.

    `male` and `female` set that gender against all other tagged items. `gendered` sets both
    against the rest of the shop.
    """

    male: float
    female: float
    gendered: float


class LearnedWords(Struct, frozen=True):
    """A score is the sum of an item's weights, over the square root of its number of terms.

    An item is tagged when its scores reach the `cut_offs` for one gender and for `gendered`.
    """

    weights: dict[str, Weights]
    cut_offs: Weights

    def read(self, title: str, description: str, category: str) -> Evidence | None:
        found = terms(title, description, category)
        weights = self.weights
        known = [term for term in found if term in weights]
        if not known:
            return None
        male = female = gendered = 0.0
        for term in known:
            weight = weights[term]
            male += weight.male
            female += weight.female
            gendered += weight.gendered
        norm = sqrt(len(found))
        is_male, is_female = (
            male / norm >= self.cut_offs.male,
            female / norm >= self.cut_offs.female,
        )
        if is_male == is_female or gendered / norm < self.cut_offs.gendered:
            return None
        return Evidence("learned", MALE if is_male else FEMALE, self._reason(known, is_male))

    def _reason(self, known: list[str], is_male: bool) -> str:
        return (
            "Its words are those of this shop's " + ("men's" if is_male else "women's") + " items."
        )

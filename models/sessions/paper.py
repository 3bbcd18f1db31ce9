"""The design of "Customer gender prediction system on hierarchical E-commerce data".

A session is a bag of terms, which are weighted and given to a linear SVM.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from math import fsum, sqrt
from typing import Annotated, Final

from msgspec import Meta, Struct

from aislewise.schemas.settings.sessions import Weighting

# No category's name holds a slash, so these keep items, bi-grams and labels apart from names.
ITEM: Final = "/"
LABEL: Final = "///"

_Coefficient = Annotated[float, Meta(ge=-1e6, le=1e6)]


def hierarchy(item: str, path: str) -> list[str]:
    """A view's ids from the most general category down to the item."""
    return [*path.split("/"), ITEM + item] if path else [ITEM + item]


def grams(ids: Sequence[str], unigrams: bool, bigrams: bool) -> list[str]:
    """
    >>> grams(hierarchy("D", "A/B"), unigrams=True, bigrams=True)
    ['A', 'B', '/D', 'A/B', 'B//D']
    """
    pairs = [f"{parent}/{child}" for parent, child in pairwise(ids)] if bigrams else []
    return [*ids, *pairs] if unigrams else pairs


@lru_cache(maxsize=2**14)
def _view_terms(item: str, path: str, unigrams: bool, bigrams: bool) -> list[str]:
    return grams(hierarchy(item, path), unigrams, bigrams)


class Terms(Struct, frozen=True, forbid_unknown_fields=True):
    """`brings` lists what a term adds to its session: label features and identical hierarchy."""

    unigrams: bool
    bigrams: bool
    brings: dict[str, list[str]] = {}

    def of(self, items: Iterable[str], categories: Iterable[str]) -> list[str]:
        """A session's terms, with repeats."""
        terms = []
        for item, path in zip(items, categories, strict=True):
            terms += _view_terms(item, path, self.unigrams, self.bigrams)
        brings = self.brings
        return terms + [more for term in terms if term in brings for more in brings[term]]


def weigh(terms: Iterable[str], weighting: Weighting) -> Mapping[str, float]:
    """The paper's equations 1 (binary), 2 (cosine) and 3 (normalised term frequency).

    >>> [weigh("aaabcd", weighting)["a"] for weighting in ("binary", "cosine", "tf")]
    [1.0, 0.5, 0.75]
    """
    if weighting == "tf":
        return {term: count / (count + 1) for term, count in Counter(terms).items()}
    present = dict.fromkeys(terms, 1.0)
    if weighting == "cosine" and present:
        return dict.fromkeys(present, 1 / sqrt(len(present)))
    return present


class Svm(Struct, frozen=True, forbid_unknown_fields=True, tag="paper", tag_field="design"):
    terms: Terms
    weighting: Weighting
    coefficients: dict[str, _Coefficient]
    intercept: _Coefficient

    def score(self, items: Sequence[str], categories: Sequence[str], start: int) -> float:
        return self.margin(self.terms.of(items, categories))

    def margin(self, terms: Iterable[str]) -> float:
        """Above 0 is male. Exactly 0 when no term is known."""
        known = self.coefficients
        weights = weigh(filter(known.__contains__, terms), self.weighting)
        if not weights:
            return 0.0
        return self.intercept + fsum([known[term] * weight for term, weight in weights.items()])

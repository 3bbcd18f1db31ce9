"""The design of "Customer gender prediction system on hierarchical E-commerce data".

A session is a bag of terms, which are weighted and given to a linear SVM.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from math import fsum, sqrt
from typing import Annotated, Final

from msgspec import Meta, Struct

from aislewise.schemas.settings.sessions import Weighting

# No category's name holds a slash, so these keep items, bi-grams and labels apart from names.
ITEM: Final = "/"
LABEL: Final = "///"
_CACHED_VIEWS: Final = 2**14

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


@lru_cache(maxsize=_CACHED_VIEWS)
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


class Svm(
    Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag="paper", tag_field="design"
):
    terms: Terms
    weighting: Weighting
    coefficients: dict[str, _Coefficient]
    intercept: _Coefficient

    def score(self, items: Sequence[str], categories: Sequence[str], start: int) -> float:
        # Unknown items are all alike, so they share their category's place in the cache.
        known = map(self._items.get, items)
        return self._margin(chain.from_iterable(map(self._known_terms, known, categories)))

    def margin(self, terms: Iterable[str]) -> float:
        """Above 0 is male. Exactly 0 when no term is known."""
        return self._margin(filter(self.coefficients.__contains__, terms))

    def _margin(self, known: Iterable[str]) -> float:
        """The dot product with `weigh`, which is spelled out where the weights are all equal."""
        of_term = self.coefficients.__getitem__
        if self.weighting == "tf":
            parts = [of_term(term) * weight for term, weight in weigh(known, "tf").items()]
        else:
            parts = list(map(of_term, set(known)))
        if not parts:
            return 0.0
        return self.intercept + fsum(parts) / (
            sqrt(len(parts)) if self.weighting == "cosine" else 1
        )

    @cached_property
    def _items(self) -> dict[str, str]:
        """Every item that is in a term, alone or after its category."""
        ids = (
            t[1:] if t.startswith(ITEM) else t.partition("/" + ITEM)[2] for t in self.coefficients
        )
        return {item: item for item in ids}

    @cached_property
    def _known_terms(self) -> Callable[[str | None, str], list[str]]:
        terms, coefficients = self.terms, self.coefficients

        @lru_cache(maxsize=_CACHED_VIEWS)
        def known_terms(item: str | None, path: str) -> list[str]:
            return [term for term in terms.of([item or ""], [path]) if term in coefficients]

        return known_terms

"""A shop's own vocabulary, as `train` learned it from the items that already had a tag."""

from functools import lru_cache
from heapq import nlargest
from math import sqrt
from typing import Final

from msgspec import Struct

from aislewise.schemas.outputs import Evidence
from aislewise.schemas.spelling import prose, words
from aislewise.schemas.tags import FEMALE, MALE

TITLE: Final = "t"
DESCRIPTION: Final = "d"
CATEGORY: Final = "c"
_TELLING_WORDS: Final = 3
_SHORTEST_TELLING: Final = 3


def field_terms(title: str, description: str, category: str) -> list[list[str]]:
    """Each field's distinct words and pairs of words, behind a letter that marks the field.

    >>> field_terms("Wrap dress", "<p>Soft</p>", "Sale")
    [['twrap', 'tdress', 'twrap dress'], ['dsoft'], ['csale']]
    """
    return [
        terms(TITLE, words(title)),
        terms(DESCRIPTION, words(prose(description))) if description else [],
        _category_terms(category),
    ]


def terms(mark: str, said: list[str]) -> list[str]:
    marked = [mark + word for word in said]
    pairs = map(" ".join, zip(marked, said[1:], strict=False))
    return list(dict.fromkeys([*marked, *pairs]))


@lru_cache(maxsize=4096)
def _category_terms(category: str) -> list[str]:
    return terms(CATEGORY, words(category))


class Scores(Struct, array_like=True, frozen=True, gc=False):
    """One number for each of three linear scores.

    `male` and `female` set that gender against all other tagged items. `gendered` sets both
    against the rest of the shop, so that a pink phone case isn't taken for a pink blouse.
    """

    male: float
    female: float
    gendered: float


class TermWeights(Scores, frozen=True, gc=False):
    on_tagged_items: bool


class LearnedWords(Struct, frozen=True):
    """A field scores the sum of its terms' weights, over the square root of their number.

    An item is tagged when its fields together reach the `cut_offs` for one gender and for
    `gendered`, and at least the share `familiar` of its words were seen on tagged items.
    """

    weights: dict[str, TermWeights]
    cut_offs: Scores
    familiar: float

    def read(self, title: str, description: str, category: str) -> Evidence | None:
        fields = field_terms(title, description, category)
        scores, cut_offs = self._scores(fields), self.cut_offs
        is_male, is_female = scores.male >= cut_offs.male, scores.female >= cut_offs.female
        if is_male == is_female or scores.gendered < cut_offs.gendered:
            return None
        if self._familiar_share(fields) < self.familiar:
            return None
        telling = ", ".join(f'"{text}"' for text in self._telling(fields, is_male))
        whose = "men's" if is_male else "women's"
        reason = f"It is worded like this shop's {whose} items: {telling}."
        return Evidence("learned", MALE if is_male else FEMALE, reason)

    def _scores(self, fields: list[list[str]]) -> Scores:
        male = female = gendered = 0.0
        for field in filter(None, fields):
            scale = 1 / sqrt(len(field))
            for weight in filter(None, map(self.weights.get, field)):
                male += scale * weight.male
                female += scale * weight.female
                gendered += scale * weight.gendered
        return Scores(male, female, gendered)

    def _familiar_share(self, fields: list[list[str]]) -> float:
        seen = [self.weights.get(term) for field in fields for term in field if " " not in term]
        return sum(one is not None and one.on_tagged_items for one in seen) / len(seen)

    def _telling(self, fields: list[list[str]], is_male: bool) -> list[str]:
        """The terms that added most, with no word said twice."""
        pulls = [
            ((weight.male if is_male else weight.female) / sqrt(len(field)), term[1:])
            for field in fields
            for term in field
            if (weight := self.weights.get(term)) is not None
        ]
        telling: list[str] = []
        said: set[str] = set()
        for pull, text in nlargest(3 * _TELLING_WORDS, pulls):
            is_word = len(text) >= _SHORTEST_TELLING or not telling
            if pull > 0 and is_word and said.isdisjoint(text.split()):
                telling.append(text)
                said.update(text.split())
        return telling[:_TELLING_WORDS]

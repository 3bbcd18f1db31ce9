"""How well an item's words alone give its tag."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aislewise.models.evaluation.halves import is_even
from aislewise.models.evaluation.labelled import LabelledItem, Tally
from aislewise.models.item_tag import read_card
from aislewise.models.keywords.reader import Keywords
from aislewise.models.model import ShopModel
from aislewise.models.training.logistic import one_thread
from aislewise.models.training.words import Example, fit_words
from aislewise.schemas.outputs import Evidence
from aislewise.schemas.state import Listing
from aislewise.schemas.tags import FEMALE, MALE


class Verdict(NamedTuple):
    item: LabelledItem
    evidence: Evidence | None

    @property
    def is_wrong(self) -> bool:
        tag = self.evidence.tag if self.evidence else None
        return tag in (MALE, FEMALE) and tag != self.item.label


def tally(verdicts: Iterable[Verdict]) -> Tally:
    return Tally((item.label, evidence.tag if evidence else None) for item, evidence in verdicts)


def learn_from_even(items: Sequence[LabelledItem], keywords: Keywords) -> ShopModel:
    """As `train` would: it sees the odd products' text, and not their labels."""
    examples = (
        Example(title, description, category, label if is_even(product) else None)
        for product, title, description, category, label in items
    )
    with one_thread():
        return ShopModel(words=fit_words(examples, keywords))


def judge_titles(items: Sequence[LabelledItem], keywords: Keywords) -> list[Verdict]:
    alone = (item._replace(description="", category="") for item in items)
    return judge(list(alone), keywords, None)


def judge(
    items: Sequence[LabelledItem], keywords: Keywords, model: ShopModel | None
) -> list[Verdict]:
    """What the pipeline says of each item before its first sale."""
    verdicts = []
    for item in items:
        listing = Listing(
            title=(0, item.title), description=(0, item.description), category=(0, item.category)
        )
        card = read_card(item.product, listing, keywords, model, now=0)
        verdicts.append(Verdict(item, next(iter(card.stated + card.guessed), None)))
    return verdicts

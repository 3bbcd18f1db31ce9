"""Learn words from half of a labelled catalogue."""

from collections.abc import Sequence

from aislewise.models.evaluation.labelled import LabelledItem
from aislewise.models.evaluation.wording import is_even
from aislewise.models.keywords.reader import Keywords
from aislewise.models.model import ShopModel
from aislewise.models.training.logistic import one_thread
from aislewise.models.training.words import Example, fit_words


def learn_from_even(items: Sequence[LabelledItem], keywords: Keywords) -> ShopModel:
    """As `train` would: it sees the odd products' text, and not their labels."""
    examples = (
        Example(title, description, category, label if is_even(product) else None)
        for product, title, description, category, label in items
    )
    with one_thread():
        return ShopModel(words=fit_words(examples, keywords))

"""Learn a shop's own vocabulary from the items that already have a tag.

Two questions are fitted apart. Which gender is an item for, if it is for one? The tagged items
answer that. Is it the kind of item that is for one? Only the rest of the catalogue can answer
that, by showing which kinds never get a tag (after Elkan and Noto's positive-unlabelled learning).
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import sqrt
from typing import Final, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse, special

from aislewise.models.keywords.learned import (
    CATEGORY,
    DESCRIPTION,
    TITLE,
    LearnedWords,
    Scores,
    TermWeights,
    terms,
)
from aislewise.models.keywords.reader import Keywords, load_keywords
from aislewise.models.training.arrays import (
    Flags,
    Floats,
    Ints,
    Matrix,
    rows_with,
    to_matrix,
)
from aislewise.models.training.logistic import fit_logistic, fit_with_intercept, log_loss
from aislewise.models.training.word_cut_offs import NEVER, choose_cut_offs
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.spelling import prose
from aislewise.schemas.tags import FEMALE, MALE, Tag

_FOLDS: Final = 5
_FEWEST_OF_EACH: Final = 5
# Past these, a sample stands for the catalogue and the rarest terms are left out.
_MOST_EXAMPLES: Final = 50_000
_MOST_TERMS: Final = 60_000
_GENDER_PENALTY: Final = 1 / 30
# A rarer term marks a product rather than a kind of product.
_FEWEST_OF_A_KIND: Final = 3
_GENDERED_PENALTIES: Final = (50.0, 5.0, 0.5)
# An item is of a gendered kind if its like are tagged this often, relative to a typical tagged one.
_GENDERED_SHARE: Final = 0.5
_FAMILIAR: Final = 0.5
_UNFAMILIAR_TAGGED: Final = 0.01


class Example(NamedTuple):
    """An item, with None for its tag if nothing has decided it."""

    title: str
    description: str
    category: str
    tag: Tag | None


def fit_words(examples: Iterable[Example], keywords: Keywords | None = None) -> LearnedWords | None:
    """None when held-out items don't show that words tell this shop's genders apart."""
    chosen = _sample(examples)
    tags = np.array([example.tag or "" for example in chosen], dtype=str)
    is_male, is_female, is_tagged = tags == MALE, tags == FEMALE, tags != ""
    if min(is_male.sum(), is_female.sum()) < _FEWEST_OF_EACH:
        return None
    keywords = keywords or load_keywords(ShopSettings().keyword_languages, ())
    vocabulary, features, word_counts = _features(chosen, keywords)
    if not vocabulary:
        return None
    folds = np.array([_fold(example) for example in chosen])
    tagged, tagged_folds = features[is_tagged], folds[is_tagged]
    male, male_scores = _fit_gender(tagged, is_male[is_tagged], tagged_folds)
    female, female_scores = _fit_gender(tagged, is_female[is_tagged], tagged_folds)
    cut_offs = choose_cut_offs(male_scores, is_male[is_tagged], female_scores, is_female[is_tagged])
    if min(cut_offs) == NEVER:
        return None
    gendered, gendered_cut_off = _fit_gendered(features, is_male | is_female, folds)
    columns = (
        *np.round([male, female, gendered], 3).tolist(),
        (rows_with(tagged) > 0).tolist(),
    )
    weights = zip(vocabulary, map(TermWeights, *columns), strict=True)
    return LearnedWords(
        {term: weight for term, weight in weights if weight.on_tagged_items or weight.gendered},
        Scores(*cut_offs, gendered_cut_off),
        _familiar(tagged[:, _are_words(vocabulary)], word_counts[is_tagged], tagged_folds),
    )


def _sample(examples: Iterable[Example]) -> list[Example]:
    """Distinct examples with some text, the same ones in whatever order they came."""
    by_tag: dict[str, list[Example]] = {}
    for example in set(examples):
        if any(example[:3]):
            by_tag.setdefault(example.tag or "", []).append(example)
    chosen = []
    for _, group in sorted(by_tag.items()):
        group.sort(key=lambda example: (_checksum(example.title), example))
        chosen += group[:_MOST_EXAMPLES]
    return chosen


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _fold(example: Example) -> int:
    """Colours and sizes of one product share a fold, or each would vouch for the others."""
    if example.description:
        return _checksum(example.description + example.title.partition(" ")[0]) % _FOLDS
    return _checksum(example.title or example.category) % _FOLDS


def _features(examples: Sequence[Example], keywords: Keywords) -> tuple[list[str], Matrix, Floats]:
    """The terms, each example's value for each, and each example's number of words."""

    def field(mark: str, text: str) -> dict[str, float]:
        # The items to be tagged don't say "women's", so nothing may be learned from it.
        found = terms(mark, keywords.without_audience(text))
        return dict.fromkeys(found, 1 / sqrt(len(found) or 1))

    shared = lru_cache(maxsize=4096)(field)
    features, names = to_matrix(
        field(TITLE, title) | shared(DESCRIPTION, prose(description)) | shared(CATEGORY, category)
        for title, description, category, _ in examples
    )
    word_counts = features.sign() @ _are_words(names)
    kept = np.argsort(-rows_with(features), kind="stable")[:_MOST_TERMS]
    return [names[column] for column in kept], features[:, kept], word_counts


def _are_words(names: list[str]) -> Flags:
    return np.array([" " not in term for term in names], bool)


def _fit_gender(features: Matrix, labels: Flags, folds: Ints) -> tuple[Floats, Floats]:
    """Weights from all the examples, and each example's score from the other folds alone."""
    held_out = np.zeros(len(labels))
    for fold in range(_FOLDS):
        apart = folds == fold
        held_out[apart] = features[apart] @ _gender_weights(features[~apart], labels[~apart])
    return _gender_weights(features, labels), held_out


def _gender_weights(features: Matrix, labels: Flags) -> Floats:
    """Terms are scaled by how one-sided they are, as in Wang and Manning's NBSVM.

    With even classes and no intercept, the shop's mix is no evidence and unknown words score 0.
    """
    if labels.all() or not labels.any():
        return np.zeros(features.shape[1])
    inside, outside = (rows_with(features[side]) + 1.0 for side in (labels, ~labels))
    scale = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside))) + 0.1
    even = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    return fit_logistic(features, labels, _GENDER_PENALTY / scale**2, row_weights=even)


def _fit_gendered(features: Matrix, labels: Flags, folds: Ints) -> tuple[Floats, float]:
    """The weights and cut-off for being a gendered kind of item at all.

    The untagged items are the very ones to be tagged, so it must learn kinds of product without
    memorising products. Held-out items choose how closely it may fit.
    """
    if np.count_nonzero(~labels) < _FEWEST_OF_EACH:
        return np.zeros(features.shape[1]), -NEVER
    is_kind = rows_with(features) >= _FEWEST_OF_A_KIND
    features = features @ sparse.diags_array(is_kind.astype(float))
    apart = folds < _FOLDS // 2

    def held_out_loss(penalty: float) -> float:
        weights, intercept = fit_with_intercept(features[~apart], labels[~apart], penalty)
        return log_loss(features[apart] @ weights + intercept, labels[apart])

    penalty = min(_GENDERED_PENALTIES, key=held_out_loss)
    # Some tagged items pass as untagged, to show how a gendered item scores when it was fitted so.
    spies = labels & (folds == folds[labels].min())
    weights, intercept = fit_with_intercept(features, labels & ~spies, penalty)
    typical = np.median(special.expit(features[spies] @ weights + intercept))
    return weights, float(special.logit(_GENDERED_SHARE * typical) - intercept)


def _familiar(seen: Matrix, word_counts: Floats, folds: Ints) -> float:
    """The share of known words to ask for, lowered where even tagged items have fewer."""
    known = np.zeros(len(folds))
    for fold in range(_FOLDS):
        apart = folds == fold
        known[apart] = seen[apart].sign() @ (rows_with(seen[~apart]) > 0)
    shares = known[word_counts > 0] / word_counts[word_counts > 0]
    return min(_FAMILIAR, float(np.quantile(shares, _UNFAMILIAR_TAGGED, method="lower")))

"""Learn a shop's own vocabulary from the items that already have a tag.

Two questions are fitted apart. Which gender is an item for, if it is for one? The tagged items
answer that. Is it the kind of item that is for one? Only the rest of the catalogue can answer
that, by showing which kinds never get a tag (after Elkan and Noto's positive-unlabelled learning).
"""

import warnings
from collections.abc import Iterable, Sequence
from math import sqrt
from typing import Final, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from aislewise.models.keywords.learned import LearnedWords, Scores, TermWeights, field_terms
from aislewise.models.keywords.reader import Keywords, load_keywords
from aislewise.models.training.word_cut_offs import NEVER, Flags, Floats, choose_cut_offs
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.spelling import prose
from aislewise.schemas.tags import FEMALE, MALE, Tag

_FOLDS: Final = 5
_FEWEST_OF_EACH: Final = 5
# Past these, a sample stands for the catalogue and the rarest terms are left out.
_MOST_EXAMPLES: Final = 50_000
_MOST_TERMS: Final = 60_000
_GENDER_C: Final = 30.0
# A rarer term marks a product rather than a kind of product.
_FEWEST_OF_A_KIND: Final = 3
_GENDERED_CS: Final = (0.02, 0.2, 2.0)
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
        (tagged.getnnz(axis=0) > 0).tolist(),
    )
    weights = zip(vocabulary, map(TermWeights, *columns), strict=True)
    is_word = np.array([" " not in term for term in vocabulary])
    return LearnedWords(
        {term: weight for term, weight in weights if weight.on_tagged_items or weight.gendered},
        Scores(*cut_offs, gendered_cut_off),
        _familiar(tagged[:, is_word], word_counts[is_tagged], tagged_folds),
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


def _features(
    examples: Sequence[Example], keywords: Keywords
) -> tuple[list[str], sparse.csr_matrix, Floats]:
    """The terms, each example's value for each, and each example's number of words."""
    columns: dict[str, int] = {}
    indices: list[Floats] = []
    values: list[Floats] = []
    word_counts = []
    for title, description, category, _ in examples:
        # The items to be tagged don't say "women's", so nothing may be learned from it.
        fields = field_terms(*map(keywords.without_audience, (title, prose(description), category)))
        found = [term for field in fields for term in field]
        indices.append(np.array([columns.setdefault(term, len(columns)) for term in found], "i"))
        sizes = [len(field) for field in fields]
        values.append(np.repeat([1 / sqrt(size or 1) for size in sizes], sizes))
        word_counts.append(sum(" " not in term for term in found))
    starts = np.cumsum([0, *map(len, indices)])
    features = sparse.csr_matrix(
        (np.concatenate(values), np.concatenate(indices), starts), (len(examples), len(columns))
    )
    kept = np.argsort(-features.getnnz(axis=0), kind="stable")[:_MOST_TERMS]
    terms = list(columns)
    return [terms[column] for column in kept], features[:, kept], np.array(word_counts, float)


def _fit_gender(
    features: sparse.csr_matrix,
    labels: Flags,
    folds: Floats,
) -> tuple[Floats, Floats]:
    """Weights from all the examples, and each example's score from the other folds alone."""
    held_out = np.zeros(len(labels))
    for fold in range(_FOLDS):
        apart = folds == fold
        held_out[apart] = features[apart] @ _gender_weights(features[~apart], labels[~apart])
    return _gender_weights(features, labels), held_out


def _gender_weights(features: sparse.csr_matrix, labels: Flags) -> Floats:
    """Terms are scaled by how one-sided they are, as in Wang and Manning's NBSVM.

    With even classes and no intercept, the shop's mix is no evidence and unknown words score 0.
    """
    inside, outside = (features[side].getnnz(axis=0) + 1.0 for side in (labels, ~labels))
    scale = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside))) + 0.1
    weights, _ = _regress(
        features @ sparse.diags(scale),
        labels,
        LogisticRegression(C=_GENDER_C, fit_intercept=False, class_weight="balanced"),
    )
    return np.asarray(weights * scale)


def _fit_gendered(
    features: sparse.csr_matrix, labels: Flags, folds: Floats
) -> tuple[Floats, float]:
    """The weights and cut-off for being a gendered kind of item at all.

    The untagged items are the very ones to be tagged, so it must learn kinds of product without
    memorising products. Held-out items choose how closely it may fit.
    """
    if np.count_nonzero(~labels) < _FEWEST_OF_EACH:
        return np.zeros(features.shape[1]), -NEVER
    features = features @ sparse.diags((features.getnnz(axis=0) >= _FEWEST_OF_A_KIND).astype(float))
    apart = folds < _FOLDS // 2

    def held_out_loss(closeness: float) -> float:
        model = LogisticRegression(C=closeness)
        weights, intercept = _regress(features[~apart], labels[~apart], model)
        odds = features[apart] @ weights + intercept
        return float(np.logaddexp(0, np.where(labels[apart], -odds, odds)).sum())

    model = LogisticRegression(C=min(_GENDERED_CS, key=held_out_loss))
    # Some tagged items pass as untagged, to show how a gendered item scores when it was fitted so.
    spies = labels & (folds == folds[labels].min())
    weights, intercept = _regress(features, labels & ~spies, model)
    typical = np.median(special.expit(features[spies] @ weights + intercept))
    return weights, float(special.logit(_GENDERED_SHARE * typical) - intercept)


def _regress(
    features: sparse.csr_matrix, labels: Flags, model: LogisticRegression
) -> tuple[Floats, float]:
    if labels.all() or not labels.any() or not features.nnz:
        return np.zeros(features.shape[1]), 0.0
    with warnings.catch_warnings():
        # Cut-offs are set on held-out scores, so a fit that stops short only tags less.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.set_params(solver="liblinear", dual=True, random_state=0).fit(features, labels)
    return model.coef_[0], float(np.ravel(model.intercept_)[0])


def _familiar(seen: sparse.csr_matrix, word_counts: Floats, folds: Floats) -> float:
    """The share of known words to ask for, lowered where even tagged items have fewer."""
    known = np.zeros(len(folds))
    for fold in range(_FOLDS):
        apart = folds == fold
        known[apart] = seen[apart][:, seen[~apart].getnnz(axis=0) > 0].getnnz(axis=1)
    shares = known[word_counts > 0] / word_counts[word_counts > 0]
    return min(_FAMILIAR, float(np.quantile(shares, _UNFAMILIAR_TAGGED, method="lower")))

"""What the paper adds to a session from the training labels. No session brings its own label."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final

from aislewise.models.sessions.paper import LABEL, Terms, grams, hierarchy
from aislewise.models.training.arrays import (
    Matrix,
    incidence,
)
from aislewise.models.training.session_examples import Examples, viewers
from aislewise.schemas.settings.sessions import SessionOptions
from aislewise.schemas.tags import FEMALE, MALE

# With fewer viewers, a term's label is mostly that of the very session it is added to.
_LABEL_VIEWERS: Final = 5
# Bounds the work for one view.
_MOST_RELATIVES: Final = 20


def learn_terms(examples: Examples, options: SessionOptions) -> Terms:
    brings: defaultdict[str, list[str]] = defaultdict(list)
    if options.label_features:
        for term, label in _labels(examples, options):
            # The bare label is shared by all terms, which lets rare ones pool their evidence.
            brings[term] += [term + LABEL + label, LABEL + label]
    if options.identical_hierarchy:
        for term, relatives in _identical_hierarchy(examples, options):
            brings[term] += relatives
    return Terms(options.unigrams, options.bigrams, dict(brings))


def presence(examples: Examples, options: SessionOptions) -> tuple[Matrix, list[str]]:
    """Which session has which of the plain uni- and bi-grams."""
    plain = Terms(options.unigrams, options.bigrams)
    return incidence(plain.of(session.items, session.categories) for session in examples.sessions)


def _labels(examples: Examples, options: SessionOptions) -> Iterator[tuple[str, str]]:
    """Each common term with the gender that has more than its share of the term's viewers."""
    matrix, terms = presence(examples, options)
    men, women = (
        viewers(matrix[rows], examples.visitor[rows]).tolist()
        for rows in (examples.male, ~examples.male)
    )
    share = examples.share_male()
    for term, male, female in zip(terms, men, women, strict=True):
        if male + female >= _LABEL_VIEWERS:
            yield term, MALE if male > share * (male + female) else FEMALE


def _identical_hierarchy(
    examples: Examples, options: SessionOptions
) -> Iterator[tuple[str, list[str]]]:
    """Each middle category that only one gender viewed, with its parents and children."""
    views: Counter[tuple[str, str, bool]] = Counter()
    for session, male in zip(examples.sessions, examples.male.tolist(), strict=True):
        views.update((*view, male) for view in zip(session.items, session.categories, strict=True))
    genders: defaultdict[str, set[bool]] = defaultdict(set)
    for _, path, male in views:
        for category in path.split("/")[1:]:
            genders[category].add(male)

    relatives: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (item, path, _), count in views.items():
        ids = hierarchy(item, path)
        for parent, category, child in zip(ids, ids[1:], ids[2:], strict=False):
            if len(genders[category]) == 1:
                # Without uni-grams, the bi-gram that ends in the category stands for it.
                term = category if options.unigrams else f"{parent}/{category}"
                family = grams([parent, category, child], options.unigrams, options.bigrams)
                relatives[term].update({other: count for other in family if other != term})
    for term, counts in relatives.items():
        yield term, [relative for relative, _ in counts.most_common(_MOST_RELATIVES)]

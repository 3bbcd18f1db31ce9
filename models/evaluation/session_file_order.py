"""The most that the paper's protocol gives away, for comparison only: no stream can serve this.

Rows lie in runs of one person, and random folds leave most of a run in training. So the task is
to find where a run ends. One model learns that from neighbouring training rows, a chain carries
the known labels up to those ends, and a second model weighs this against the row's own views.
"""

from collections.abc import Iterator
from typing import Any, Final

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer

from aislewise.models.evaluation.session_folds import Fold
from aislewise.models.evaluation.session_measures import Verdicts
from aislewise.models.sessions.odds import logit
from aislewise.models.training.arrays import (
    Flags,
    Floats,
    Ints,
    Matrix,
    incidence,
)
from aislewise.models.training.session_examples import Examples
from aislewise.models.training.session_leanings import fit_leanings
from aislewise.schemas.times import DAY

_INNER_FOLDS: Final = 4
_ALIKE_ROWS: Final = 8


def file_order_stack(fold: Fold) -> Verdicts:
    rows, train = fold.rows, fold.train
    share = float(rows.male[train].mean())
    hands = rows.deal(_INNER_FOLDS)
    views, timing, vectors = _own_scores(fold, hands), _timing(rows), _vectors(rows)
    change = _label_changes(fold, hands, [*timing, *_edges(views, vectors)])
    before = _carry(rows.male, train, views, change, share)
    after = _carry(rows.male[::-1], train[::-1], views[::-1], _from(change, 1)[::-1], share)[::-1]
    features = np.column_stack(
        [
            *(views, before, after, before + after + views),
            *(_from(change, step) for step in (-1, 0, 1, 2)),
            *timing,
            *_votes(fold, vectors),
        ]
    )
    trees = _trees(200).fit(features[train], rows.male[train])
    return Verdicts(trees.predict_proba(features[~train])[:, 1], share)


def _trees(count: int) -> Any:
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=count,
        max_depth=4,
        max_features=0.3,
        early_stopping=False,
        random_state=0,
    )


def _from(values: Matrix, step: int) -> Any:
    """For each row, the value `step` rows on. The file's ends meet."""
    count = values.shape[0]
    return values[(np.arange(count) + step) % count]


def _own_scores(fold: Fold, hands: Ints) -> Floats:
    leanings, held_out = fit_leanings(fold.training, hands[fold.train])
    scores = np.array([leanings.score(s.items, s.categories, s.start) for s in fold.rows.sessions])
    scores[fold.train] = held_out
    return scores


def _timing(rows: Examples) -> list[Any]:
    """What the times say about whether a row is a person's first."""
    start = np.array([session.start for session in rows.sessions])
    gap = start - _from(start, -1)
    # People enter the file in the order of their first session, so little after it is earlier.
    lag = start - np.minimum.accumulate(start[::-1])[::-1]
    place = np.arange(len(start))
    return [
        *(_from(column, step) for column in (gap, lag) for step in (-1, 0, 1)),
        np.abs((gap + DAY // 2) % DAY - DAY // 2),
        place - np.searchsorted(rows.visitor, rows.visitor),
        np.searchsorted(rows.visitor, rows.visitor, "right") - place,
    ]


def _vectors(rows: Examples) -> list[Matrix]:
    """Each row's top two levels, whole categories and items, as tf-idf vectors of length 1."""
    levels = (
        (["/".join(path.split("/")[:2]) for path in s.categories] for s in rows.sessions),
        (session.categories for session in rows.sessions),
        (session.items for session in rows.sessions),
    )
    return [TfidfTransformer().fit_transform(incidence(level)[0]) for level in levels]


def _likeness(one: Matrix, other: Matrix) -> Floats:
    return np.asarray(one.multiply(other).sum(axis=1)).ravel()


def _edges(views: Floats, vectors: list[Matrix]) -> Iterator[Floats]:
    """How a row and those after it differ from the rows before."""
    previous = _from(views, -1)
    yield from (np.abs(views - previous), np.maximum(views, previous), np.minimum(views, previous))
    for vector in vectors:
        three = vector + _from(vector, 1) + _from(vector, 2)
        yield _likeness(vector, _from(vector, -1))
        yield _likeness(three, _from(three, -3))


def _label_changes(fold: Fold, hands: Ints, columns: list[Floats]) -> Floats:
    """The chance that a row's label differs from the one above, fitted to other visitors."""
    features = np.column_stack(columns)
    pairs = fold.train & _from(fold.train, -1)
    differs = fold.rows.male != _from(fold.rows.male, -1)
    chances = np.zeros(len(hands))
    for hand in np.unique(hands):
        learn = pairs & (hands != hand)
        trees = _trees(100).fit(features[learn], differs[learn])
        chances[hands == hand] = trees.predict_proba(features[hands == hand])[:, 1]
    return chances


def _carry(male: Flags, known: Flags, views: Floats, change: Floats, share: float) -> Floats:
    """A hidden Markov chain's forward pass: each row's log-odds from the rows before it alone."""
    # A new person has the last one's label as often as chance has it.
    is_new = np.clip(change / (2 * share * (1 - share)), 1e-4, 0.98)
    carried, p_male = [], share
    for label, is_known, odds, new in zip(male, known, np.exp(views), is_new, strict=True):
        p_male += new * (share - p_male)
        carried.append(logit(p_male))
        p_male = float(label) if is_known else p_male * odds / (p_male * odds + 1 - p_male)
    return np.array(carried)


def _votes(fold: Fold, vectors: list[Matrix]) -> Iterator[Any]:
    """The labels of other training rows: next to it, of its visitor, and with like views."""
    vote = np.where(fold.train, np.where(fold.rows.male, 1.0, -1.0), 0.0)
    yield from (_from(vote, step) for step in (-2, -1, 1, 2))
    yield np.bincount(fold.rows.visitor, vote)[fold.rows.visitor] - vote
    steps = [step for step in range(-_ALIKE_ROWS, _ALIKE_ROWS + 1) if step]
    for vector in vectors:
        alike = [_likeness(vector, _from(vector, step)) / abs(step) ** 0.5 for step in steps]
        yield np.sum([_from(vote, step) for step in steps] * np.array(alike), axis=0)

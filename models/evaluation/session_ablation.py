"""The paper's experiment as it describes it, one part at a time.

Its window merges the terms of neighbouring rows, whoever they belong to.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Final

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from aislewise.models.evaluation.session_folds import Fold
from aislewise.models.evaluation.session_measures import Verdicts
from aislewise.models.sessions.paper import Svm, weigh
from aislewise.models.training.arrays import (
    to_matrix,
)
from aislewise.models.training.session_paper import solve_svm
from aislewise.models.training.session_terms import learn_terms
from aislewise.schemas.settings.sessions import SessionOptions


class Published(Struct, frozen=True):
    """The F1 figures in the paper's text, for 3 folds of the competition's sessions."""

    female: float
    male: float
    macro: float
    micro: float


_IDS: Final = SessionOptions(
    "paper", window=1, label_features=False, identical_hierarchy=False, weighting="binary"
)
_WINDOW: Final = replace(_IDS, label_features=True, window=3)
_COSINE: Final = replace(_WINDOW, weighting="cosine")
_IN_TIME_ORDER: Final = "window in time order, cosine"
_STEPS: Final = {
    "uni-grams": replace(_IDS, bigrams=False),
    "+ bi-grams": _IDS,
    "+ label features": replace(_IDS, label_features=True),
    "+ window of 3, binary": _WINDOW,
    "window, normalised TF": replace(_WINDOW, weighting="tf"),
    "window, cosine": _COSINE,
    "+ identical hierarchy": replace(_COSINE, identical_hierarchy=True),
    _IN_TIME_ORDER: _COSINE,
}
PUBLISHED: Final = {
    "+ label features": Published(female=0.9681, male=0.8889, macro=0.9265, micro=0.95),
    "+ window of 3, binary": Published(female=0.9735, male=0.9046, macro=0.9391, micro=0.9585),
}


def ablation(fold: Fold) -> Iterator[tuple[str, Verdicts]]:
    starts = [session.start for session in fold.rows.sessions]
    for name, options in _STEPS.items():
        order = list(range(len(starts)))
        if name == _IN_TIME_ORDER:
            order.sort(key=starts.__getitem__)
        yield name, _margins(fold, options, order)


def _margins(fold: Fold, options: SessionOptions, order: list[int]) -> Verdicts:
    terms = learn_terms(fold.training, options)
    bags = [terms.of(session.items, session.categories) for session in fold.rows.sessions]
    places = np.argsort(order)

    def window(place: int) -> Iterator[str]:
        rows = order[max(0, place - options.reach) : place + options.reach + 1]
        return chain.from_iterable(bags[row] for row in rows)

    matrix, names = to_matrix(
        weigh(window(place), options.weighting) for place in places[fold.train].tolist()
    )
    svm = Svm(terms, options.weighting, *solve_svm(matrix, names, fold.rows.male[fold.train]))
    return Verdicts(np.array([svm.margin(window(place)) for place in places[~fold.train].tolist()]))

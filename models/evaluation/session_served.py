"""The model that `train` fits, scored as the stream scores it."""

from collections.abc import Iterator
from math import inf

import numpy as np
from msgspec.structs import replace

from aislewise.models.evaluation.session_folds import Fold
from aislewise.models.evaluation.session_measures import Verdicts
from aislewise.models.sessions.model import SessionModel
from aislewise.models.sessions.visitors import Visitor
from aislewise.models.training.outcome import NotFitted
from aislewise.models.training.session_examples import Examples, runs
from aislewise.models.training.sessions import fit_sessions
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings.sessions import SessionOptions


def served(fold: Fold, options: SessionOptions) -> Iterator[tuple[str, Verdicts]]:
    """The configured design with all, half and none of its window, then the other design."""
    visitors = by_majority(fold.training)
    model = _fit(visitors, options)
    yield options.design, _verdicts(model, fold)
    if options.reach:
        yield f"{options.design}, earlier sessions only", _verdicts(model, fold, is_live=True)
        alone = _fit(visitors, replace(options, window=1))
        yield f"{options.design}, no window", _verdicts(alone, fold)
    other = replace(options, design="leanings" if options.design == "paper" else "paper")
    yield other.design, _verdicts(_fit(visitors, other), fold)


def by_majority(examples: Examples) -> list[Visitor]:
    """A shop knows a visitor's gender, not a session's. Those whose labels tie are left out."""
    shares = ((run, float(examples.male[run].mean())) for run in runs(examples.visitor))
    return [Visitor(share > 0.5, examples.sessions[run]) for run, share in shares if share != 0.5]


def final_scores(model: SessionModel, rows: Examples, is_live: bool = False) -> list[float]:
    """Each row's p_male as it is published last or, if `is_live`, as its session ends."""
    p_male = []
    for run in runs(rows.visitor):
        scores: list[float] = []
        starts = [session.start for session in rows.sessions[run]]
        for index, session in enumerate(rows.sessions[run]):
            scores.append(model.score(session.items, session.categories, session.start))
            if is_live:
                p_male.append(model.p_male(scores, starts, index))
        if not is_live:
            p_male += [model.p_male(scores, starts, index) for index in range(len(scores))]
    return [round(p, 4) for p in p_male]


def _verdicts(model: SessionModel, fold: Fold, is_live: bool = False) -> Verdicts:
    scores = np.array(final_scores(model, fold.rows, is_live))[~fold.train]
    return Verdicts(scores, round(model.share_male, 4))


def _fit(visitors: list[Visitor], options: SessionOptions) -> SessionModel:
    """A model that `train` would turn down is measured too."""
    try:
        return fit_sessions(visitors, options, least_gain=-inf)
    except NotFitted as why:
        raise AislewiseError(f"A fold has too little to learn from. {why}") from None

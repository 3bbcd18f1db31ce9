"""Fit a session classifier to the visitors whose gender is known."""

from collections.abc import Sequence
from typing import Final

from aislewise.models.sessions.model import Scorer, SessionModel
from aislewise.models.sessions.visitors import Visitor
from aislewise.models.sessions.window import Window
from aislewise.models.training.outcome import NotFitted
from aislewise.models.training.session_calibration import calibrate
from aislewise.models.training.session_examples import Examples
from aislewise.models.training.session_leanings import fit_leanings
from aislewise.models.training.session_paper import fit_paper
from aislewise.schemas.settings.sessions import SessionOptions

_FEWEST_OF_A_GENDER: Final = 10
_INNER_FOLDS: Final = 3
# A model replaces the scores from item tags, so it must beat guessing: by a factor of e³, about
# 20, in the likelihood of held-out visitors.
_LEAST_GAIN: Final = 3.0


def fit_sessions(
    visitors: Sequence[Visitor],
    options: SessionOptions | None = None,
    least_gain: float = _LEAST_GAIN,
) -> SessionModel:
    """Raises NotFitted if visitors are too few or their views say nothing. Order doesn't matter."""
    options = options or SessionOptions()
    visitors = sorted((visitor for visitor in visitors if visitor.sessions), key=_first_session)
    men = sum(visitor.male for visitor in visitors)
    if (rarer := min(men, len(visitors) - men)) < _FEWEST_OF_A_GENDER:
        raise NotFitted.too_few(_FEWEST_OF_A_GENDER, rarer, "with a view")
    examples = Examples.of(visitors)
    hands = examples.deal(_INNER_FOLDS)
    scorer: Scorer
    if options.design == "paper":
        scorer, held_out = fit_paper(examples, hands, options)
        window = Window(options.reach, near=1.0, far=1.0)
    else:
        scorer, held_out = fit_leanings(examples, hands)
        window = Window(options.reach, options.neighbour_weight / 2, options.neighbour_weight)
    model, gain = calibrate(SessionModel(scorer, window, men / len(visitors)), examples, held_out)
    if gain < least_gain:
        raise NotFitted.no_bearing("Views")
    return model


def _first_session(visitor: Visitor) -> tuple[int, int, list[str], bool, int]:
    first = visitor.sessions[0]
    return first.start, first.end, sorted(first.items), visitor.male, len(visitor.sessions)

"""Turn scores into probabilities, using only scores of visitors that the scorer didn't see."""

from typing import Final

import numpy as np
from scipy.optimize import minimize

from aislewise.models.sessions.model import LEAST_DOUBT, SessionModel
from aislewise.models.sessions.odds import logit
from aislewise.models.sessions.paper import Svm
from aislewise.models.sessions.window import Window
from aislewise.models.training.arrays import (
    Floats,
)
from aislewise.models.training.logistic import log_loss
from aislewise.models.training.session_examples import Examples, runs

# Five numbers need no more than this.
_MOST_SESSIONS: Final = 20_000


def calibrate(
    model: SessionModel, examples: Examples, held_out: Floats
) -> tuple[SessionModel, float]:
    """Platt's scaling in the form of `SessionModel`, and its log-likelihood ratio to guessing."""
    sample = examples.sample(_MOST_SESSIONS)
    examples, held_out = examples.only(sample), held_out[sample]
    total, weight = _blends(model.window, examples, held_out)
    known, _ = _blends(model.window, examples, np.abs(np.sign(held_out)))
    weights = examples.weights()
    # Platt's targets keep a small shop with no mistakes from claiming certainty.
    men, women = weights @ examples.male, weights @ ~examples.male
    target = np.where(examples.male, (men + 1) / (men + 2), 1 / (women + 2))

    def loss(parameters: Floats) -> float:
        slope, damping, shift, doubt_male, doubt_female = parameters
        evidence = slope * (total + shift * known) / weight**damping
        doubt = np.where(evidence > 0, doubt_male, -doubt_female)
        log_odds = logit(model.share_male) + evidence / (1 + doubt * evidence)
        return log_loss(log_odds, target, weights) / len(log_odds)

    # The leanings are centred on the shop's mix already; a margin is not.
    shifts = (-10, 10) if isinstance(model.scorer, Svm) else (0, 0)
    bounds = [(0, 20), (0, 1), shifts, (LEAST_DOUBT, 100), (LEAST_DOUBT, 100)]
    found = minimize(loss, [1.0, 0.5, 0.0, 0.1, 0.1], bounds=bounds, method="L-BFGS-B")
    fitted = SessionModel(model.scorer, model.window, model.share_male, *found.x.round(4).tolist())
    return fitted, loss(np.zeros(len(bounds))) - float(found.fun)


def _blends(window: Window, examples: Examples, scores: Floats) -> tuple[Floats, Floats]:
    """Two rows of each: as the newest session of its visitor, and once the later ones are in."""
    live, final = [], []
    for run in runs(examples.visitor):
        own = scores[run].tolist()
        starts = [session.start for session in examples.sessions[run]]
        for index in range(len(own)):
            past = slice(max(0, index - window.reach), index + 1)
            live.append(window.blend(own[past], starts[past], index - past.start))
            final.append(window.blend(own, starts, index))
    both = np.array([live, final])
    return both[..., 0], both[..., 1]

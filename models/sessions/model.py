"""A trained session classifier, as plain data. Scoring needs neither NumPy nor scikit-learn."""

from collections.abc import Sequence
from math import exp
from typing import Annotated, Final

from msgspec import Meta, Struct

from aislewise.models.sessions.leanings import Leanings
from aislewise.models.sessions.odds import sure_tag
from aislewise.models.sessions.paper import Svm
from aislewise.models.sessions.window import Window
from aislewise.schemas.tags import Tag

Scorer = Leanings | Svm
# Views then prove 20 log-odds at most, so p_male is never exactly 0 or 1.
LEAST_DOUBT: Final = 0.05
_Doubt = Annotated[float, Meta(ge=LEAST_DOUBT, le=100)]


class SessionModel(Struct, frozen=True, forbid_unknown_fields=True):
    """logit(p_male) = logit(share_male) + e / (1 + doubt · |e|)

    The evidence e is slope · Σ weight · score / (Σ weight) ^ damping, summed over the window. A
    `damping` of 0 adds sessions up as independent, and 1 averages them. People also shop for
    others, so there is a limit to what views can prove: each gender's `doubt` sets it. `shift`
    moves the scorer's zero to the shop's own mix.
    """

    scorer: Scorer
    window: Window
    share_male: Annotated[float, Meta(ge=1e-9, le=1 - 1e-6)]
    slope: Annotated[float, Meta(ge=0, le=100)] = 1.0
    damping: Annotated[float, Meta(ge=0, le=1)] = 1.0
    shift: Annotated[float, Meta(ge=-100, le=100)] = 0.0
    doubt_male: _Doubt = 0.1
    doubt_female: _Doubt = 0.1

    @property
    def reach(self) -> int:
        """How many sessions either side the window reads."""
        return self.window.reach

    def score(self, items: Sequence[str], categories: Sequence[str], start: int) -> float:
        """One session's own evidence, whatever the order of its views; 0 when none is known."""
        evidence = self.scorer.score(items, categories, start)
        return evidence and evidence + self.shift

    def alone(self, score: float) -> float:
        """The log-odds that a session with no neighbours adds to the shop's mix."""
        evidence = self.slope * score
        return evidence / (1 + (self.doubt_male if score > 0 else -self.doubt_female) * evidence)

    def p_male(self, scores: Sequence[float], starts: Sequence[int], index: int) -> float:
        """From one visitor's sessions in start order; reads `reach` either side of `index`."""
        total, weight = self.window.blend(scores, starts, index)
        evidence: float = self.slope * total / weight**self.damping
        doubt = self.doubt_male if evidence > 0 else -self.doubt_female
        share = self.share_male
        return share / (share + (1 - share) * exp(-evidence / (1 + doubt * evidence)))

    def tag(self, p_male: float) -> Tag:
        return sure_tag(p_male, self.share_male)

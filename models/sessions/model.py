"""A trained session classifier, as plain data."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from aislewise.models.sessions.odds import logit, sigmoid, sure_tag
from aislewise.schemas.settings.sessions import MAX_REACH
from aislewise.schemas.tags import Tag


class SessionModel(Struct, frozen=True, forbid_unknown_fields=True):
    share_male: Annotated[float, Meta(gt=0, lt=1)]
    reach: Annotated[int, Meta(ge=0, le=MAX_REACH)]
    categories: dict[str, float]

    def score(self, items: Sequence[str], categories: Sequence[str], start: int, end: int) -> float:
        """One session's own evidence; 0 when nothing in it is known."""
        return sum([self.categories.get(path, 0.0) for path in categories]) / (len(items) or 1)

    def p_male(self, scores: Sequence[float], starts: Sequence[int], index: int) -> float:
        """From one visitor's sessions in start order; reads `reach` either side of `index`."""
        near = scores[max(0, index - self.reach) : index + self.reach + 1]
        return sigmoid(logit(self.share_male) + sum(near) / len(near))

    def tag(self, p_male: float) -> Tag:
        return sure_tag(p_male, self.share_male)

"""Sessions scored from the tags of the items viewed, for a shop with no trained model."""

from collections.abc import Sequence
from typing import Final

from aislewise.models.sessions.odds import sigmoid, sure_tag
from aislewise.schemas.tags import Tag

# Log-odds of a session of endlessly many items of one tag: people also shop for others.
_CERTAIN: Final = 3.5
# Three items of one tag give 0.79 and pass; two give 0.73 and don't.
_PSEUDO_COUNT: Final = 5
_NEIGHBOUR: Final = 0.5


class FirstDay:
    """
    >>> model = FirstDay()
    >>> [model.tag(model.p_male([model.score(n, 0)], [0], 0)) for n in (1, 2, 3)]
    ['neutral', 'neutral', 'male']
    """

    reach: Final = 2
    share_male: Final = 0.5

    def score(self, male_items: int, female_items: int) -> float:
        """One session's log-odds, from the distinct tagged items viewed in it."""
        return _CERTAIN * (male_items - female_items) / (male_items + female_items + _PSEUDO_COUNT)

    def p_male(self, scores: Sequence[float], starts: Sequence[int], index: int) -> float:
        """The visitor's sessions either side count half as much as the session itself."""
        own = scores[index]
        first = index - self.reach if index > self.reach else 0
        around = sum(scores[first : index + self.reach + 1]) - own
        return sigmoid(own + _NEIGHBOUR * around)

    def tag(self, p_male: float) -> Tag:
        return sure_tag(p_male, self.share_male)

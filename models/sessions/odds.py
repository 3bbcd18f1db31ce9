"""Log-odds, and when a probability is sure enough to become a tag."""

from math import exp, log
from typing import Final

from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

# A tag must be right three times in four...
_SURE: Final = 0.75
# ...and the views must have doubled its odds, or a shop of mostly women would tag on nothing.
_LIFT: Final = 2.0


def logit(p: float) -> float:
    return log(p / (1 - p))


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def sure_tag(p_male: float, share_male: float) -> Tag:
    """
    >>> sure_tag(0.2, share_male=0.5), sure_tag(0.2, share_male=0.2), sure_tag(0.1, share_male=0.2)
    ('female', 'neutral', 'female')
    """
    male, female = p_male * (1 - share_male), (1 - p_male) * share_male
    if p_male >= _SURE and male >= _LIFT * female:
        return MALE
    if p_male <= 1 - _SURE and female >= _LIFT * male:
        return FEMALE
    return NEUTRAL

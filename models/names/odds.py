"""What a first name leaves behind in the state: a few whole percentages.

Odds are `(overall,)` or `(overall, year, percent, year, percent, ...)`, each percentage being
the share of bearers who are male. They are empty when the name said nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Final

from aislewise.schemas.tags import FEMALE, MALE, Tag

Odds = tuple[int, ...]

# Jeffreys' prior: four bearers of one gender and none of the other are just enough for 90%.
_PRIOR: Final = 0.5
# How many years a table's first and last period reach. Past that a birth year is no guide, or is
# a placeholder such as 0 or 9999.
_REACH: Final = 30


def percent_male(male: float, female: float, prior: float = _PRIOR) -> int:
    """Drawn towards 50 when the bearers are few, and never quite certain.

    >>> percent_male(1, 0), percent_male(5, 0), percent_male(0, 5000)
    (75, 92, 1)
    """
    lean = (male - female) / (male + female + 2 * prior)
    return min(max(50 + round(50 * lean), 1), 99)


def odds_of(bearers: Mapping[int | None, Sequence[float]]) -> Odds:
    """Odds from the male and female bearers in each period (None: of unknown year)."""
    overall = percent_male(*map(sum, zip(*bearers.values(), strict=True)))
    years = sorted(year for year in bearers if year is not None)
    percents = [percent_male(*bearers[year]) for year in years]
    if all(percent == overall for percent in percents):
        return (overall,)
    odds = [overall]
    for index, (year, percent) in enumerate(zip(years, percents, strict=True)):
        if not (
            0 < index < len(years) - 1 and percents[index - 1] == percent == percents[index + 1]
        ):
            odds += year, percent
    return tuple(odds)


def p_male(odds: Sequence[int], birth_year: int | None) -> float | None:
    """The chance that a bearer is male, on a straight line between the nearest periods.

    >>> [p_male((20, 1940, 96, 2000, 2), year) for year in (1935, 1970, 2000, None)]
    [0.96, 0.49, 0.02, 0.2]
    """
    if not odds:
        return None
    if birth_year is None or len(odds) == 1:
        return odds[0] / 100
    if not odds[1] - _REACH <= birth_year <= odds[-2] + _REACH:
        return odds[0] / 100
    if birth_year <= odds[1]:
        return odds[2] / 100
    for index in range(3, len(odds), 2):
        earlier, low, later, high = odds[index - 2 : index + 2]
        if birth_year <= later:
            return (low + (high - low) * (birth_year - earlier) / (later - earlier)) / 100
    return odds[-1] / 100


def name_tag(chance: float | None, confidence: float) -> Tag | None:
    """Male or female if a name's chance of being male is that sure either way.

    >>> [name_tag(chance, 0.9) for chance in (0.1, 0.89, 0.9, None)]
    ['female', None, 'male', None]
    """
    if chance is None or max(chance, 1 - chance) < confidence - 1e-9:
        return None
    return MALE if chance > 0.5 else FEMALE

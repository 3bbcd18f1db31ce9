"""When counts of men and women are enough to tag an item."""

from functools import lru_cache
from math import exp, lgamma, log, log1p
from typing import Final, Literal

from aislewise.models.score import score
from aislewise.schemas.outputs import Balance, Evidence
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

_RARER_GENDER_EXPECTED: Final = 10


class CountRule:
    """The score and the guard against chance, at one client's settings and current balance.

    The score alone would tag on one man's purchase in a shop with few men, since A outweighs
    the pseudo-count. So the plain counts must also be unlikely at the shop's own mix.

    >>> rule = CountRule(ShopSettings(), Balance("shop", 50, 10_000, 200.0))
    >>> rule.judge(50, 50, "buyers")[1].tag, rule.judge(1, 0, "buyers")[1]
    ('male', None)
    """

    def __init__(self, settings: ShopSettings, balance: Balance) -> None:
        self._settings = settings
        self._factor = settings.balance_factor or balance.factor
        users = balance.male_users + balance.female_users
        self._share_male = balance.male_users / users if users else 0.5
        self._rarer_users = min(balance.male_users, balance.female_users)
        self._users = users
        # Most items share their small counts with many others.
        self.judge = lru_cache(maxsize=4096)(self._judge)

    def _judge(
        self, male: int, female: int, who: Literal["buyers", "viewers"]
    ) -> tuple[float, Evidence | None]:
        """The score, and the tag if the counts decide one."""
        value = score(male, female, self._factor, self._settings.pseudo_count)
        total = male + female
        if abs(value) > self._settings.threshold:
            tag: Tag = MALE if value > 0 else FEMALE
            count, people = (male, "men") if tag == MALE else (female, "women")
            share = self._share_male if tag == MALE else 1 - self._share_male
            if chance_of_at_least(count, total, share) > self._settings.significance:
                return round(value, 4), None
            reason = f"{count:,} of its {total:,} {who} of known gender are {people}"
            return round(value, 4), Evidence(who, tag, f"{reason}, too many for chance here.")
        if self._users and total * self._rarer_users >= _RARER_GENDER_EXPECTED * self._users:
            reason = f"Its {who} are mixed, with {male:,} men and {female:,} women."
            return round(value, 4), Evidence(who, NEUTRAL, reason)
        return round(value, 4), None


def chance_of_at_least(count: int, total: int, share: float) -> float:
    """The binomial upper tail above the mean, and 1 up to it.

    SciPy has it too, but takes longer to import than a worker may keep a request waiting.

    >>> round(chance_of_at_least(9, 10, 0.5), 5)
    0.01074
    """
    if count <= total * share:
        return 1.0
    if share == 0:
        return 0.0
    ways = lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1)
    term = chance = exp(ways + count * log(share) + (total - count) * log1p(-share))
    while count < total and term > chance * 1e-12:
        term *= (total - count) / (count + 1) * share / (1 - share)
        chance += term
        count += 1
    return chance

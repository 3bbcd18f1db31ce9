"""Whom a visitor shops for, from what they told the shop, bought and viewed.

Purchases move a starting point as they would a Beta prior,

    share of men's items = (weight · start + men's) / (weight + men's + women's),

and leans and sessions add to that share's log-odds. Whatever they come to, a tag holds only while
the shopper has bought few enough of the items that it would hide. docs/preference.md says how
each constant was chosen.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from math import sqrt
from typing import Annotated, Final

from msgspec import Meta, Struct

from aislewise.models.sessions.odds import logit, sigmoid
from aislewise.models.shelf import Shelf
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag, UserSource

Preference = tuple[Tag, UserSource, float, str]

_SURE: Final = logit(0.76)
# The share of the other gender's items that is expected of a user who has bought nothing yet.
_FOR_OTHERS: Final = 0.02
# What a starting point is worth in items. One gift leaves a declared user's tag as it was.
_KNOWN_START: Final = 4.0
_UNKNOWN_START: Final = 2.5
# A tag outlasts one opposite item, and one more for each so many of its own or of neither gender:
# two men's items among 200 purchases are gifts, and among three they are a habit.
_OWN_ITEMS_PER_GIFT: Final = 12
_OTHER_ITEMS_PER_GIFT: Final = 85
# Less than the width of the neutral band, so no one session takes anybody across it.
_SESSION_LIMIT: Final = 2 * _SURE - 0.05
_EARLIER_SESSION: Final = 0.9
FEWEST_LEANING_ITEMS: Final = 3

_SHOP_FOR: Final = {
    MALE: "shop for men's items",
    FEMALE: "shop for women's items",
    NEUTRAL: "don't shop for one gender only",
}
_CHOSEN: Final[dict[Tag, Preference]] = {
    MALE: (MALE, "preference", 1.0, "They asked to see men's items."),
    FEMALE: (FEMALE, "preference", 0.0, "They asked to see women's items."),
    NEUTRAL: (NEUTRAL, "preference", 0.5, "They asked to see everything."),
}
_ANOTHER_ANSWER: Final[Preference] = (
    NEUTRAL,
    "declared",
    0.5,
    "They declared neither male nor female, so nothing is inferred.",
)


class Behaviour(Struct, array_like=True, gc=False):
    """Sums over the distinct products that a shopper bought and kept, gifts aside."""

    male_items: int = 0
    female_items: int = 0
    lean_sum: float = 0.0
    lean_items: int = 0
    other_items: int = 0

    def add(self, products: Collection[str], shelf: Shelf, with_leans: bool) -> None:
        """Count products that are new to the shopper. A children's item is of neither gender."""
        male = female = 0
        if shelf.audience:
            male = len(shelf.meant_for[MALE].intersection(products))
            female = len(shelf.meant_for[FEMALE].intersection(products))
        self.male_items += male
        self.female_items += female
        self.other_items += len(products) - male - female
        if with_leans:
            for lean in filter(None, map(shelf.lean, products)):
                self.lean_sum += lean
                self.lean_items += 1

    @property
    def items(self) -> int:
        return self.male_items + self.female_items + self.other_items


class Weights(Struct, frozen=True, forbid_unknown_fields=True):
    """Turns the leans of a shopper's purchases into log-odds, for a shop of equal numbers."""

    bias: float
    damping: Annotated[float, Meta(ge=0)]

    def log_odds(self, behaviour: Behaviour) -> float:
        """Purchases aren't independent witnesses, so their evidence grows as a square root."""
        if behaviour.lean_items < FEWEST_LEANING_ITEMS:
            return 0.0
        return self.bias + behaviour.lean_sum / sqrt(behaviour.items + self.damping)


def preference(
    shops_for: Tag | None,
    declared: Tag | None,
    name_p: float | None,
    behaviour: Behaviour,
    earlier_sessions: Sequence[float],
    current_session: float | None,
    weights: Weights | None,
) -> Preference:
    """The tag, its source, `p_male` and the reason.

    `name_p` is the chance that a confident first name is a man's. Sessions are log-odds of male,
    0 for no evidence.

    >>> preference(None, "female", None, Behaviour(male_items=1), (), None, None)[:3]
    ('female', 'declared', 0.22)
    >>> preference(None, "female", None, Behaviour(4, 5), (), None, None)[:3]
    ('neutral', 'behaviour', 0.31)
    >>> preference(None, None, None, Behaviour(), (), 1.3, None)[:3]
    ('male', 'session', 0.79)
    """
    if shops_for:
        return _CHOSEN[shops_for]
    if declared == NEUTRAL:
        return _ANOTHER_ANSWER
    male, female = behaviour.male_items, behaviour.female_items
    other = behaviour.other_items if male > 1 or female > 1 else 0
    odds, ruled_out, answer = _from_purchases(declared, name_p, male, female, other)
    if weights and not declared and name_p is None and (learned := weights.log_odds(behaviour)):
        odds += learned
        answer = _moved(answer, odds, ruled_out, "behaviour", "What they bought")
    if earlier_sessions and (earlier := sum([_limited(score) for score in earlier_sessions])):
        odds += _EARLIER_SESSION * earlier
        answer = _moved(answer, odds, ruled_out, "behaviour", "What they viewed before")
    if current_session:
        # However long the record, today may be the day for a gift.
        odds = (_limited(odds) if odds * current_session < 0 else odds) + _limited(current_session)
        answer = _moved(answer, odds, ruled_out, "session", "What they viewed in this session")
    return answer


def tagged_odds(male_items: int, female_items: int) -> float:
    """The log-odds that tagged purchases give someone of whom nothing else is known."""
    return _from_purchases(None, None, male_items, female_items, 0)[0]


@lru_cache(maxsize=1 << 16)
def _from_purchases(
    declared: Tag | None, name_p: float | None, male: int, female: int, other: int
) -> tuple[float, tuple[Tag, ...], Preference]:
    """The log-odds, the tags that would hide too much of what they buy, and the answer so far."""
    start, source, why = _start(declared, name_p)
    gifts = 1 + other / _OTHER_ITEMS_PER_GIFT
    weight = _UNKNOWN_START if source == "none" else _KNOWN_START * gifts
    share = (weight * start + male) / (weight + male + female)
    sides: tuple[tuple[Tag, int, int], ...] = (MALE, male, female), (FEMALE, female, male)
    ruled_out = tuple(tag for tag, own, rest in sides if rest > gifts + own / _OWN_ITEMS_PER_GIFT)
    odds = logit(share)
    tag = _tag(odds, ruled_out)
    if tag != _tag(logit(start), ()) or len(ruled_out) == 2:
        source = "behaviour"
        why = f"They bought {male} men's and {female} women's items, so they {_SHOP_FOR[tag]}."
    return odds, ruled_out, (tag, source, round(share, 2), why)


def _start(declared: Tag | None, name_p: float | None) -> tuple[float, UserSource, str]:
    if declared:
        share = 1 - _FOR_OTHERS if declared == MALE else _FOR_OTHERS
        return share, "declared", f"They declared their gender as {declared}."
    if name_p is not None:
        share = _FOR_OTHERS + (1 - 2 * _FOR_OTHERS) * name_p
        return share, "name", f"Their first name is usually {MALE if name_p > 0.5 else FEMALE}."
    return 0.5, "none", "Too little is known about whom they shop for."


def _moved(
    before: Preference, odds: float, ruled_out: tuple[Tag, ...], source: UserSource, evidence: str
) -> Preference:
    """Evidence becomes the source only when it changes the tag."""
    tag, p_male = _tag(odds, ruled_out), round(sigmoid(odds) * 100) / 100
    if tag == before[0]:
        return tag, before[1], p_male, before[3]
    return tag, source, p_male, f"{evidence} suggests that they {_SHOP_FOR[tag]}."


def _tag(odds: float, ruled_out: tuple[Tag, ...]) -> Tag:
    tag: Tag = MALE if odds >= _SURE else FEMALE if odds <= -_SURE else NEUTRAL
    return NEUTRAL if tag in ruled_out else tag


def _limited(odds: float) -> float:
    return _SESSION_LIMIT if odds > _SESSION_LIMIT else max(odds, -_SESSION_LIMIT)

"""A shopper's stored record, and the keys under it.

The record holds what each event needs. A long ledger's older facts lie in pages that are written
once, and older sessions in an archive that only a late view opens.
"""

from typing import Any, Final

from msgspec import field, msgpack

from aislewise.models.names.odds import name_tag, p_male
from aislewise.models.preference import Behaviour, Preference, preference
from aislewise.schemas.keys import USER
from aislewise.schemas.outputs import UserTag
from aislewise.schemas.state import Profile, Session, Stored
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL
from aislewise.streams.context import Shop

# How many sessions feed the user tag.
RECENT_SESSIONS: Final = 5

_NO_PROFILE: Final = Profile()
_REFUSED: Final[Preference] = (NEUTRAL, "consent", 0.5, "They have not consented to inference.")
_CAPPED: Final[Preference] = (NEUTRAL, "none", 0.5, "They have more items than one person would.")


class Shopper(Stored):
    # The ledger's newest facts, the number of pages before them, and the variants they follow.
    ledger: str = ""
    pages: int = 0
    pooling: int = 0
    # Past a cap on the ledger, which is then dropped for good.
    capped: bool = False
    # The gender that their facts are counted under, or "".
    counted: str = ""
    behaviour: Behaviour = field(default_factory=Behaviour)
    profile: Profile | None = None
    sessions: list[Session] = field(default_factory=list)
    # Empty with no archive. Else a mark for each session in it, to tell when one is named again.
    archived: bytes = b""
    # The model that scored `sessions`, and the last revision of any of them.
    scorer: int = 0
    revision: int = 0
    # The latest event time, and the minute on the clock when the last event came.
    last_seen: int = 0
    touched: int = 0
    # A user's anonymous ids, or the users of an anonymous id, each with a time of login.
    logins: list[tuple[int, str]] | None = None
    # A hash of the user tag as last published; 0 for none.
    published: int = 0

    def has_facts(self) -> bool:
        return bool(self.ledger or self.pages)

    def is_blank(self) -> bool:
        return not (self.sessions or self.profile or self.has_facts() or self.logins or self.capped)


decode_shopper: Final = msgpack.Decoder(Shopper).decode


def has_refused(shopper: Shopper) -> bool:
    profile = shopper.profile
    return profile is not None and profile.refused is not None and profile.refused[1]


def counted_gender(shopper: Shopper, shop: Shop) -> str:
    """By declaration, else by first name. Behaviour never feeds the counts."""
    profile = shopper.profile
    if profile is None or has_refused(shopper):
        return ""
    if profile.gender and profile.gender[1]:
        return "" if profile.gender[1] == NEUTRAL else profile.gender[1]
    chance = _name_chance(profile, shop)
    return "" if chance is None else MALE if chance > 0.5 else FEMALE


def preference_of(shopper: Shopper, shop: Shop) -> Preference:
    profile = shopper.profile or _NO_PROFILE
    if profile.refused and profile.refused[1]:
        return _REFUSED
    shops_for: Any = (profile.shops_for and profile.shops_for[1]) or None
    if shopper.capped and not shops_for:
        return _CAPPED
    declared: Any = (profile.gender and profile.gender[1]) or None
    name_p = _name_chance(profile, shop) if profile.name_odds and not declared else None
    scores, current = None, None
    if sessions := shopper.sessions:
        scores = [session.odds for session in sessions[-RECENT_SESSIONS:]]
        current = scores.pop()
    weights = shop.model.weights if shop.model else None
    return preference(
        shops_for, declared, name_p, shopper.behaviour, scores or (), current, weights
    )


def _name_chance(profile: Profile, shop: Shop) -> float | None:
    """The chance that their first name is a man's, if the name is telling enough."""
    if not (profile.name_odds and profile.name_odds[1] and shop.settings.infer_from_names):
        return None
    chance = p_male(profile.name_odds[1], (profile.birth_year and profile.birth_year[1]) or None)
    return chance if name_tag(chance, shop.settings.name_confidence) else None


def user_tag(client_id: str, kind: str, visitor_id: str, found: Preference) -> UserTag:
    if kind == USER:
        return UserTag(client_id, *found, visitor_id)
    return UserTag(client_id, *found, None, visitor_id)

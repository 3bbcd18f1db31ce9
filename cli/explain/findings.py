"""Every source of a tag in order of rank: what it says, or why it says nothing."""

from collections.abc import Iterator
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from aislewise.models.item_tag import BLANK_CARD, read_card, weigh
from aislewise.models.names.odds import p_male
from aislewise.models.preference import Behaviour, preference
from aislewise.schemas.state import ItemState, Listing, Profile
from aislewise.schemas.tags import NEUTRAL, Tag
from aislewise.schemas.times import format_time, now
from aislewise.streams.context import Shop
from aislewise.streams.stages.shopper import (
    RECENT_SESSIONS,
    Shopper,
    counted_gender,
    has_refused,
    preference_of,
)

_NO_MODEL: Final = "No fitted model has a view of it."


class Finding(Struct):
    """`tag` is what this source alone would give, and None when it gives nothing."""

    source: str
    tag: Tag | None
    reason: str
    decided: bool = False


def as_of_now(shop: Shop, item_id: str, state: ItemState, listing: Listing) -> ItemState:
    """With no model at hand, the stored card keeps what the stream's own model said."""
    card = state.card
    if shop.model:
        card = read_card(item_id, listing, shop.keywords, shop.model, now())
    elif card and 0 < card.expires <= now():
        card = replace(card, stated=[piece for piece in card.stated if piece.source != "override"])
    return replace(state, card=card)


def item_findings(shop: Shop, state: ItemState, listing: Listing) -> list[Finding]:
    card = state.card or BLANK_CARD
    evidence = weigh(state, shop.rule)[1]
    counted = [piece for piece in evidence if piece.source in ("buyers", "viewers")]
    texts = (listing.title, listing.description, listing.category)
    words = shop.keywords.read(*(timed[1] if timed else "" for timed in texts))
    unnamed = (
        "Its words contradict each other."
        if words.contradicted
        else "No word names whom it is for."
    )
    unhinted = "Its words point both ways." if words.suggestion else "No word suggests a gender."
    ranks = [
        ("override", card.stated, _no_override(listing)),
        ("catalog", card.stated, _not_in_catalog(listing)),
        ("keywords", card.stated, unnamed),
        ("buyers", counted, _too_little(shop, state.male_buyers, state.female_buyers, "buyers")),
        (
            "viewers",
            counted,
            _too_little(shop, state.male_viewers, state.female_viewers, "viewers"),
        ),
        ("inferred", card.guessed, _NO_MODEL),
        ("keywords", card.guessed, unnamed if words.contradicted else unhinted),
        ("learned", card.guessed, _NO_MODEL),
    ]
    findings = []
    for source, pieces, silence in ranks:
        if piece := next((piece for piece in pieces if piece.source == source), None):
            findings.append(Finding(source, piece.tag, piece.reason, piece is evidence[0]))
        else:
            findings.append(Finding(source, None, silence))
    return findings


def _no_override(listing: Listing) -> str:
    if listing.override is None:
        return "None is set."
    micros, tag, _, _, expires = listing.override
    if tag:
        return f"It was set to {tag}, which expired at {format_time(expires)}."
    return f"It was lifted at {format_time(micros // 1000)}."


def _not_in_catalog(listing: Listing) -> str:
    if listing.gender and listing.gender[1]:
        return f'The catalogue lists it as "{listing.gender[1]}", which names no audience.'
    return "The catalogue gives no gender."


def _too_little(shop: Shop, male: int, female: int, who: Literal["buyers", "viewers"]) -> str:
    """Why counts decide nothing, in case they don't."""
    if not (male or female):
        return f"It has no {who} of known gender."
    score, threshold = shop.rule.judge(male, female, who)[0], shop.settings.threshold
    counts = f"With {male:,} male and {female:,} female {who} it scores {score:+.2f}"
    if abs(score) > threshold:
        mix = f"{shop.balance.male_users:,} men and {shop.balance.female_users:,} women"
        return f"{counts}, past ±{threshold:g}, but that could be chance in a shop of {mix}."
    return f"{counts}, within ±{threshold:g}, and these are too few to call it neutral."


def user_findings(shop: Shop, shopper: Shopper) -> list[Finding]:
    _, source, _, reason = preference_of(shopper, shop)
    if source == "behaviour":
        unviewed = preference_of(replace(shopper, sessions=[]), shop)
        source_name = "purchases" if unviewed[3] == reason else "earlier sessions"
    else:
        source_name = "cap" if shopper.capped and source == "none" else source
    findings = [*_told(shop, shopper, reason), *_shown(shop, shopper)]
    return [replace(each, decided=each.source == source_name) for each in findings]


def _told(shop: Shop, shopper: Shopper, reason: str) -> Iterator[Finding]:
    profile = shopper.profile or Profile()
    if has_refused(shopper):
        yield Finding("consent", NEUTRAL, reason)
    else:
        yield Finding("consent", None, "They have not refused it.")
    if profile.shops_for and profile.shops_for[1]:
        alone = Shopper(profile=Profile(shops_for=profile.shops_for))
        yield _alone("preference", alone, shop)
    else:
        yield Finding("preference", None, "They haven't said whom they shop for.")
    if shopper.capped:
        yield Finding("cap", NEUTRAL, preference_of(Shopper(capped=True), shop)[3])
    if profile.gender and profile.gender[1]:
        yield _alone("declared", Shopper(profile=Profile(gender=profile.gender)), shop)
    else:
        yield Finding("declared", None, "They declared no gender.")
    yield _name(shop, shopper, profile)


def _name(shop: Shop, shopper: Shopper, profile: Profile) -> Finding:
    if has_refused(shopper) or not shop.settings.infer_from_names:
        return Finding("name", None, "Their name is not used.")
    named = Shopper(profile=Profile(name_odds=profile.name_odds, birth_year=profile.birth_year))
    if counted_gender(named, shop):
        return _alone("name", named, shop)
    year = (profile.birth_year and profile.birth_year[1]) or None
    chance = (
        p_male(profile.name_odds[1], year) if profile.name_odds and profile.name_odds[1] else None
    )
    if chance is None:
        return Finding("name", None, "No first name is known, or it is too rare to tell.")
    return Finding(
        "name", None, f"Their first name is {chance:.0%} male, which is not sure enough."
    )


def _alone(source: str, shopper: Shopper, shop: Shop) -> Finding:
    tag, _, _, reason = preference_of(shopper, shop)
    return Finding(source, tag, reason)


def _shown(shop: Shop, shopper: Shopper) -> Iterator[Finding]:
    if has_refused(shopper):
        return
    kept = shopper.behaviour
    tag, source, _, _ = preference_of(Shopper(behaviour=kept), shop)
    bought = (
        f"{kept.male_items:,} men's, {kept.female_items:,} women's and {kept.other_items:,} other"
    )
    yield Finding("purchases", None if source == "none" else tag, f"They kept {bought} items.")
    odds = [session.odds for session in shopper.sessions[-RECENT_SESSIONS:]]
    yield _viewed("earlier sessions", odds[:-1], None)
    yield _viewed("session", [], odds[-1] if odds else None)


def _viewed(source: str, earlier: list[float], current: float | None) -> Finding:
    if not earlier and current is None:
        return Finding(source, None, "There is none.")
    tag, _, chance, _ = preference(None, None, None, Behaviour(), earlier, current, None)
    reason = f"The views alone make it {chance:.0%} likely that they shop for men's items."
    return Finding(source, None if tag == NEUTRAL else tag, reason)

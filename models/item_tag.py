"""An item's tag: every piece of evidence in order of rank, and the first decides."""

from typing import Final

from aislewise.models.counts import CountRule
from aislewise.models.keywords.reader import Keywords
from aislewise.models.model import ShopModel
from aislewise.schemas.answers import catalog_audience, is_for_children
from aislewise.schemas.outputs import Evidence, ItemTag
from aislewise.schemas.state import Card, ItemState, Listing
from aislewise.schemas.tags import NEUTRAL
from aislewise.schemas.times import format_time

BLANK_CARD: Final = Card()
_UNDECIDED: Final = Evidence("none", NEUTRAL, "There isn't enough evidence yet.")


def item_tag(client_id: str, item_id: str, state: ItemState, rule: CountRule) -> ItemTag:
    card = state.card or BLANK_CARD
    score, evidence = weigh(state, rule)
    first = evidence[0] if evidence else _UNDECIDED
    reason = first.reason
    if card.product_id and not evidence:
        reason = f"It is a variant of {card.product_id}, and takes that product's tag."
    return ItemTag(
        client_id,
        item_id,
        first.tag,
        first.source,
        score,
        state.male_buyers,
        state.female_buyers,
        state.male_viewers,
        state.female_viewers,
        card.children,
        reason,
        card.title,
        _disagreeing(evidence) if len(evidence) > 1 else None,
        card.variant_ids,
        card.product_id,
    )


def weigh(state: ItemState, rule: CountRule) -> tuple[float, list[Evidence]]:
    """The buyers' score, and the evidence with the strongest first."""
    card = state.card
    score, buyers = rule.judge(state.male_buyers, state.female_buyers, "buyers")
    evidence = [buyers] if buyers else []
    if (state.male_viewers or state.female_viewers) and (
        viewers := rule.judge(state.male_viewers, state.female_viewers, "viewers")[1]
    ):
        evidence.append(viewers)
    return score, card.stated + evidence + card.guessed if card else evidence


def _disagreeing(evidence: list[Evidence]) -> list[Evidence] | None:
    decided = evidence[0].tag
    if decided == NEUTRAL:
        return None
    return [piece for piece in evidence if piece.tag not in (decided, NEUTRAL)] or None


def read_card(
    item_id: str, listing: Listing, keywords: Keywords, model: ShopModel | None, now: int
) -> Card:
    title, description, category, gender, age_group, product_id = (
        timed[1] if timed else ""
        for timed in (
            listing.title,
            listing.description,
            listing.category,
            listing.gender,
            listing.age_group,
            listing.product_id,
        )
    )
    words = keywords.read(title, description, category)
    override, expires = _override(listing, now)
    stated = [piece for piece in (override, _catalog(gender), words.audience) if piece]
    children = words.children or is_for_children(gender, age_group)
    worded = stated[0] if stated else words.suggestion
    tag = worded.tag if worded and not children else NEUTRAL
    fitted = model.read_item(item_id, title, description, category, tag) if model else None
    hints = [hint for hint in (words.suggestion, fitted and fitted.learned) if hint]
    if words.contradicted or len({hint.tag for hint in hints}) > 1:
        hints = []
    return Card(
        stated=stated,
        guessed=[fitted.inferred, *hints] if fitted and fitted.inferred else hints,
        title=title or None,
        children=children,
        variant_ids=(listing.variant_ids and listing.variant_ids[1]) or None,
        product_id=product_id if product_id not in ("", item_id) else None,
        category=category,
        lean=fitted.lean if fitted else 0.0,
        expires=expires,
    )


def _catalog(gender: str) -> Evidence | None:
    tag = catalog_audience(gender) if gender else None
    return Evidence("catalog", tag, f'The catalogue lists it as "{gender}".') if tag else None


def _override(listing: Listing, now: int) -> tuple[Evidence | None, int]:
    _, answer, author, why, expires = listing.override or (0, "", "", "", 0)
    tag = catalog_audience(answer) if answer else None
    if tag is None or 0 < expires <= now:
        return None, 0
    by = f" by {author}" if author else ""
    until = f" until {format_time(expires)}" if expires else ""
    because = f": {why.rstrip('.')}" if why else ""
    return Evidence("override", tag, f"It was set to {tag}{by}{until}{because}."), expires

"""The records for profiles, erasures, refunds, catalogue entries and overrides."""

from functools import lru_cache
from typing import Final

from msgspec import UNSET

from aislewise.schemas import events, records
from aislewise.schemas.answers import declared_gender
from aislewise.schemas.decoding import category_path
from aislewise.schemas.keys import ITEM, USER, make_key
from aislewise.schemas.state import Listing, Profile
from aislewise.schemas.times import parse_time
from aislewise.streams.context import Shop

_DESCRIPTION_LENGTH: Final = 5_000

_cached_path: Final = lru_cache(maxsize=1 << 14)(category_path)


def rare_record(
    event: events.Event, shop: Shop, ts: int, micros: int, stated: bool
) -> records.Record:
    """`stated` says whether the event had a time of its own."""
    if isinstance(event, (events.Item, events.Override)):
        key = make_key(shop.client_id, ITEM, str(event.item_id))
        return records.Listed(key, _listing(event, micros))
    key = make_key(shop.client_id, USER, str(event.user_id))
    if isinstance(event, events.User):
        profile = _profile(event, shop, micros)
        return records.ProfileChanged(key, ts, as_text(event.anonymous_id), profile)
    if isinstance(event, events.Refund):
        order = as_text(event.order_id)
        # An order's refund holds whenever it comes, so a repeat with no ts is the same one.
        micros = 0 if order and not stated else micros
        return records.Refunded(key, as_text(event.item_id), order, micros, event.quantity)
    return records.Erased(key)


def _profile(user: events.User, shop: Shop, micros: int) -> Profile:
    """The first name ends here: only its probabilities go on."""
    profile = Profile()
    if user.gender is not UNSET:
        profile.gender = micros, declared_gender(user.gender or "") or ""
    if user.shops_for is not UNSET:
        profile.shops_for = micros, declared_gender(user.shops_for or "") or ""
    if user.birth_year is not UNSET:
        profile.birth_year = micros, user.birth_year or 0
    if user.consent is not None:
        profile.refused = micros, not user.consent
    if user.first_name is not UNSET:
        allowed = shop.settings.infer_from_names and user.consent is not False
        odds = shop.names.odds(user.first_name) if allowed and user.first_name else ()
        profile.name_odds = micros, odds
    return profile


def as_text(value: str | int | None) -> str:
    return "" if value is None else str(value)


def category_text(category: events.Category) -> str:
    return _cached_path(tuple(category) if isinstance(category, list) else category)


def _listing(event: events.Item | events.Override, micros: int) -> Listing:
    if isinstance(event, events.Override):
        expires = 0 if event.expires in (None, "") else max(1, parse_time(event.expires or 0))
        author, reason = as_text(event.author), as_text(event.reason)
        return Listing(override=(micros, as_text(event.tag), author, reason, expires))
    listing = Listing()
    for name in ("title", "description", "gender", "age_group", "product_id"):
        if (value := getattr(event, name)) is not UNSET:
            setattr(listing, name, (micros, as_text(value)[:_DESCRIPTION_LENGTH]))
    if event.category is not UNSET:
        listing.category = micros, "" if event.category is None else category_text(event.category)
    if event.variant_ids is not UNSET:
        listing.variant_ids = micros, sorted(set(map(str, event.variant_ids or ())))
    return listing

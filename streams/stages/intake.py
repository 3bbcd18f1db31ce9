"""The first stage: raw records become internal ones, keyed by shopper or by item."""

from base64 import b64encode
from functools import lru_cache
from typing import Any, Final
from zlib import crc32

from msgspec import UNSET, Struct, json

from aislewise.schemas import events, limits, records
from aislewise.schemas.answers import declared_gender
from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.decoding import category_path, no_visitor, read_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.keys import ITEM, USER, make_key, partition_of
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.state import Listing, Profile
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.schemas.times import FIRST_MILLISECOND, LAST_MILLISECOND, parse_time
from aislewise.streams.context import Context
from aislewise.streams.stage import Effects

# Even as JSON escapes and Base64 together, this much fits one Kafka message.
_KEPT_BYTES: Final = 100_000
_DESCRIPTION_LENGTH: Final = 5_000

_cached_path: Final = lru_cache(maxsize=1 << 14)(category_path)


class Intake:
    def __init__(self, context: Context, requests_to: str = "shoppers") -> None:
        self._context = context
        self._stage_of = {records.Listed: "items", records.Requested: requests_to}
        self._arrival = self._micros = 0

    def process(self, batch: Batch) -> Effects:
        effects = Effects()
        partitions, role = self._context.partitions, batch.origin.role
        to_shoppers: list[list[Any]] = [[] for _ in range(partitions)]
        faults = [(fault.position, fault.reason, fault.record) for fault in batch.faults]
        for raw, position, arrival in zip(batch.values, batch.positions, batch.times, strict=True):
            try:
                record = self._record(read_event(raw, role), arrival)
            except Unreadable as error:
                faults.append((position, str(error), raw))
                continue
            if (stage := self._stage_of.get(type(record), "shoppers")) != "shoppers":
                effects.routed[stage, partition_of(record.key, partitions)].append(record)
            else:
                to_shoppers[crc32(record.key) % partitions].append(record)
        for partition, routed in enumerate(to_shoppers):
            if routed:
                effects.routed["shoppers", partition] = routed
        for position, reason, raw in sorted(faults):
            letter = dead_letter(batch.origin, position, reason, raw)
            effects.outputs["dead-letters"].append((letter.client_id.encode(), letter))
        return effects

    def _record(self, event: Any, arrival: int) -> records.Record:
        """Views and purchases are nearly all of the traffic, so their path makes few calls."""
        kind = type(event)
        client = event.client_id
        if client is None or client == "":
            client = DEFAULT_CLIENT
        ts, stated = event.ts, True
        if type(ts) is not int or not FIRST_MILLISECOND <= ts < LAST_MILLISECOND:
            stated = ts is not None and ts != ""
            ts = parse_time(ts) if stated else arrival
        if kind is not events.View and kind is not events.Purchase:
            micros = ts * 1000 if stated else self._next_micros(arrival)
            if kind is not events.Recommendation:
                return self._rare_record(event, str(client), ts, micros, stated)
        user, device = event.user_id, event.anonymous_id
        device = "" if device is None else f"{device}"
        if user is not None and user != "":
            key = f"{client}\x1fu\x1f{user}".encode()
        elif device:
            key, device = f"{client}\x1fa\x1f{device}".encode(), ""
        else:
            raise no_visitor()
        if kind is events.View:
            session, category = event.session_id, event.category
            session = "" if session is None else f"{session}"
            category = "" if category is None else _category(category)
            return records.Viewed(key, ts, device, f"{event.item_id}", session, category)
        if kind is events.Purchase:
            order = "" if event.order_id is None else f"{event.order_id}"
            micros = ts * 1000 if stated else self._next_micros(arrival)
            gift = event.gift or event.quantity == 0
            return records.Bought(
                key, ts, device, f"{event.item_id}", order, micros, event.quantity, gift
            )
        items, context_item = list(map(str, event.items)), _text(event.context_item_id)
        return records.Requested(
            key, ts, device, str(event.request_id), items, event.limit, context_item, event.mode
        )

    def _rare_record(
        self, event: events.Event, client: str, ts: int, micros: int, stated: bool
    ) -> records.Record:
        if isinstance(event, events.Item | events.Override):
            key = make_key(client, ITEM, str(event.item_id))
            return records.Listed(key, _listing(event, micros))
        key = make_key(client, USER, str(event.user_id))
        if isinstance(event, events.User):
            profile = self._profile(event, client, micros)
            return records.ProfileChanged(key, ts, _text(event.anonymous_id), profile)
        if isinstance(event, events.Refund):
            order = _text(event.order_id)
            # An order's refund holds whenever it comes, so a repeat with no ts is the same one.
            micros = 0 if order and not stated else micros
            return records.Refunded(key, _text(event.item_id), order, micros, event.quantity)
        return records.Erased(key)

    def _profile(self, user: events.User, client: str, micros: int) -> Profile:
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
            shop = self._context.shop(client)
            allowed = shop.settings.infer_from_names and user.consent is not False
            odds = shop.names.odds(user.first_name) if allowed and user.first_name else ()
            profile.name_odds = micros, odds
        return profile

    def _next_micros(self, arrival: int) -> int:
        self._micros = self._micros + 1 if arrival == self._arrival else arrival * 1000
        self._arrival = arrival
        return self._micros


def _text(value: str | int | None) -> str:
    return "" if value is None else str(value)


def _category(category: events.Category) -> str:
    return _cached_path(tuple(category) if isinstance(category, list) else category)


def _listing(event: events.Item | events.Override, micros: int) -> Listing:
    if isinstance(event, events.Override):
        expires = 0 if event.expires in (None, "") else max(1, parse_time(event.expires or 0))
        author, reason = _text(event.author), _text(event.reason)
        return Listing(override=(micros, _text(event.tag), author, reason, expires))
    listing = Listing()
    for name in ("title", "description", "gender", "age_group", "product_id"):
        if (value := getattr(event, name)) is not UNSET:
            setattr(listing, name, (micros, _text(value)[:_DESCRIPTION_LENGTH]))
    if event.category is not UNSET:
        listing.category = micros, "" if event.category is None else _category(event.category)
    if event.variant_ids is not UNSET:
        listing.variant_ids = micros, sorted(set(map(str, event.variant_ids or ())))
    return listing


class _Sender(Struct):
    client_id: events.Id = DEFAULT_CLIENT


def dead_letter(origin: Origin, position: int, reason: str, raw: bytes) -> DeadLetter:
    kept = raw[:_KEPT_BYTES]
    text = kept.decode(errors="replace")
    try:
        client_id = str(json.decode(kept, type=_Sender).client_id)[: limits.ID_LENGTH]
    except (ValueError, RecursionError):
        client_id = DEFAULT_CLIENT
    return DeadLetter(
        client_id,
        reason[:1000],
        text,
        topic=origin.topic,
        partition=origin.partition,
        offset=position if origin.topic else None,
        file=origin.file,
        line=None if origin.topic else position,
        format=origin.format,
        record_base64=None if text.encode() == kept else b64encode(kept).decode(),
        truncated=len(raw) > len(kept),
    )

"""What one batch of a shopper's records does to them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

from msgspec import msgpack

from aislewise.models.digest import digest
from aislewise.schemas.keys import ANONYMOUS, USER
from aislewise.schemas.outputs import UserTag
from aislewise.schemas.records import (
    Asked,
    Bought,
    HandedOver,
    LoginRecord,
    ProfileChanged,
    Refunded,
    Requested,
    Viewed,
)
from aislewise.schemas.state import latest
from aislewise.schemas.tags import NEUTRAL, Tag
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store
from aislewise.streams.stages.answers import answer
from aislewise.streams.stages.browsing import Browsing
from aislewise.streams.stages.counting import Counting
from aislewise.streams.stages.logins import Logins, note_login
from aislewise.streams.stages.shopper import (
    Shopper,
    counted_gender,
    has_refused,
    preference_of,
    user_tag,
)
from aislewise.streams.stages.tally import Tally

# A bot's requests past this many in one batch are answered without its views in between.
_CATCH_UPS: Final = 32
# Item tags that arrive within this many minutes of a visit still reach its sessions.
_OPEN_MINUTES: Final = 60

_encode: Final = msgpack.Encoder().encode
_fingerprint: Final = lru_cache(maxsize=1 << 14)(lambda found: digest(found) % 2**32 + 1)


class Visits:
    """For one client and one step. `finish` adds what was gathered to the effects."""

    def __init__(self, context: Context, shop: Shop, store: Store, effects: Effects) -> None:
        self._shop, self._effects, self._partitions = shop, effects, context.partitions
        self.minute = context.clock() // 60_000
        self._tally = Tally(shop)
        self._counting = Counting(shop, store, effects, self._tally)
        self._browsing = Browsing(shop, store, effects, context.restate_sessions)
        self._logins = Logins(shop, context.partitions, effects)
        self._user_tags: list[tuple[bytes, UserTag | None]] = []

    def visit(
        self,
        key: bytes,
        kind: str,
        visitor_id: str,
        shopper: Shopper,
        stored: bytes | None,
        records: Sequence[Any],
    ) -> None:
        """Views and orders are gathered and applied together, but before any request after them."""
        views: list[Viewed] = []
        orders: list[Bought] = []
        refunds: list[Refunded] = []
        catch_ups, last_seen = _CATCH_UPS, shopper.last_seen
        for record in records:
            record_type = type(record)
            if record_type is Viewed:
                views.append(record)
                end = record.end
            elif record_type is Bought:
                orders.append(record)
                end = record.end
            elif record_type is Refunded:
                refunds.append(record)
                continue
            elif record_type is Requested:
                if (views or orders or refunds) and (catch_ups := catch_ups - 1) > 0:
                    self._apply(key, kind, visitor_id, shopper, views, orders, refunds)
                    views, orders, refunds = [], [], []
                self._answer(record, preference_of(shopper, self._shop)[0])
                end = record.ts
            elif record_type is ProfileChanged:
                self._change_profile(key, kind, shopper, record)
                end = record.ts
            elif record_type is Asked:
                end = record.ts
            else:
                self._after_login(key, visitor_id, shopper, record)
                continue
            if end > last_seen:
                last_seen = end
            if record.device and (not shopper.capped or record_type is ProfileChanged):
                explicit = record_type is ProfileChanged
                self._logins.seen(visitor_id, shopper, record.device, record.ts, explicit)
                if end > record.ts:
                    self._logins.seen(visitor_id, shopper, record.device, end, explicit)
        is_telling = len(views) < len(records)
        if views or orders or refunds or (kind == ANONYMOUS and shopper.logins):
            is_telling |= self._apply(key, kind, visitor_id, shopper, views, orders, refunds)
        if stored is None and shopper.is_blank():
            return
        shopper.last_seen, shopper.touched = last_seen, self.minute
        if is_telling:
            self._retag(key, kind, visitor_id, shopper)
        self._effects.changes[key] = _encode(shopper)

    def check(
        self, key: bytes, kind: str, visitor_id: str, shopper: Shopper, stored: bytes
    ) -> None:
        """Bring a shopper who sent nothing up to date with variants, item tags and settings."""
        self._counting.recount(key, shopper, self._gender(kind, shopper))
        if shopper.capped:
            self._browsing.drop(key, shopper)
        elif shopper.sessions and self.minute - shopper.touched <= _OPEN_MINUTES:
            self._browsing.recheck(key, visitor_id, shopper)
        self._retag(key, kind, visitor_id, shopper)
        if (value := _encode(shopper)) != stored:
            self._effects.changes[key] = value

    def remove(self, key: bytes, kind: str, shopper: Shopper, erased: bool) -> None:
        self._counting.drop(key, shopper)
        self._counting.recount(key, shopper, "")
        self._browsing.drop(key, shopper, withdraw=erased)
        if erased and kind == USER:
            for _, device in shopper.logins or ():
                self._logins.erase(device)
        if shopper.published:
            self._user_tags.append((key, None))
        self._effects.changes[key] = None

    def turn_away(self, records: Sequence[Any]) -> None:
        """An erased shopper's requests are still answered, and their devices are erased too."""
        for device in dict.fromkeys(getattr(record, "device", "") for record in records):
            if device:
                self._logins.erase(device)
        for record in records:
            if type(record) is Requested:
                self._answer(record, NEUTRAL)

    def finish(self, is_new_client: bool) -> None:
        self._tally.send(self._partitions, self._effects, is_new_client)
        if self._user_tags:
            self._effects.outputs["user-tags"] += self._user_tags
        if self._browsing.tags:
            self._effects.outputs["session-tags"] += self._browsing.tags

    def _answer(self, request: Requested, tag: Tag) -> None:
        answer(request, tag, self._shop, self._tally.activity, self._effects)

    def _apply(
        self,
        key: bytes,
        kind: str,
        visitor_id: str,
        shopper: Shopper,
        views: list[Viewed],
        orders: list[Bought],
        refunds: list[Refunded],
    ) -> bool:
        """False if the views surely left the user tag as it was."""
        activity = self._tally.activity
        activity.views += views
        activity.orders += orders
        refused = has_refused(shopper)
        if kind == USER:
            # Even with no consent: counts must come out the same if it is given later.
            self._counting.add(key, shopper, views, orders, refunds)
        elif orders and not refused:
            self._counting.add(key, shopper, (), orders, ())
        if refused or shopper.capped:
            self._browsing.drop(key, shopper)
            return True
        if views:
            self._browsing.add(key, visitor_id, shopper, views)
        if kind == ANONYMOUS and shopper.logins:
            self._logins.hand_over(key, shopper, self._browsing, self._counting)
        elif not views:
            return True
        return self._browsing.review(key, visitor_id, shopper)

    def _change_profile(
        self, key: bytes, kind: str, shopper: Shopper, record: ProfileChanged
    ) -> None:
        had_refused = has_refused(shopper)
        shopper.profile = latest(shopper.profile, record.profile)
        gender, refused = self._gender(kind, shopper), has_refused(shopper)
        if gender != shopper.counted or refused != had_refused:
            self._tally.activity.recounted(record.ts, shopper.counted, gender)
            self._counting.recount(key, shopper, gender)
        if refused != had_refused:
            self._browsing.drop(key, shopper)
            if kind == USER:
                self._logins.share_consent(shopper)
            else:
                self._counting.drop(key, shopper)

    def _after_login(
        self,
        key: bytes,
        visitor_id: str,
        shopper: Shopper,
        record: LoginRecord,
    ) -> None:
        if not isinstance(record, HandedOver):
            note_login(shopper, record)
        elif not (has_refused(shopper) or shopper.capped):
            shopper.revision = max(shopper.revision, record.revision)
            for session in record.sessions:
                self._browsing.adopt(key, visitor_id, shopper, session)
            self._browsing.review(key, visitor_id, shopper)
            if record.purchases:
                self._counting.recount(key, shopper, shopper.counted, record.purchases)

    def _gender(self, kind: str, shopper: Shopper) -> str:
        return counted_gender(shopper, self._shop) if kind == USER else ""

    def _retag(self, key: bytes, kind: str, visitor_id: str, shopper: Shopper) -> None:
        found = preference_of(shopper, self._shop)
        # Most anonymous visitors never show anything, and have no tag.
        has_tag = kind == USER or found[1] != "none" or found[2] != 0.5
        fingerprint = _fingerprint(found) if has_tag else 0
        if fingerprint != shopper.published:
            shopper.published = fingerprint
            tag = user_tag(self._shop.client_id, kind, visitor_id, found) if has_tag else None
            self._user_tags.append((key, tag))

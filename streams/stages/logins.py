"""Logins, which link a user to an anonymous id that may lie in another partition.

The user tells the anonymous visitor when they logged in. The visitor hands each view and purchase
to the first user who logged in at or after it, and keeps no copy. So history moves once, a late
view follows it, and two users of one device get their own share and nothing of each other's.
"""

from bisect import insort
from typing import Final

from aislewise.schemas.keys import ANONYMOUS, USER, make_key, partition_of
from aislewise.schemas.records import (
    Erased,
    HandedOver,
    LoggedIn,
    ProfileChanged,
    Record,
    Unlinked,
)
from aislewise.schemas.state import Profile
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects
from aislewise.streams.stages.browsing import Browsing
from aislewise.streams.stages.counting import Counting
from aislewise.streams.stages.shopper import Shopper, has_refused

_DEVICES_PER_USER: Final = 100
_LOGINS_PER_DEVICE: Final = 20
_PURCHASES_PER_RECORD: Final = 500


class Logins:
    """For one client and one step."""

    def __init__(self, shop: Shop, partitions: int, effects: Effects) -> None:
        self._shop, self._partitions, self._effects = shop, partitions, effects

    def seen(self, user_id: str, user: Shopper, device: str, ts: int, explicit: bool) -> None:
        """An event had both ids. Most events do, so only one for each session is passed on."""
        logins = user.logins = user.logins or []
        for login in logins:
            if login[1] == device:
                if abs(ts - login[0]) < (1 if explicit else self._shop.idle_millis):
                    return
                logins.remove(login)
                break
        logins.append((ts, device))
        key = self._device_key(device)
        if user.profile and has_refused(user):
            self._send(ProfileChanged(key, ts, "", Profile(refused=user.profile.refused)))
        else:
            self._send(LoggedIn(key, ts, user_id))
        if len(logins) > _DEVICES_PER_USER:
            self._send(Unlinked(self._device_key(logins.pop(0)[1]), user_id))

    def share_consent(self, user: Shopper) -> None:
        """A refusal, and its end, also hold on their devices while they are logged out."""
        consent = Profile(refused=user.profile.refused if user.profile else None)
        for ts, device in user.logins or ():
            self._send(ProfileChanged(self._device_key(device), ts, "", consent))

    def erase(self, device: str) -> None:
        self._send(Erased(self._device_key(device)))

    def hand_over(
        self, key: bytes, visitor: Shopper, browsing: Browsing, counting: Counting
    ) -> None:
        for ts, user_id in visitor.logins or ():
            user = make_key(self._shop.client_id, USER, user_id)
            for session in browsing.take(key, visitor, ts):
                self._send(HandedOver(user, [session], [], visitor.revision))
            bought = counting.take_purchases(key, visitor, ts) if visitor.has_facts() else []
            for at in range(0, len(bought), _PURCHASES_PER_RECORD):
                self._send(HandedOver(user, [], bought[at : at + _PURCHASES_PER_RECORD], 0))

    def _device_key(self, device: str) -> bytes:
        return make_key(self._shop.client_id, ANONYMOUS, device)

    def _send(self, record: Record) -> None:
        self._effects.routed["shoppers", partition_of(record.key, self._partitions)].append(record)


def note_login(visitor: Shopper, record: LoggedIn | Unlinked) -> None:
    logins = visitor.logins or []
    if isinstance(record, Unlinked):
        logins = [login for login in logins if login[1] != record.user_id]
    elif (record.ts, record.user_id) not in logins:
        insort(logins, (record.ts, record.user_id))
    visitor.logins = logins[-_LOGINS_PER_DEVICE:] or None

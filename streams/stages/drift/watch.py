"""The client stage's side of drift: it asks the items about windows, and reports on them.

A client has one round of questions under way at a time. The pause between rounds is a multiple
of what the last one cost, so drift takes a small share of the CPU however large the shop.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Final

from msgspec import msgpack

from aislewise.schemas.records import SurveyAsked, Surveyed, WindowChanged, WindowsDropped
from aislewise.schemas.state import Window
from aislewise.streams.context import Context
from aislewise.streams.stage import Effects, Store
from aislewise.streams.stages.drift.calendar import Calendar, Round
from aislewise.streams.stages.drift.journal import entries_under, window_key
from aislewise.streams.stages.drift.pace import Pace
from aislewise.streams.stages.drift.reports import REPORTS, Reports
from aislewise.streams.stages.drift.surveys import SLICE_SECONDS

_WINDOWS: Final = b"\x03"
_ROUNDS: Final = b"\x04"
_PARTS: Final = b"\x05"

_WORK_TO_SETTING_OUT: Final = 20

_decode_part: Final = msgpack.Decoder(Surveyed).decode


class Watch:
    """`users` gives a client's male and female users."""

    def __init__(
        self, context: Context, store: Store, users: Callable[[bytes], tuple[int, int]]
    ) -> None:
        self._context, self._store, self._users = context, store, users
        self._calendars: defaultdict[bytes, Calendar] = defaultdict(
            lambda: Calendar(Pace(context.quiet_clock))
        )
        for key, value in entries_under(store, _WINDOWS):
            client, start, _ = key[1:].split(b"\x1f")
            self._calendars[client].windows[int(start)] = msgpack.decode(value, type=Window)
        for key, value in entries_under(store, _ROUNDS):
            self._calendars[key[1:]].round = msgpack.decode(value, type=Round)
        for _, value in entries_under(store, _PARTS, most=16):
            part = _decode_part(value)
            self._calendars[part.key].answered[part.window].add(part.partition)

    def note(self, record: WindowChanged | Surveyed, effects: Effects) -> None:
        client, start, calendar = record.key, record.window, self._calendars[record.key]
        if isinstance(record, WindowChanged):
            end = start + self._context.shop(client.decode()).window_millis
            window = calendar.add(start, end, record.activity)
            effects.changes[window_key(_WINDOWS, client, start)] = msgpack.encode(window)
        elif start in calendar.round.awaited:
            effects.changes[_part_key(client, start, record.partition)] = msgpack.encode(record)
            calendar.answered[start].add(record.partition)
            calendar.pace.costs[record.partition] = record.cost

    def is_due(self, hurry: bool) -> bool:
        return self._next_client(hurry) is not None

    def step(self) -> Effects:
        effects = Effects()
        if client := self._next_client(hurry=False) or self._next_client(hurry=True):
            # To the back of the queue.
            calendar = self._calendars[client] = self._calendars.pop(client)
            (self._report if calendar.round.awaited else self._ask)(client, calendar, effects)
        return effects

    def _next_client(self, hurry: bool) -> bytes | None:
        for client, calendar in self._calendars.items():
            if calendar.round.awaited:
                is_due = self._is_answered(calendar, next(iter(calendar.round.awaited)))
            elif self._context.settling:
                is_due = calendar.pace.has_news or not calendar.pace.is_settled
            else:
                is_due = calendar.pace.is_due(hurry)
            if is_due:
                return client
        return None

    def _is_answered(self, calendar: Calendar, start: int) -> bool:
        return len(calendar.answered.get(start, ())) == self._context.partitions

    def _ask(self, client: bytes, calendar: Calendar, effects: Effects) -> None:
        now, settling = self._context.clock(), self._context.settling
        owed = calendar.owed(now, settling)
        calendar.pace.note_look(self._context.shop(client.decode()).window_millis, settling)
        if not owed:
            self._drop_surplus(client, calendar, effects)
            return
        windows, wanted = calendar.begin_round(owed, now)
        effects.changes[_ROUNDS + client] = msgpack.encode(calendar.round)
        self._tell_items(SurveyAsked(client, windows, wanted), effects)

    def _report(self, client: bytes, calendar: Calendar, effects: Effects) -> None:
        began, now, awaited = time.thread_time(), self._context.clock(), calendar.round.awaited
        windows = {start: calendar.windows[start] for start in calendar.reportable(now)}
        reports = Reports(client, windows, self._store, effects)
        still_open, factors = calendar.open_ones(now), calendar.factors(*self._users(client))
        # Setting out takes longer the more windows there are, and must stay a small part.
        until = time.thread_time() + max(
            SLICE_SECONDS, _WORK_TO_SETTING_OUT * (time.thread_time() - began)
        )
        for start in list(awaited):
            if not self._is_answered(calendar, start):
                break
            keys = [_part_key(client, start, part) for part in sorted(calendar.answered.pop(start))]
            parts = [_decode_part(value) for value in self._store.get_many(keys) if value]
            effects.changes.update(dict.fromkeys(keys))
            window, owed_size = calendar.windows[start], awaited.pop(start)
            if owed_size:
                window.reported, window.open = owed_size, start in still_open
            may_alert = self._context.settling or calendar.may_alert(start, now)
            report = reports.draft(start, window, parts, may_alert)
            report.balance_factor = factors[start]
            reports.publish(start, report, bool(owed_size))
            effects.changes[window_key(_WINDOWS, client, start)] = msgpack.encode(window)
            calendar.pace.has_news |= window.held and not calendar.has_clock(start, now)
            if time.thread_time() > until:
                break
        effects.changes[_ROUNDS + client] = msgpack.encode(calendar.round)
        calendar.pace.spend(time.thread_time() - began)
        if not awaited:
            self._drop_surplus(client, calendar, effects)

    def _drop_surplus(self, client: bytes, calendar: Calendar, effects: Effects) -> None:
        if surplus := calendar.drop_surplus(self._context.clock()):
            keys = (window_key(kind, client, s) for s in surplus for kind in (_WINDOWS, REPORTS))
            effects.changes.update(dict.fromkeys(keys))
            effects.changes[_ROUNDS + client] = msgpack.encode(calendar.round)
            self._tell_items(WindowsDropped(client, surplus), effects)
            calendar.pace.has_news = True

    def _tell_items(self, record: SurveyAsked | WindowsDropped, effects: Effects) -> None:
        for partition in range(self._context.partitions):
            effects.routed["items", partition].append(record)


def _part_key(client: bytes, start: int, partition: int) -> bytes:
    return b"%b%d" % (window_key(_PARTS, client, start), partition)

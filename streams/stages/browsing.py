"""Keeping each visitor's sessions, and publishing a revision whenever one's tag moves."""

from collections.abc import Container, Iterable
from operator import attrgetter, itemgetter
from typing import Final
from zlib import crc32

from msgspec import msgpack

from aislewise.models.sessions import timeline
from aislewise.models.sessions.first_day import FirstDay
from aislewise.schemas.keys import USER, split_key
from aislewise.schemas.outputs import SessionTag
from aislewise.schemas.records import Viewed
from aislewise.schemas.state import Session
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects, Store, read_through
from aislewise.streams.stages.shopper import RECENT_SESSIONS, Shopper

_ARCHIVE: Final = b"\x1fsessions"
_ARCHIVED_SESSIONS: Final = 64
_ARCHIVE_BYTES: Final = 500_000
# Sessions move to the archive this many at a time, so that few views have to write it.
_SPARE: Final = 3
_FIRST_DAY: Final = FirstDay()
_SCORE: Final = attrgetter("score")
_START: Final = attrgetter("start")

_decode_archive: Final = msgpack.Decoder(list[Session]).decode


def read_archive(key: bytes, shopper: Shopper, store: Store, effects: Effects) -> list[Session]:
    stored = read_through(store, effects, [key + _ARCHIVE])[0] if shopper.archived else None
    return _decode_archive(stored) if stored else []


def _mark(session_id: str) -> bytes:
    return crc32(session_id.encode()).to_bytes(4)


def _one_by_one(lines: str, session_id: str) -> list[Viewed]:
    return [
        Viewed(b"", ts, ts, "", timeline.view_line(item_id, category, ts), session_id)
        for item_id, category, ts in sorted(timeline.views_in(lines), key=itemgetter(2))
    ]


class Browsing:
    """For one client and one step. Call `review` after a visitor's sessions were changed."""

    def __init__(self, shop: Shop, store: Store, effects: Effects, restate: bool) -> None:
        self._shop, self._store, self._effects, self._restate = shop, store, effects, restate
        self._trained = shop.model.sessions if shop.model else None
        self._model = self._trained or _FIRST_DAY
        self._scorer = shop.model_digest % 2**32 if self._trained else 0
        self._reach, self._users = self._model.reach, shop.key_prefix[USER]
        self._at_hand = max(2 * self._reach + 1, RECENT_SESSIONS)
        self._idle, self._max_views = shop.idle_millis, shop.settings.max_views_per_session
        self._touched: dict[int, Session] = {}
        # Whether a session came, went or began earlier, which moves its neighbours' windows.
        self._shifted = False
        self._absorbed: list[Session] = []
        self.tags: list[tuple[bytes, SessionTag]] = []

    def add(self, key: bytes, visitor_id: str, shopper: Shopper, runs: Iterable[Viewed]) -> None:
        sessions = shopper.sessions
        for run in runs:
            ts, name = run.ts, run.session_id
            is_late = ts < sessions[-1].start if sessions else bool(shopper.archived)
            if is_late and run.end > ts:
                # Any one of these views may bridge two sessions.
                self.add(key, visitor_id, shopper, _one_by_one(run.lines, name))
                continue
            if shopper.archived and (is_late or (name and _mark(name) in shopper.archived)):
                self._open_archive(key, shopper)
            session = timeline.session_of(sessions, ts, name, self._idle, self._absorbed)
            if session is None:
                if len(sessions) > 4 * _ARCHIVED_SESSIONS:
                    self.review(key, visitor_id, shopper)
                session_id = name or f"{visitor_id}-{ts}"
                session = timeline.open_session(sessions, session_id, bool(name), ts)
            timeline.add_views(session, run.lines, ts, run.end, self._max_views)
            self._touched[id(session)] = session
            if ts == session.start:
                self._shifted = True

    def adopt(self, key: bytes, visitor_id: str, shopper: Shopper, carried: Session) -> None:
        """Take over a session from before a login, under its old id unless it joins another."""
        name = carried.session_id if carried.named else ""
        self._open_archive(key, shopper)
        sessions = shopper.sessions
        if not timeline.session_of(sessions, carried.start, name, self._idle, self._absorbed):
            timeline.open_session(sessions, carried.session_id, carried.named, carried.start)
        self.add(key, visitor_id, shopper, _one_by_one(carried.views, name))

    def take(self, key: bytes, shopper: Shopper, ts: int) -> list[Session]:
        """Remove and return all that was viewed up to `ts`."""
        opened = self._open_archive(key, shopper)
        taken = [session for session in shopper.sessions if session.start <= ts]
        del shopper.sessions[: len(taken)]
        for session in taken:
            if rest := timeline.cut(session, ts):
                if not rest.named:
                    rest.session_id = f"{split_key(key)[2]}-{rest.start}"
                timeline.place(shopper.sessions, rest)
        if taken:
            self._withdraw(key, shopper, taken)
            self._touch_all(shopper)
        elif opened:
            self._archive(key, shopper)
        return taken

    def drop(self, key: bytes, shopper: Shopper, withdraw: bool = True) -> None:
        self._open_archive(key, shopper)
        if withdraw:
            self._withdraw(key, shopper, shopper.sessions + self._absorbed)
        shopper.sessions = []
        self._touched.clear()
        self._absorbed.clear()

    def recheck(self, key: bytes, visitor_id: str, shopper: Shopper) -> None:
        """Score the recent sessions again, since the item tags or the model may have changed."""
        for session in shopper.sessions[-RECENT_SESSIONS:]:
            self._touched[id(session)] = session
        self.review(key, visitor_id, shopper, viewed=False)

    def _touch_all(self, shopper: Shopper) -> None:
        self._shifted = True
        self._touched.update({id(session): session for session in shopper.sessions})

    def review(self, key: bytes, visitor_id: str, shopper: Shopper, viewed: bool = True) -> bool:
        """Score the touched sessions and publish what changed. False if surely nothing did."""
        touched, sessions = self._touched, shopper.sessions
        if self._absorbed:
            self._withdraw(key, shopper, self._absorbed)
            self._absorbed.clear()
            self._shifted = True
        if not touched:
            return True
        restated = set(touched) if viewed and self._restate else ()
        if shopper.scorer != self._scorer:
            shopper.scorer = self._scorer
            self._open_archive(key, shopper)
            self._touch_all(shopper)
        changed, self._shifted = self._shifted, False
        for session in touched.values():
            score = self._score(session)
            if changed or score != session.score:
                changed, session.score = True, score
                session.odds = self._trained.alone(score) if self._trained else score
        if changed:
            self._revise(key, visitor_id, shopper, restated)
        elif restated:
            for session in touched.values():
                self._publish(key, visitor_id, session)
        touched.clear()
        if len(sessions) > self._at_hand + _SPARE:
            self._archive(key, shopper)
        return changed

    def _revise(
        self, key: bytes, visitor_id: str, shopper: Shopper, restated: Container[int]
    ) -> None:
        """Publish a revision of each session whose window holds a touched one, if it moved."""
        sessions, first = shopper.sessions, 0
        for session in sessions:
            if id(session) in self._touched:
                break
            first += 1
        if shopper.archived and first < 2 * self._reach:
            first += self._open_archive(key, shopper)
        scores, starts = [*map(_SCORE, sessions)], [*map(_START, sessions)]
        chance = self._model.p_male
        for index in range(first - self._reach if first > self._reach else 0, len(sessions)):
            session = sessions[index]
            p_male = round(chance(scores, starts, index) * 10_000) / 10_000
            if p_male != session.p_male or not session.revision:
                shopper.revision += 1
                session.p_male, session.revision = p_male, shopper.revision
            elif id(session) not in restated:
                continue
            self._publish(key, visitor_id, session)

    def _score(self, session: Session) -> float:
        shelf = self._shop.shelf
        if self._trained:
            products, categories = timeline.products_and_categories(session, shelf)
            return self._trained.score(products, categories, session.start)
        if not shelf.audience:
            return 0.0
        items = timeline.items_in(session.views)
        if shelf.products:
            items = [shelf.products.get(item_id, item_id) for item_id in items]
        meant_for = shelf.meant_for
        male, female = meant_for[MALE].intersection(items), meant_for[FEMALE].intersection(items)
        return _FIRST_DAY.score(len(male), len(female))

    def _publish(self, key: bytes, visitor_id: str, session: Session, gone: bool = False) -> None:
        client_id = self._shop.client_id
        is_user = key.startswith(self._users)
        tag = SessionTag(
            client_id,
            session.session_id,
            NEUTRAL if gone else self._model.tag(session.p_male),
            session.p_male,
            session.revision,
            visitor_id if is_user else None,
            None if is_user else visitor_id,
            gone,
        )
        self.tags.append((b"%b\x1f%b" % (key, session.session_id.encode()), tag))

    def _withdraw(self, key: bytes, shopper: Shopper, sessions: Iterable[Session]) -> None:
        for session in sessions:
            if session.revision:
                shopper.revision += 1
                session.p_male, session.revision = 0.5, shopper.revision
                self._publish(key, split_key(key)[2], session, gone=True)

    def _open_archive(self, key: bytes, shopper: Shopper) -> int:
        """Move the archived sessions back into the record, and return how many they are."""
        older = read_archive(key, shopper, self._store, self._effects)
        if shopper.archived:
            shopper.sessions[:0] = older
            shopper.archived = b""
            self._effects.changes[key + _ARCHIVE] = None
        return len(older)

    def _archive(self, key: bytes, shopper: Shopper) -> None:
        self._open_archive(key, shopper)
        older = shopper.sessions[: -self._at_hand][-_ARCHIVED_SESSIONS:]
        del shopper.sessions[: -self._at_hand]
        while len(stored := msgpack.encode(older)) > _ARCHIVE_BYTES:
            older = older[len(older) // 2 :]
        self._effects.changes[key + _ARCHIVE] = stored
        shopper.archived = b"".join([_mark(s.session_id) for s in older if s.named]) or b"\0"

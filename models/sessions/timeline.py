"""One visitor's views, grouped into sessions whatever order they arrive in.

A timeline is a list of sessions by start. A session's views are text, three fields to a view,
so that a stored session costs the same to load however many it has.
"""

from bisect import insort
from collections.abc import Iterator
from operator import attrgetter
from typing import Final

from aislewise.models.shelf import Shelf
from aislewise.schemas.state import Session

_VIEW_BYTES: Final = 32_000
_SHORTEST_VIEW: Final = 6
_ORDER: Final = attrgetter("start", "session_id")


def session_of(
    timeline: list[Session], ts: int, session_id: str, idle: int, absorbed: list[Session]
) -> Session | None:
    """The session that a view belongs to, stretched to cover it. None if it starts a new one.

    A view with no session id joins a session less than `idle` milliseconds away. One that
    bridges two makes them one, and the later goes to `absorbed`.
    """
    found = None
    for session in reversed(timeline):
        if session_id:
            if session.named and session.session_id == session_id:
                found = session
                break
        elif not session.named:
            if session.end + idle <= ts:
                break
            if session.start - idle < ts:
                if found:
                    session.end = found.end
                    if len((session.views + found.views).encode()) <= _VIEW_BYTES:
                        session.views += found.views
                    timeline.remove(found)
                    absorbed.append(found)
                    found = session
                    break
                found = session
    if found:
        if ts > found.end:
            found.end = ts
        elif ts < found.start:
            found.start = ts
            timeline.sort(key=_ORDER)
    return found


def open_session(timeline: list[Session], session_id: str, named: bool, ts: int) -> Session:
    session = Session(session_id, named, ts, ts)
    place(timeline, session)
    return session


def place(timeline: list[Session], session: Session) -> None:
    if timeline and session.start <= timeline[-1].start:
        insort(timeline, session, key=_ORDER)
    else:
        timeline.append(session)


def view_line(item_id: str | int, category: str, ts: int) -> str:
    return f"\t{item_id}\t{category}\t{ts}\n"


def add_views(session: Session, lines: str, ts: int, end: int, max_views: int) -> None:
    """Different views, in order from `ts`, which the session covers already, to `end`.

    A repeat adds nothing, nor does a view past the session's limit.
    """
    views = session.views
    are_new = not views or (session.end == ts and f"\t{ts}\n" not in views)
    if end > session.end:
        session.end = end
    if are_new and not _is_full(both := views + lines, max_views):
        session.views = both
        return
    for line in lines.split("\n")[:-1]:
        if _is_full(views, max_views):
            break
        if (line := f"{line}\n") not in views:
            views += line
    session.views = views


def _is_full(views: str, max_views: int) -> bool:
    return len(views) >= _SHORTEST_VIEW * max_views and (
        views.count("\n") >= max_views or len(views.encode()) > _VIEW_BYTES
    )


def items_in(lines: str) -> list[str]:
    return lines.split("\t")[1::3]


def products_and_categories(session: Session, shelf: Shelf) -> tuple[list[str], list[str]]:
    """What a session model reads. A view with no category has the catalogue's."""
    fields = session.views.split("\t")
    items, categories = fields[1::3], fields[2::3]
    if shelf.entries and "" in categories:
        entry = shelf.entry
        categories = [own or entry(i).category for i, own in zip(items, categories, strict=True)]
    if products := shelf.products:
        items = [products.get(item_id, item_id) for item_id in items]
    return items, categories


def views_in(lines: str) -> Iterator[tuple[str, str, int]]:
    """Each view's item, category and time."""
    for view in lines.split("\n")[:-1]:
        _, item_id, category, ts = view.split("\t")
        yield item_id, category, int(ts)


def cut(session: Session, ts: int) -> Session | None:
    """Keep the views up to `ts`, and return the later ones as a session of their own."""
    if session.end <= ts:
        return None
    views = sorted(views_in(session.views), key=lambda view: view[2])
    rest = Session(session.session_id, session.named, session.end, session.end)
    session.views, session.end = "", session.start
    for item_id, category, at in views:
        part = session if at <= ts else rest
        part.start, part.end = min(part.start, at), max(part.end, at)
        add_views(part, view_line(item_id, category, at), at, at, len(views))
    return rest if rest.views else None

"""The files of the PAKDD'15 competition: a row for each session, and a label for each row.

They name no visitors, but they are grouped by visitor. A new one starts wherever the start time
goes backwards, which uses no label.
"""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import AislewiseError, Unreadable
from aislewise.schemas.events import Event, User, View
from aislewise.schemas.formats.source import Source
from aislewise.schemas.tags import FEMALE, MALE
from aislewise.schemas.times import parse_time

_SESSIONS_FILE: Final = "trainingData.csv"
_LABELS_FILE: Final = "trainingLabels.csv"
_BATCH: Final = 10_000
_FORM: Final = "id, start, end, then paths such as A1/B2/C3/D4/ joined by ;"

_Lines = list[tuple[int, list[str]]]


class Row(Struct, gc=False):
    line: int
    session_id: str
    visitor_id: str
    start: int
    end: int
    items: list[str]
    categories: list[str]
    gender: str | None = None


def read_rows(paths: Sequence[Path], find_labels: bool = False) -> tuple[Path, list[Row]]:
    """The sessions file and its rows, from that file, its labels, or the folder of both.

    With `find_labels`, the competition's sessions file brings the labels that lie beside it.
    """
    files = list(chain.from_iterable(_files(path, find_labels) for path in paths))
    tables = {path: _lines(path) for path in files}
    labels = [path for path, lines in tables.items() if _are_labels(lines)]
    sessions = [path for path in tables if path not in labels]
    if len(sessions) != 1 or len(labels) > 1:
        raise AislewiseError(
            "The pakdd format takes one file of sessions and at most one of labels, "
            f"not {len(sessions)} and {len(labels)}."
        )
    rows = _rows(sessions[0], tables[sessions[0]])
    for path in labels:
        _label(rows, path, tables[path])
    return sessions[0], rows


def read_pakdd(paths: Sequence[Path]) -> Iterator[Batch]:
    """Views in time order. Without labels the visitors are anonymous.

    With labels they are users, who declare the gender of most of their sessions. A session's own
    label goes nowhere.
    """
    path, rows = read_rows(paths)
    views = sorted(chain.from_iterable(map(_views, rows)), key=lambda view: view[0])
    events = [*_users(rows), *views]
    origin = Origin(file=str(path), format="pakdd")
    for first in range(0, len(events), _BATCH):
        times, lines, part = zip(*events[first : first + _BATCH], strict=True)
        yield Batch(origin, [msgspec.json.encode(event) for event in part], lines, times)


def _files(path: Path, find_labels: bool) -> list[Path]:
    sessions = path / _SESSIONS_FILE if path.is_dir() else path
    labels = sessions.with_name(_LABELS_FILE)
    is_wanted = path.is_dir() or (find_labels and path.name == _SESSIONS_FILE)
    return [sessions, labels] if is_wanted and labels.exists() else [sessions]


def _lines(path: Path) -> _Lines:
    """The rows that aren't empty, without any header."""
    with io.TextIOWrapper(io.BufferedReader(Source(path)), "utf-8-sig") as text:
        try:
            first = text.readline()
            # The paths hold semicolons, so only the mark after the first cell tells.
            mark = next((letter for letter in first if letter in ",;\t"), ",")
            reader = csv.reader(chain([first], text), delimiter=mark, skipinitialspace=True)
            lines = [(reader.line_num, _filled(cells)) for cells in reader]
        except (UnicodeError, csv.Error) as error:
            raise AislewiseError(f"{path} is not CSV in UTF-8: {error}") from None
    lines = [line for line in lines if line[1]]
    if lines and not re.search(r"\d|male", "".join(lines[0][1]), re.IGNORECASE):
        del lines[0]
    if not lines:
        raise AislewiseError(f"{path} has no rows.")
    return lines


def _are_labels(lines: _Lines) -> bool:
    return all(len(cells) == 1 and "/" not in cells[0] for _, cells in lines[:1] + lines[-1:])


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _rows(path: Path, lines: _Lines) -> list[Row]:
    """Labels go by position, so a bad row can't be skipped."""
    rows: list[Row] = []
    for line, cells in lines:
        try:
            row = _row(line, cells)
        except Unreadable as error:
            raise AislewiseError(f"{path}, line {line}: {error}") from None
        if rows and row.start >= rows[-1].start:
            row.visitor_id = rows[-1].visitor_id
        rows.append(row)
    session_id, count = Counter(row.session_id for row in rows).most_common(1)[0]
    if count > 1:
        raise AislewiseError(f"{path}: the session {session_id!r} has {count} rows.")
    return rows


def _row(line: int, cells: list[str]) -> Row:
    if len(cells) != 4:
        raise Unreadable(f"A session has four cells: {_FORM}")
    for time in cells[1:3]:
        # A spreadsheet's day numbers would pass for epoch seconds.
        if ":" not in time:
            raise Unreadable(f"The time {time[:40]!r} is not of the form 2020-01-31 23:59:00.")
    start, end = parse_time(cells[1]), parse_time(cells[2])
    if end < start:
        raise Unreadable("The session ends before it starts.")
    paths = [
        [name.strip() for name in view.split("/") if name.strip()] for view in cells[3].split(";")
    ]
    if not (paths := [path for path in paths if path]):
        raise Unreadable("The session has no views.")
    items, categories = [path[-1] for path in paths], ["/".join(path[:-1]) for path in paths]
    return Row(line, cells[0], f"visitor-{cells[0]}", start, end, items, categories)


def _label(rows: list[Row], path: Path, lines: _Lines) -> None:
    for line, cells in lines:
        if len(cells) != 1 or cells[0].lower() not in (MALE, FEMALE):
            text = ",".join(cells)[:40]
            raise AislewiseError(f"{path}, line {line}: a label is male or female, not {text!r}.")
    if len(lines) != len(rows):
        raise AislewiseError(f"{path} has {len(lines):,} labels for {len(rows):,} sessions.")
    for row, (_, cells) in zip(rows, lines, strict=True):
        row.gender = cells[0].lower()


def _views(row: Row) -> Iterator[tuple[int, int, Event]]:
    """The file times only a session's ends, so its views are spread evenly between them."""
    steps = max(len(row.items) - 1, 1)
    for step, (item_id, category) in enumerate(zip(row.items, row.categories, strict=True)):
        ts = row.start + (row.end - row.start) * step // steps
        view = View(
            item_id=item_id,
            user_id=row.visitor_id if row.gender else None,
            anonymous_id=None if row.gender else row.visitor_id,
            session_id=row.session_id,
            category=category or None,
            ts=ts,
        )
        yield ts, row.line, view


def _users(rows: list[Row]) -> Iterator[tuple[int, int, Event]]:
    """A visitor whose labels tie declares nothing."""
    own: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        own[row.visitor_id].append(row)
    for user_id, sessions in own.items():
        labels, first = Counter(row.gender for row in sessions), sessions[0]
        if lead := labels[MALE] - labels[FEMALE]:
            user = User(user_id=user_id, gender=MALE if lead > 0 else FEMALE, ts=first.start)
            yield first.start, first.line, user

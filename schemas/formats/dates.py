"""Times as people and spreadsheets write them, turned into ones that native events accept."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Final

from dateutil import parser

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats.cells import ROUNDED
from aislewise.schemas.settings.input import DateOrder
from aislewise.schemas.times import DAY, format_time, parse_time

_ISO: Final = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC|[+-]\d\d:?\d\d)?)?")
_NUMBER: Final = re.compile(r"\d{1,19}([.,]\d+)?")
_YEAR_LAST: Final = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
_YEAR_FIRST: Final = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d),?(.*)")
_CLOCK: Final = re.compile(
    r"(?i)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s?(?:([AP])M)?\s?(?:UTC|GMT|Z)?([+-]\d\d(:?\d\d)?)?"
)
# A spreadsheet counts days from here. As epoch seconds, these numbers would all be 1 January 1970.
_DAY_ZERO: Final = datetime(1899, 12, 30)
_DAY_NUMBERS: Final = range(30_000, 80_000)
_TWO_DEFAULTS: Final = (datetime(1904, 1, 1), datetime(1908, 3, 2))


def read_time(value: Any, order: DateOrder | None = None) -> Any:
    """
    >>> read_time("31/01/2024 2:30 PM"), read_time("Jan 31, 2024"), read_time(1706659200000000)
    ('2024-01-31T14:30:00', '2024-01-31T00:00:00', 1706659200000)
    """
    if isinstance(value, str):
        if _ISO.fullmatch(value):
            return value
        if not _NUMBER.fullmatch(value):
            return _spelled(value[:100], order)
        if len(value) in (8, 14) and value.isdigit():
            return f"{value[:8]}T{value[8:] or '00'}"
        value = int(value) if value.isdigit() else float(value.replace(",", "."))
    if not isinstance(value, int | float):
        return value
    if _DAY_NUMBERS.start <= value < _DAY_NUMBERS.stop:
        return (_DAY_ZERO + timedelta(seconds=round(value * 86_400))).isoformat()
    while 10**14 <= value < 10**19:  # Microseconds or nanoseconds.
        value //= 1000
    return value


def read_expiry(value: Any, order: DateOrder | None = None) -> Any:
    """A date without a time lasts through that day.

    >>> read_expiry("31.01.2024"), read_expiry("2024-01-31 09:00")
    ('2024-02-01T00:00:00Z', '2024-01-31 09:00')
    """
    time = read_time(value, order)
    if isinstance(time, str) and ":" not in str(value) and parse_time(time) % DAY == 0:
        # Systems write the last day of the year 9999 for "never".
        return None if time.startswith("9999") else format_time(parse_time(time) + DAY)
    return time


def needs_order(text: str) -> bool:
    """Whether the day and the month could be either way round in dates of this shape."""
    date = _YEAR_LAST.match(text)
    return date is not None and date[2] != "."


def proven_order(texts: Iterable[str]) -> DateOrder | None:
    """The order of the first date that can be read in one way only."""
    for date in filter(None, map(_YEAR_LAST.match, filter(needs_order, texts))):
        if (int(date[1]) > 12) != (int(date[3]) > 12):
            return "day-first" if int(date[1]) > 12 else "month-first"
    return None


def _spelled(text: str, order: DateOrder | None) -> str:
    if ROUNDED.fullmatch(text):
        raise Unreadable(f"A spreadsheet has rounded the time {text!r}. Export it as text.")
    if "GMT" in text or "UTC" in text:
        # dateutil reads GMT+1 as POSIX does, an hour behind.
        text = re.sub("(GMT|UTC)(?=[+-])", "", text)
    try:
        if date := _YEAR_LAST.fullmatch(text):
            day, month = _day_and_month(date, order)
            return _joined(int(date[4]) + 2000 * (len(date[4]) == 2), month, day, date[5])
        if date := _YEAR_FIRST.fullmatch(text):
            return _joined(int(date[1]), int(date[2]), int(date[3]), date[4])
        if clock := re.search(r",? (at )?(\d\d?:\d\d\S*( \D+)?)$", text):
            named = _in_words(text[: clock.start()])
            return _joined(named.year, named.month, named.day, clock[2])
        return _in_words(text).isoformat()
    except (ValueError, OverflowError):
        how = f" as {order}" if order and needs_order(text) else ""
        raise Unreadable(
            f"The time {text!r} can't be read{how}. Write it as 2024-01-31 14:30:00."
        ) from None


def _day_and_month(date: re.Match[str], order: DateOrder | None) -> tuple[int, int]:
    first, second = int(date[1]), int(date[3])
    order = "day-first" if date[2] == "." else order or proven_order([date[0]])
    if order is None and first != second and first <= 12:
        raise Unreadable(
            f"The date {date[0]!r} can be read in two ways. "
            'Set date_order to "day-first" or "month-first" under [input] in the config.'
        )
    return (first, second) if order == "day-first" else (second, first)


def _joined(year: int, month: int, day: int, clock: str) -> str:
    return f"{datetime(year, month, day):%Y-%m-%d}T{_clock(clock.strip().removeprefix('T'))}"


def _clock(text: str) -> str:
    if not text:
        return "00:00:00"
    if usual := _CLOCK.fullmatch(text):
        hour = int(usual[1]) % 12 + 12 * (usual[4] in "Pp") if usual[4] else int(usual[1])
        return f"{hour:02}:{usual[2]}:{usual[3] or '00'}{usual[5] or ''}"
    if ":" not in text:
        raise ValueError(text)
    return parser.parse(text, tzinfos=_zone).timetz().isoformat()


@lru_cache(maxsize=4096)
def _in_words(text: str) -> datetime:
    """A date with its month's name. What the parser would take from a default is missing."""
    one, other = (parser.parse(text, default=day, tzinfos=_zone) for day in _TWO_DEFAULTS)
    if one != other or not re.search("[A-Za-z]", text):
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise Unreadable(f"The time zone {name!r} is ambiguous. Write an offset, such as +01:00.")
    return offset

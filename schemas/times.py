"""Event times, as epoch milliseconds."""

import time
from datetime import UTC, datetime, timedelta
from typing import Final

from aislewise.schemas.errors import Unreadable

DAY: Final = 86_400_000
# As seconds this is the year 5138 and as milliseconds 1973, so the two never overlap in practice.
FIRST_MILLISECOND: Final = 10**11
# The last of the year 9999. An integer from the first up to this one is a time as it stands.
LAST_MILLISECOND: Final = 253_402_300_799_999
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def parse_time(value: int | float | str) -> int:
    """Read ISO 8601 (UTC unless it says otherwise), epoch seconds or epoch milliseconds.

    >>> parse_time("1970-01-02T01:00:00+01:00"), parse_time(86400), parse_time("86400.5")
    (86400000, 86400000, 86400500)
    """
    number = _parse_text(value) if isinstance(value, str) else value
    if isinstance(number, datetime):
        millis: float = (number if number.tzinfo else number.replace(tzinfo=UTC)).timestamp() * 1e3
    else:
        millis = number * 1000 if number < FIRST_MILLISECOND else number
    if not 0 <= millis < LAST_MILLISECOND:
        raise Unreadable(f"The time {str(value)[:40]!r} is not between 1970 and 9999.")
    return round(millis)


def _parse_text(text: str) -> datetime | float:
    try:
        # Eight digits are ISO 8601's basic form of a date.
        if "-" in text or "T" in text or (len(text) == 8 and text.isdigit()):
            return datetime.fromisoformat(text.strip().removesuffix(" UTC").upper())
        return float(text)
    except ValueError:
        raise Unreadable(
            f"The time {text[:40]!r} is not ISO 8601, epoch seconds or epoch milliseconds."
        ) from None


def format_time(millis: int) -> str:
    """
    >>> format_time(86_400_000)
    '1970-01-02T00:00:00Z'
    """
    return (_EPOCH + timedelta(milliseconds=millis)).strftime("%Y-%m-%dT%H:%M:%SZ")

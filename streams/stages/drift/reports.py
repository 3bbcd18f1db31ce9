"""Putting a window's parts together into its report, and keeping the reports."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import msgpack

from aislewise.models import drift_report
from aislewise.models.sides import SPANS
from aislewise.schemas.drift import Drift
from aislewise.schemas.records import Surveyed
from aislewise.schemas.state import Window
from aislewise.schemas.times import LAST_MILLISECOND, format_time
from aislewise.streams.stage import Effects, Store, read_through
from aislewise.streams.stages.drift.journal import entries_under, window_key

REPORTS: Final = b"\x06"
_REFERENCE_WINDOWS: Final = 28

_decode: Final = msgpack.Decoder(Drift).decode


def stored_reports(store: Store) -> Iterator[Drift]:
    """The last report on each window that is kept, by client and then oldest first."""
    return (_decode(value) for _, value in entries_under(store, REPORTS))


class Reports:
    """For one client and one step. `windows` are those that can be reported on, in order."""

    def __init__(
        self, client: bytes, windows: dict[int, Window], store: Store, effects: Effects
    ) -> None:
        self._client, self._store, self._effects = client, store, effects
        self._windows, self._starts = windows, list(windows)

    def draft(
        self, start: int, window: Window, parts: Sequence[Surveyed], may_alert: bool
    ) -> Drift:
        """It notes in `window` whether an alert is going out or is held back."""
        at = bisect_left(self._starts, start)
        starts = self._starts[max(0, at - SPANS[-1]) : at]
        earlier = self._read(starts)
        purchases = [
            own.activity.purchases for own in (*map(self._windows.__getitem__, starts), window)
        ]
        known = {item_id for old in earlier if old.alert for item_id in old.movers}
        found, is_news = drift_report.compare(parts, purchases, known)
        window.alerted, window.held = is_news and may_alert, is_news and not may_alert
        report = Drift(
            client_id=self._client.decode(),
            window_start=format_time(start),
            window_end=format_time(min(window.end, LAST_MILLISECOND)),
            open=window.open,
            alert=window.alerted,
        )
        drift_report.describe_moves(report, found, is_news)
        drift_report.describe_tags(report, parts, earlier[-_REFERENCE_WINDOWS:])
        drift_report.describe_events(report, window.activity)
        return report

    def publish(self, start: int, report: Drift, is_owed: bool) -> None:
        """A window that only follows a changed one is repeated only if its verdict changed."""
        for old in self._read([start]):
            report.revision = old.revision
            is_same = (report.alert, report.movers) == (old.alert, old.movers)
            if report == old or (is_same and not is_owed):
                return
            report.revision += 1
        self._effects.changes[window_key(REPORTS, self._client, start)] = msgpack.encode(report)
        key = b"%b\x1f%b" % (self._client, report.window_start.encode())
        self._effects.outputs["drift"].append((key, report))

    def _read(self, starts: list[int]) -> list[Drift]:
        keys = [window_key(REPORTS, self._client, start) for start in starts]
        return [_decode(value) for value in read_through(self._store, self._effects, keys) if value]

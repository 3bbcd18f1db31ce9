"""Every Prometheus metric of the server. No label holds anything that a caller typed."""

from collections.abc import Iterator
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from aislewise.web.board import ClientBoard
from aislewise.web.source import Source

_BUCKETS: Final = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)
_OF_CLIENTS: Final = {
    "aislewise_items": "Items with a published tag.",
    "aislewise_balance_factor": "Female users over male users.",
    "aislewise_drift_alert": "1 while one of the two newest windows has an alert.",
    "aislewise_drift_distance": "The score distribution's distance from its reference.",
    "aislewise_removed_share": "The share of recommended items removed in the newest window.",
}


class Metrics:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.registry = CollectorRegistry()
        self._requests = Counter(
            "aislewise_http_requests",
            "Requests answered.",
            ["operation", "status"],
            registry=self.registry,
        )
        self._seconds = Histogram(
            "aislewise_http_request_seconds",
            "The time to make an answer.",
            ["operation"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def note_request(self, operation: str, status: int, seconds: float) -> None:
        self._requests.labels(operation, status).inc()
        self._seconds.labels(operation).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        board = self._source.board
        yield GaugeMetricFamily("aislewise_serve_ready", "1 once caught up.", board.ready)
        if not board.ready:
            return
        yield GaugeMetricFamily(
            "aislewise_serve_staleness_seconds",
            "All that was published this long ago is being served.",
            self._source.staleness,
        )
        if board.traffic.samples and (lag := board.traffic.samples[-1].lag) is not None:
            yield GaugeMetricFamily("aislewise_serve_lag_records", "Input events waiting.", lag)
        gauges = [GaugeMetricFamily(*named, labels=["client"]) for named in _OF_CLIENTS.items()]
        for client_id, client in board.clients.items():
            for gauge, value in zip(gauges, _values(client), strict=True):
                if value is not None:
                    gauge.add_metric([client_id], value)
        yield from gauges


def _values(client: ClientBoard) -> tuple[float | None, ...]:
    """In the order of `_OF_CLIENTS`."""
    newest = client.windows[-1] if client.windows else None
    return (
        client.catalogue.counts.total(),
        client.balance.factor if client.balance else None,
        client.has_alert,
        newest.score_distance if newest else None,
        newest.share_removed if newest else None,
    )

"""What a worker says of itself, and the watchdog that ends a stuck one.

The processing loop reports, and threads of their own answer and watch, so that both go on while
the loop computes or hangs.
"""

import errno
import faulthandler
import logging
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Final

from aiokafka import TopicPartition
from msgspec import Struct, json
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka import metrics

log = logging.getLogger(__name__)

DEFAULT_PORT: Final = 6066
# Without progress for this long a worker isn't live, and then it ends itself.
LIVE_SECONDS: Final = 90
STUCK_SECONDS: Final = 300
STOP_SECONDS: Final = 25


class Status(Struct, frozen=True):
    """As of the last commit. `positions` has a topic, a partition and the next offset to read."""

    ready: bool = False
    partitions: list[int] = []
    chores_due: int = 0
    positions: list[tuple[str, int, int]] = []


class Health:
    def __init__(self) -> None:
        self._stop_by = math.inf
        self.status = Status()
        self.note_progress()

    def note_progress(self) -> None:
        self._progress_at = time.monotonic()
        metrics.LAST_PROGRESS.set_to_current_time()

    def note_ready(
        self, partitions: list[int], chores_due: int, positions: Mapping[TopicPartition, int]
    ) -> None:
        rows = [(topic, number, offset) for (topic, number), offset in positions.items()]
        self.status = Status(True, partitions, chores_due, rows)
        metrics.READY.set(1)
        metrics.CHORES_DUE.set(chores_due)

    def note_unready(self) -> None:
        self.status = Status()
        metrics.READY.set(0)

    def note_stopping(self) -> None:
        self._stop_by = min(self._stop_by, time.monotonic() + STOP_SECONDS)

    @property
    def silence(self) -> float:
        return time.monotonic() - self._progress_at

    def watch(self) -> None:
        """Never returns. A hard exit is safe at any moment, and a stuck loop allows no other."""
        while self.silence < STUCK_SECONDS and time.monotonic() < self._stop_by:
            time.sleep(1)
        log.critical("Stuck, with no progress for %.0f seconds. Exiting.", self.silence)
        faulthandler.dump_traceback()
        os._exit(1)


class _Pages(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = 10

    def do_GET(self) -> None:
        health = self.server.health
        match self.path.partition("?")[0]:
            case "/ready":
                status = health.status
                self._answer(200 if status.ready else 503, json.encode(status))
            case "/live":
                body = json.encode({"seconds_since_progress": round(health.silence, 1)})
                self._answer(200 if health.silence < LIVE_SECONDS else 503, body)
            case "/metrics":
                self._answer(200, generate_latest(), CONTENT_TYPE_PLAIN_0_0_4)
            case _:
                self._answer(404, json.encode({"pages": ["/ready", "/live", "/metrics"]}))

    def _answer(self, code: int, body: bytes, kind: str = "application/json") -> None:
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds."""


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    health: Health

    def handle_error(self, *_: Any) -> None:
        log.debug("A health request failed.", exc_info=True)


def _listen(host: str, port: int | None) -> _Server:
    try:
        return _Server((host, DEFAULT_PORT if port is None else port), _Pages)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise AislewiseError(f"Can't listen on {host}:{port or DEFAULT_PORT}: {error}") from None


@contextmanager
def serving(health: Health, host: str, port: int | None) -> Iterator[str]:
    """Answer on the URL that this yields. With no port, it is the usual one or else a free one."""
    with _listen(host, port) as server:
        server.health = health
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()

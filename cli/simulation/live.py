"""The simulated shop, running, with its dashboard."""

import os
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Final

from aislewise.cli.simulation.playback import SECONDS_A_DAY, play
from aislewise.cli.simulation.shop import SimulatedShop
from aislewise.web.from_runner import RunnerSource
from aislewise.web.server import DEFAULT_PORT, serve
from aislewise.web.tasks import run_until_stopped

_HOST: Final = "127.0.0.1"
_STEADY_DAYS: Final = 3


def show_live(shop: SimulatedShop, start: int, source: RunnerSource) -> None:
    async def keep_shop() -> None:
        async for events in play(shop, start, _STEADY_DAYS):
            source.offer(events)

    run_until_stopped(serve(source, _HOST, _free_port(), lambda _: None, _invite), keep_shop())


def _free_port() -> int:
    """The usual one if it is free, and otherwise any."""
    with suppress(OSError), socket.create_server((_HOST, DEFAULT_PORT)):
        return DEFAULT_PORT
    return 0


def _invite(url: str) -> None:
    print(
        f"\nThe shop goes on, a day every {SECONDS_A_DAY:g} seconds. After {_STEADY_DAYS} days, "
        f"the buyers of\nsome items change sides. Watch at {url} (Ctrl-C stops it).",
        flush=True,
    )
    # With no desktop, Python would start a text browser on top of the summary.
    has_desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if sys.stdout.isatty() and (has_desktop or "BROWSER" in os.environ):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

"""`aislewise serve`: the HTTP API and the dashboard."""

import logging
from contextlib import ExitStack
from typing import Annotated

from typer import Context, Option

from aislewise.cli import options
from aislewise.models.model import load_models
from aislewise.schemas.settings import load_settings
from aislewise.streams.embedded import Runner
from aislewise.streams.embedded_state import read_only_state
from aislewise.web.board import Board
from aislewise.web.from_kafka import KafkaSource
from aislewise.web.from_runner import RunnerSource, sink_to
from aislewise.web.server import DEFAULT_PORT, check_exposure, serve
from aislewise.web.source import Source
from aislewise.web.tasks import run_until_stopped

log = logging.getLogger(__name__)

Host = Annotated[
    str,
    Option("--host", envvar="AISLEWISE_SERVE_HOST", help="Any but loopback needs tokens."),
]
Port = Annotated[
    int,
    Option("--port", envvar="AISLEWISE_SERVE_PORT", min=0, max=65535, help="0 takes a free one."),
]


def command(
    context: Context,
    broker: options.Broker = options.DEFAULT_BROKER,
    state: options.RunState = None,
    model: options.Model = None,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    config: options.Config = None,
) -> None:
    """Serve the HTTP API and the dashboard until SIGTERM, from Kafka or from a state folder.

    Give it the --config that the stream runs with. --model is for --state, as it is for `run`.
    """
    settings = load_settings(config)
    check_exposure(host, settings.serve)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    board = Board(settings)
    source: Source
    with ExitStack() as opened:
        if folder := options.chosen_state(context, state):
            # A mistyped folder is refused, where the runner would make it and serve nothing.
            with read_only_state(folder):
                models = load_models(model) if model else None
            runner = opened.enter_context(Runner(settings, folder, models, sink_to(board)))
            source = RunnerSource(board, runner)
        else:
            source = KafkaSource(board, broker)
        run_until_stopped(
            serve(
                source,
                host,
                port,
                on_listening=lambda url: log.info("Listening on %s and catching up.", url),
                on_ready=lambda url: log.info("Ready. The dashboard is at %s", url),
            )
        )

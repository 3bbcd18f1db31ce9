"""`aislewise worker`: one Faust worker."""

import logging
from typing import Annotated

from typer import Option

from aislewise.cli.options import DEFAULT_BROKER, Broker, Config, Model, State
from aislewise.schemas.settings import load_settings

Host = Annotated[
    str,
    Option("--host", envvar="AISLEWISE_WORKER_HOST", help="Where health and metrics are served."),
]
Port = Annotated[
    int | None,
    Option(
        "--port",
        envvar="AISLEWISE_WORKER_PORT",
        min=0,
        max=65535,
        help="Their port. By default 6066, or a free one if that is taken.",
    ),
]
Verbose = Annotated[bool, Option("--verbose", help="Also log what Faust and aiokafka are doing.")]


def command(
    state: State,
    broker: Broker = DEFAULT_BROKER,
    model: Model = None,
    config: Config = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    verbose: Verbose = False,
) -> None:
    """Run one Faust worker until SIGTERM. Start more, each with its own --state, to scale out."""
    from aislewise.streams.kafka.worker import run_worker  # Slow, and --help doesn't need it.

    settings = load_settings(config)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO)
    if not verbose:
        # They log every retry and every step of a rebalance. The worker says what matters.
        for name in ("aiokafka", "faust", "mode", "aislewise.streams.kafka.faust_internals"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    run_worker(broker, state, settings, model, host, port)

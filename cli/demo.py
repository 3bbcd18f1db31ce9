"""`aislewise demo`: a simulated shop through the whole pipeline."""

import sys
from typing import Annotated, Final

from typer import Option

from aislewise.cli import options
from aislewise.cli.simulation.playback import first_day
from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.cli.simulation.summary import Summary
from aislewise.cli.terminal import show
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.times import DAY
from aislewise.streams.embedded import Runner, Sink
from aislewise.web.board import Board
from aislewise.web.from_runner import RunnerSource, batch_of, sink_to

_DAYS: Final = 7
# A client of its own, so that made-up customers never count towards a real shop's tags.
_CLIENT_IN_KAFKA: Final = "simulated"

Seed = Annotated[int, Option("--seed", help="Another seed gives another shop.")]
Dashboard = Annotated[
    bool | None,
    Option("--dashboard/--no-dashboard", help="Go on live. By default, only in a terminal."),
]
# No variable sets this, so that a plain `demo` never writes anywhere.
IntoKafka = Annotated[
    str | None, Option("--broker", help="Stream the shop into Kafka at HOST:PORT instead.")
]


def command(
    seed: Seed = 1,
    dashboard: Dashboard = None,
    broker: IntoKafka = None,
    config: options.Config = None,
) -> None:
    """Run a simulated shop through the whole pipeline, and show what came of it.

    In a terminal the shop then goes on, with its dashboard, until Ctrl-C. It writes no files.
    """
    settings = load_settings(config)
    if broker:
        from aislewise.cli.simulation.into_kafka import stream_into_kafka

        stream_into_kafka(SimulatedShop(Recipe(seed, _CLIENT_IN_KAFKA)), broker, settings)
    else:
        goes_on = sys.stdout.isatty() if dashboard is None else dashboard
        _run_here(SimulatedShop(Recipe(seed)), settings, goes_on)


def _run_here(shop: SimulatedShop, settings: Settings, goes_on: bool) -> None:
    start, summary = first_day(), Summary(shop)
    sink: Sink = summary.note
    with Runner(settings, sink=lambda topic, outputs: sink(topic, outputs)) as runner:
        events = 0
        for part in (shop.opening(start), *(shop.day(start + n * DAY) for n in range(_DAYS))):
            batch = batch_of(part)
            events += len(batch.values)
            runner.feed(batch)
        runner.settle()
        request = summary.example_request(start + _DAYS * DAY)
        runner.feed(batch_of([request]))
        show(summary.render(request, events, _DAYS))
        if goes_on:
            from aislewise.cli.simulation.live import show_live

            board = Board(settings, simulated=True)
            sink = sink_to(board)
            show_live(shop, start + _DAYS * DAY, RunnerSource(board, runner))

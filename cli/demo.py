"""`aislewise demo`: a simulated shop through the whole pipeline."""

from collections.abc import Iterable
from typing import Annotated, Final

from msgspec import json
from typer import Option

from aislewise.cli import options
from aislewise.cli.simulation.playback import first_day
from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.cli.simulation.summary import Summary
from aislewise.cli.terminal import show
from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.events import Event
from aislewise.schemas.settings import load_settings
from aislewise.schemas.times import DAY, now
from aislewise.streams.embedded import Runner

_DAYS: Final = 7

Seed = Annotated[int, Option("--seed", help="Another seed gives another shop.")]


def batch_of(events: Iterable[Event]) -> Batch:
    values = list(map(json.encode, events))
    return Batch(Origin(), values, range(len(values)), [now()] * len(values))


def command(seed: Seed = 1, config: options.Config = None) -> None:
    """Run a simulated shop through the whole pipeline, and show what came of it."""
    settings = load_settings(config)
    shop, start = SimulatedShop(Recipe(seed=seed)), first_day()
    summary = Summary(shop)
    with Runner(settings, sink=summary.note) as runner:
        events = 0
        for part in (shop.opening(start), *(shop.day(start + n * DAY) for n in range(_DAYS))):
            batch = batch_of(part)
            events += len(batch.values)
            runner.feed(batch)
        runner.settle()
        request = summary.example_request(start + _DAYS * DAY)
        runner.feed(batch_of([request]))
        show(summary.render(request, events, _DAYS))

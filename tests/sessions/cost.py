"""What a session model adds to the CPU time of a view.

    python -m tests.sessions.cost [FOLDER]

The views are the competition's, or simulated if no folder is given. They go through the stages
and RocksDB to JSON, as in `run`. Each figure is the best of three rounds.
"""

import gc
import json
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from aislewise.models.evaluation.session_report import pakdd_examples
from aislewise.models.evaluation.session_served import by_majority
from aislewise.models.model import ShopModel
from aislewise.models.training.sessions import fit_sessions
from aislewise.schemas.formats.pakdd import read_pakdd, read_rows
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.sessions import SessionOptions
from aislewise.streams.embedded import Runner
from tests.sessions import simulated

MODELS = {
    "leanings": SessionOptions(),
    "leanings, window = 3": SessionOptions(window=3),
    "paper": SessionOptions("paper"),
}


def microseconds_per_view(model, views, size):
    batches = [simulated.batch(views[at : at + size]) for at in range(0, len(views), size)]
    models = {"default": ShopModel(sessions=model)} if model else {}

    def sink(topic, records):
        for _, value in records:
            msgspec.json.encode(value)

    with (
        tempfile.TemporaryDirectory() as state,
        Runner(Settings(), Path(state), models, sink) as run,
    ):
        began = time.process_time()
        for batch in batches:
            run.feed(batch)
        run.settle()
        return (time.process_time() - began) / len(views) * 1e6


def main():
    if paths := [Path(name) for name in sys.argv[1:]]:
        people = by_majority(pakdd_examples(read_rows(paths)[1]))
        events = (json.loads(value) for batch in read_pakdd(paths) for value in batch.values)
        views = [
            event | {"user_id": None, "anonymous_id": event["user_id"]}
            for event in events
            if event["type"] == "view"
        ]
    else:
        people = simulated.visitors(4_000)
        views = sorted(simulated.views(people), key=lambda view: view["ts"])
    models = {"no model": None} | {name: fit_sessions(people, o) for name, o in MODELS.items()}
    gc.disable()
    for size in (1, 500, 10_000):
        rounds = [
            [microseconds_per_view(m, views, size) for m in models.values()] for _ in range(3)
        ]
        costs = [min(column) for column in zip(*rounds, strict=True)]
        print(f"{len(views):,} views in batches of {size:,}:")
        for name, cost in zip(models, costs, strict=True):
            print(f"  {name:22} {cost:5.1f} µs  {cost / costs[0]:.2f} times")


if __name__ == "__main__":
    main()

"""How often drift alerts are right on simulated shops: `python -m tests.drift.trials`.

Each shop is steady for a while, and then the buyers of a tenth of its items change sides.
"""

import argparse
import json
import random
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from aislewise.cli.simulation.shop import START, Recipe, SimulatedShop
from aislewise.schemas.events import View
from aislewise.schemas.times import DAY, parse_time
from tests.broker import Broker
from tests.cluster import AISLEWISE, Cluster

SHOPS = {
    "small": Recipe(users=2_000, items=60, visits_a_day=400),
    "default": Recipe(),
    "90% women": Recipe(users=10_000, share_female=0.9),
    "80% men": Recipe(users=10_000, share_female=0.2),
    "large": Recipe(users=30_000, items=1_000, visits_a_day=6_000),
}


@dataclass
class Trial:
    events: list
    steady_days: int
    moved: set

    def judge(self, reports):
        """Every record counts, revisions included."""
        alerts = sorted((r for r in reports if r["alert"]), key=day_of)
        timely = [r for r in alerts if 0 <= day_of(r) - self.steady_days < 2]
        named = [item_id for report in timely for item_id in report["movers"]]
        return {
            "windows": len({day_of(report) for report in reports}),
            "false_alerts": sum(day_of(report) < self.steady_days for report in alerts),
            "repeats": len(alerts) - len({day_of(report) for report in alerts}),
            "alerted_in_window": day_of(timely[0]) - self.steady_days + 1 if timely else None,
            "named": len(named),
            "right": sum(item_id in self.moved for item_id in named),
            "found": len(self.moved & set(named)),
            "moved": len(self.moved),
        }


def day_of(report):
    return (parse_time(report["window_start"]) - START) // DAY


def days_of(shop, first, end):
    """Views play no part in alerts, and would be most of the work."""
    events = (event for day in range(first, end) for event in shop.day(START + day * DAY))
    return [msgspec.to_builtins(event) for event in events if not isinstance(event, View)]


def opening_of(shop):
    return msgspec.to_builtins(list(shop.opening()))


def trial(recipe, steady_days, days_after=2):
    shop = SimulatedShop(recipe)
    events = opening_of(shop) + days_of(shop, 0, steady_days)
    moved = set(shop.change_sides(0.1))
    return Trial(events + days_of(shop, steady_days, steady_days + days_after), steady_days, moved)


def through_run(events, folder):
    path = folder / "events.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(events))
    command = [*AISLEWISE, "run", path, "--state", folder / "state", "--out", folder / "out"]
    subprocess.run(command, check=True, capture_output=True)
    return [json.loads(line) for line in (folder / "out/drift.jsonl").read_bytes().splitlines()]


def through_workers(events, folder):
    with Broker() as broker, Cluster(broker.address, folder, workers=2) as cluster:
        cluster.send(events)
        cluster.wait_idle(seconds=900)
        return cluster.read("drift")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", nargs="+", choices=SHOPS, default=list(SHOPS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--steady", type=int, default=100, help="windows before the change")
    parser.add_argument("--shuffle", action="store_true", help="put the events in random order")
    parser.add_argument("--kafka", action="store_true", help="use two workers, and not `run`")
    options = parser.parse_args()
    through = through_workers if options.kafka else through_run
    for name in options.shops:
        for seed in options.seeds:
            one = trial(replace(SHOPS[name], seed=seed), options.steady)
            if options.shuffle:
                random.Random(seed).shuffle(one.events)
            with tempfile.TemporaryDirectory() as folder:
                figures = one.judge(through(one.events, Path(folder)))
            print(json.dumps({"shop": name, "seed": seed} | figures), flush=True)


if __name__ == "__main__":
    main()

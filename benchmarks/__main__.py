"""`make bench ARGS="..."`: run the chosen parts, and write their figures to a JSON file."""

import argparse
import asyncio
import json
import os
import platform
import signal
import sys
import time
import traceback
from pathlib import Path

from benchmarks import compare, embedded, paths, scale, serving, subscribing
from benchmarks.engines import ENGINES
from tests.broker import BUILD, Broker, has_java

PARTS = {
    "peers": compare.peers,
    "quick": compare.quick,
    "batching": compare.batching,
    "latency": scale.latency,
    "memory": scale.memory,
    "restore": scale.restore,
    "workers": scale.workers,
    "run": embedded.run,
    "paths": paths.paths,
    "http": serving.http,
    "flips": serving.flips,
    "filter": subscribing.in_process,
    "filter-flips": subscribing.flips,
}
WORKLOADS = ("skewed", "flat", "purchases")


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default peers")
    add("--events", type=int, default=400_000, help="in a round (default %(default)s)")
    add("--repeats", type=int, default=3, help="timed rounds (default %(default)s)")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    add("--purchases", type=Path, help="a folder with users.csv and purchases.csv.gz")
    add("--same-size", action="store_true", help="give the slow peers whole rounds too")
    add("--commit-ms", type=int, default=1000, help="the peers' commit interval")
    add("--seconds", type=float, default=15, help="of load in the latency part")
    add("--load", type=float, help="events a second in the latency part; by default half of full")
    add("--workers", type=int, default=1, help="in the latency part")
    add("--shoppers", type=int, nargs="+", default=[10**6, 10**7], help="sizes for memory")
    add("--size", type=int, default=10**6, help="keys for restore, events for run, large for paths")
    add("--paths", nargs="+", choices=paths.PATHS, default=list(paths.PATHS))
    add("--profile", type=Path, help="in quick: where py-spy writes the worker's folded stacks")
    add("--out", type=Path, default=BUILD / "bench.json", help="other parts in it are kept")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}; the parts are {', '.join(PARTS)}")
    if options.purchases and not (options.purchases / "purchases.csv.gz").exists():
        parser.error(f"{options.purchases} holds no purchases.csv.gz")
    return options


def save(path, part, figures):
    report = json.loads(path.read_text()) if path.exists() else {}
    report["machine"] = {
        "cores": os.cpu_count(),
        "platform": platform.platform(),
        "python": platform.python_version(),
    }
    report[part] = figures
    if part == "peers":
        report["cpu_ratio"] = figures.get("cpu_ratio", {})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=1) + "\n")


def main():
    options = parse_options()
    if sys.platform != "linux" or not has_java():
        sys.exit("The benchmarks need Linux, a JDK (17 or newer) and Maven.")
    # Default settings are the ones to measure.
    for variable in [name for name in os.environ if name.startswith("AISLEWISE_")]:
        del os.environ[variable]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = []
    # Deleted topics' files go at once, and with them any work on them.
    properties = {"log.segment.delete.delay.ms": 0}
    with Broker(properties=properties, java_options=("-Xmx1g",)) as broker:
        for part in options.parts or ["peers"]:
            print(f"\n== {part}", flush=True)
            began = time.monotonic()
            try:
                figures = asyncio.run(PARTS[part](broker, options))
            except Exception as error:
                traceback.print_exc()
                failed.append(part)
                figures = {"failed": str(error)}
            save(options.out, part, figures)
            print(f"({time.monotonic() - began:.0f} s; written to {options.out})", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

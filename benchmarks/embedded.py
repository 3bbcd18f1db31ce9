"""`aislewise run` against the cost of merely parsing its input."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import workloads
from benchmarks.engines import AISLEWISE
from benchmarks.meters import show, spread, time_command


async def run(_broker, options):
    workload, rounds = workloads.skewed(options.size), []
    with tempfile.TemporaryDirectory() as name:
        events = workload.write(Path(name, "events.jsonl"))
        for _ in range(options.repeats):
            parsing = _time_parsing(events)
            used = time_run(events, workload)
            ratio = used["cpu_seconds"] / parsing
            rounds.append(used | {"json_loads_cpu_seconds": parsing, "times_json_loads": ratio})
    figures = {"events": len(workload) + len(workload.female), **spread(rounds)}
    heavy = _imported_by_help() & {"faust", "sklearn"}
    print(f"--help loads {', '.join(heavy) or 'neither Faust nor scikit-learn'}.")
    return show("run", figures) | {"heavy_imports_in_help": sorted(heavy)}


def time_run(events, workload):
    """The whole command, start-up included, once its counts are found right."""
    with tempfile.TemporaryDirectory() as name:
        state, out = Path(name, "state"), Path(name, "out")
        used = time_command(*AISLEWISE, "run", events, "--state", state, "--out", out)
        tags = map(json.loads, (out / "item-tags.jsonl").read_bytes().splitlines())
    names = ("male_buyers", "female_buyers", "male_viewers", "female_viewers")
    if {tag["item_id"]: tuple(map(tag.get, names)) for tag in tags} != workload.counts():
        raise RuntimeError("aislewise run disagrees with the independent count.")
    return used


def _time_parsing(path):
    began = time.process_time()
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
    return time.process_time() - began


def _imported_by_help():
    command = [sys.executable, "-X", "importtime", *AISLEWISE[1:], "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}

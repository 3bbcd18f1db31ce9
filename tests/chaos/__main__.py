"""Seeded fault runs on real Kafka, each compared with the embedded runner."""

import argparse
import random
import sys
import tempfile
import time
from functools import partial

from tests.broker import Broker
from tests.chaos.faults import FAULTS
from tests.chaos.trial import run_trial

say = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--trials", type=int, default=4, help="each has every fault once")
    parser.add_argument("--seed", type=int, default=1, help="of the first trial")
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=list(FAULTS), metavar="FAULT")
    options = parser.parse_args()
    began, problems = time.monotonic(), 0
    with Broker() as broker:
        for seed in range(options.seed, options.seed + options.trials):
            say(f"Trial with seed {seed}")
            faults = random.Random(seed).sample(options.only, len(options.only))
            with tempfile.TemporaryDirectory(prefix="aislewise-chaos-") as folder:
                found = run_trial(broker, folder, seed, faults, say=say)
            for problem in [*found[:5], *found[5:][-5:]]:
                say(f"  WRONG: {problem}")
            problems += len(found)
    faults, seconds = options.trials * len(options.only), time.monotonic() - began
    say(f"{faults} faults in {seconds:.0f} seconds: {problems} differences.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()

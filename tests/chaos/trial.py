"""One trial: three workers under load, a series of faults, and then the reckoning."""

import random
import sys
import time
from collections import Counter

from tests.chaos.faults import Havoc
from tests.chaos.load import Load
from tests.cluster import Cluster
from tests.comparing import batches_of, differences, results_of, run_embedded

LAUNCHER = (sys.executable, "-m", "tests.chaos.launcher")
# The short session makes a trial quick. On a busy machine it also adds rebalances of its own.
_VARIABLES = {"AISLEWISE_KAFKA_SESSION_TIMEOUT_SECONDS": 2}
_INPUT_PARTITIONS = {"browse": 7, "purchases": 3, "users": 1, "recommendations": 6}


def run_trial(broker, folder, seed, faults, rate=600, say=print):
    """Every way in which the outcome differs from the truth."""
    rng = random.Random(seed)
    with Cluster(
        broker.address,
        folder,
        workers=3,
        variables=_VARIABLES,
        input_partitions=_INPUT_PARTITIONS,
        command=LAUNCHER,
    ) as cluster:
        with Load(cluster, seed, rate) as load:
            havoc = Havoc(cluster, broker, load, rng)
            load.send(3000)
            for name in faults:
                began = time.monotonic()
                havoc.strike(name)
                # The rest of the time, the next fault meets the recovery from this one.
                if rng.random() < 0.5:
                    cluster.wait_ready()
                say(f"  {name} ({time.monotonic() - began:.1f} s)")
        cluster.wait_idle()
        return _reckon(cluster, load, say)


def _reckon(cluster, load, say):
    expected = run_embedded(batches_of(load.sent), cluster.settings)
    problems = list(differences(results_of(cluster), expected))
    outputs = cluster.read_all("filtered-recommendations", "dead-letters")
    asked = Counter(event["request_id"] for event in load.sent if "request_id" in event)
    answered = Counter(answer["request_id"] for _, answer in outputs["filtered-recommendations"])
    problems += [
        f"{request} was answered {answered[request]} times, not {asked[request]}"
        for request in sorted(asked.keys() | answered.keys())
        if asked[request] != answered[request]
    ]
    if (letters := len(outputs["dead-letters"])) != load.unreadable:
        problems.append(f"{letters} dead letters for {load.unreadable} unreadable records")
    say(
        f"  {len(load.sent):,} events, {len(asked):,} requests, "
        f"{len(expected['item-tags'])} items: {len(problems)} differences"
    )
    return problems

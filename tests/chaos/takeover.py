"""How long requests go unanswered after one of two workers is killed, under default settings."""

import tempfile
import time

from tests.broker import Broker
from tests.chaos.load import Load
from tests.cluster import Cluster, wait_until

_ROUNDS = 5
_REQUESTS = 100


def seconds_to_answer(cluster):
    """The survivor has no copy of the victim's state, and the requests reach every partition."""
    survivor, victim = cluster.workers
    began = time.monotonic()
    victim.kill()
    cluster.workers.remove(victim)
    names = {f"probe-{number}" for number in range(_REQUESTS)}
    request = {"type": "recommendation", "items": ["tee"]}
    cluster.send([request | {"request_id": name, "user_id": name} for name in names])
    cluster.wait_ready()

    def answered():
        return names <= {each["request_id"] for each in cluster.read("filtered-recommendations")}

    wait_until(answered, "the answers")
    return time.monotonic() - began, survivor.metric("aislewise_restored_records_total")


def main():
    with Broker() as broker:
        for number in range(_ROUNDS):
            with (
                tempfile.TemporaryDirectory(prefix="aislewise-takeover-") as folder,
                Cluster(broker.address, folder) as cluster,
                Load(cluster, seed=number, rate=600) as load,
            ):
                load.send(50_000)
                time.sleep(4)
                seconds, restored = seconds_to_answer(cluster)
            print(f"{seconds:.1f} seconds, with {restored:,.0f} records restored", flush=True)


if __name__ == "__main__":
    main()

"""Every scenario runs twice: embedded, and on Kafka with four partitions and two workers."""

import json
from itertools import count, cycle

import pytest

from aislewise.schemas.outputs import COMPACTED_TOPICS
from tests.cluster import Cluster
from tests.scenario import EmbeddedShop, Shop, flat

# Workers read their settings once, so each variation that a scenario uses is a client.
VARIATIONS = {
    "strict": {"threshold": 0.9},
    "unsmoothed": {"pseudo_count": 0, "threshold": 0.9},
    "fixed-factor": {"balance_factor": 1.0},
    "no-names": {"infer_from_names": False},
    "demoting": {"filter_mode": "demote"},
    "held-out": {"holdout": 0.5},
    "capped": {"max_items_per_shopper": 30},
}
CODECS = cycle([None, "gzip", "snappy", "lz4", "zstd"])
_clients = count()


class KafkaShop(Shop):
    def __init__(self, cluster, client_id):
        super().__init__(self.read, client_id)
        self._cluster, self._seen = cluster, {}

    def send(self, *events):
        own = [{"client_id": self.client_id} | event for event in flat(events)]
        self._cluster.send(own, compression=next(CODECS))
        self._cluster.wait_idle()
        self._seen.clear()
        return self

    def history(self, topic):
        values = filter(None, self._cluster.read(topic))
        return [value for value in values if value["client_id"] == self.client_id]

    def read(self, topic):
        if topic not in self._seen:
            cluster, compacted = self._cluster, topic in COMPACTED_TOPICS
            self._seen[topic] = (
                [*cluster.current(topic).values()] if compacted else cluster.read(topic)
            )
        return self._seen[topic]


@pytest.fixture(scope="package")
def cluster(kafka_broker, tmp_path_factory):
    config = "".join(
        f"[clients.{name}]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in own.items())
        for name, own in VARIATIONS.items()
    )
    folder, partitions = tmp_path_factory.mktemp("scenarios"), {"AISLEWISE_KAFKA_PARTITIONS": 4}
    with Cluster(kafka_broker.address, folder, config=config, variables=partitions) as cluster:
        yield cluster


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def open_shop(request, tmp_path):
    """Gives a new client: a plain one, or one of VARIATIONS (each for one test only)."""
    if request.param == "kafka":
        cluster = request.getfixturevalue("cluster")
        yield lambda name=None: KafkaShop(cluster, name or f"shop-{next(_clients)}")
        return
    pipeline = EmbeddedShop(tmp_path, clients=VARIATIONS)
    yield lambda name=None: pipeline.client(name or f"shop-{next(_clients)}")
    pipeline.runner.close()


@pytest.fixture
def shop(open_shop):
    return open_shop()

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from aislewise.cli.histories import cluster_histories
from aislewise.streams.history import histories
from aislewise.streams.kafka.connection import open_admin
from tests.cluster import Cluster
from tests.scenario import (
    T0,
    EmbeddedShop,
    bought_by,
    erase,
    flat,
    item,
    people,
    purchase,
    refund,
    user,
    view,
)

DAY = 86_400_000
EXPIRED = [
    people(30, 30),
    item("tee", "Plain tee", description="Cotton", variant_ids=["tee-s"]),
    item("socks", "Men's socks", client_id="other"),
    bought_by("tee-s", women=29),
    [view("m0", f"item-{n}", ts=T0 + n * DAY) for n in range(12)],
    [purchase("m1", f"a-long-ledger-{n}") for n in range(300)],
    purchase("m2", "hat", order_id="o1"),
    user("refused", "male", consent=False),
    [erase(f"erased-{n}") for n in range(8)],
]
STILL_THERE = [
    purchase("refused", "tee"),
    [user(f"erased-{n}", "male") for n in range(8)],
    [purchase(f"erased-{n}", "tee") for n in range(8)],
    view("m0", "tee", ts=T0 + 20 * DAY),
]
NOT_YET_PROCESSED = [user("new", "female"), purchase("new", "tee"), refund("m2", order_id="o1")]


async def expire_inputs(cluster):
    ends = {
        TopicPartition(topic, partition): RecordsToDelete(before_offset=-1)
        for topic in cluster.topics.roles
        for partition in range(cluster.counts[topic])
    }
    async with open_admin(cluster.broker, cluster.settings) as admin:
        await admin.delete_records(ends)


def test_training_from_kafka_sees_past_the_retention_of_the_inputs(kafka_broker, tmp_path):
    with Cluster(kafka_broker.address, tmp_path, workers=1) as cluster:
        cluster.send(flat(EXPIRED))
        cluster.wait_idle()
        cluster.call(expire_inputs(cluster))
        cluster.send(flat(STILL_THERE))
        cluster.wait_idle()
        cluster.remove_worker(cluster.workers[0])
        cluster.send(NOT_YET_PROCESSED)
        found = cluster_histories(cluster.broker, cluster.settings)
    assert found == histories(EmbeddedShop().send(*EXPIRED, *STILL_THERE, NOT_YET_PROCESSED).runner)
    assert len(found["default"].customers) == 61
    assert found["default"].products["tee"].counted == "female"

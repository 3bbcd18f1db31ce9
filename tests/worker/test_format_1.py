"""A worker takes up the topics as format 1 left them.

format_1.json has that format's own bytes, in Base64, for three men and three women. Its tables
hold a tee that m0, f0 and f1 bought and f0 viewed. On their way to the items are m1's purchase and
view. On their way to the shoppers are f2's purchase, m2's gift, f0's view again, f1's view and a
request.
"""

import json
from base64 import b64decode
from hashlib import blake2b
from pathlib import Path

from aiokafka import AIOKafkaProducer
from msgspec import msgpack

from aislewise.streams.kafka.faust_internals.brokers import Brokers
from aislewise.streams.kafka.tables import OFFSETS_KEY
from tests.cluster import Cluster
from tests.scenario import request

STORED = json.loads(Path(__file__).with_name("format_1.json").read_text())


async def fill(cluster):
    topics = cluster.topics
    async with Brokers({"bootstrap_servers": cluster.broker}) as brokers:
        ids = await brokers.topic_ids(topics.of_workers)
    changelogs = [topics.changelogs[stage] for stage in ("shoppers", "items", "clients")]
    lineage = blake2b(" ".join(map(ids.get, changelogs)).encode(), digest_size=8).digest()
    async with AIOKafkaProducer(bootstrap_servers=cluster.broker) as producer:
        for name, records in STORED.items():
            for key, value in records:
                key = b64decode(key) if key else lineage
                await producer.send_and_wait(topics.scoped(name), b64decode(value), key)
        read = {f"{ids[topics.inputs['recommendations']]}/0": 1}
        for changelog, next_offsets in zip(changelogs, (read, {}, {}), strict=True):
            offsets = {"partitions": 1, "lineage": lineage, "next_offsets": next_offsets}
            await producer.send_and_wait(changelog, b"\x01" + msgpack.encode(offsets), OFFSETS_KEY)


def test_its_tables_offsets_and_records_under_way_are_all_taken_up(kafka_broker, tmp_path):
    variables = {"AISLEWISE_KAFKA_PARTITIONS": 1}
    with Cluster(kafka_broker.address, tmp_path, workers=0, variables=variables) as cluster:
        cluster.call(fill(cluster))
        cluster.send([request("f1", ["tie", "tee"], request_id=each) for each in ("old", "new")])
        cluster.add_worker()
        cluster.wait_idle()
        tee = cluster.current("item-tags")[b"default\x1fi\x1ftee"]
        assert (tee["male_buyers"], tee["female_buyers"]) == (2, 3)
        assert (tee["male_viewers"], tee["female_viewers"]) == (1, 2)
        answers = cluster.read("filtered-recommendations")
        assert sorted((each["request_id"], each["items"]) for each in answers) == [
            ("new", ["tee"]),
            ("waiting", ["tee"]),
        ]
        report = cluster.read("drift")[-1]
        assert (report["male_buyers"], report["female_buyers"]) == (2, 3)

"""What a worker makes of the state that it finds, on its disk and in Kafka."""

import shutil

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from aislewise.schemas.records import FORMAT_VERSION
from aislewise.schemas.times import DAY, now
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.restore import why_unusable
from aislewise.streams.kafka.tables import OFFSETS_KEY, Copy, TablePartition
from aislewise.streams.kafka.topics import ensure_topics, partition_counts
from tests.cluster import AISLEWISE, Cluster, patched, wait_until

NEWER = bytes([FORMAT_VERSION + 1])


def buyers(*users):
    for user in users:
        yield {"type": "user", "user_id": user, "gender": "female"}
        yield {"type": "purchase", "user_id": user, "item_id": "tee"}


def tee_buyers(cluster):
    cluster.wait_idle()
    return cluster.current("item-tags")[b"default\x1fi\x1ftee"]["female_buyers"]


def administer(cluster, action):
    async def run():
        async with open_admin(cluster.broker, cluster.settings) as admin:
            return await action(admin)

    return cluster.call(run())


def make_anew(cluster, names):
    cluster.disconnect()
    administer(cluster, lambda admin: admin.delete_topics(names))
    wait_until(lambda: not administer(cluster, partition_counts).keys() & names, "the deletion")
    cluster.call(ensure_topics(cluster.broker, cluster.settings))


def produce(cluster, topic, key, value):
    async def run():
        async with AIOKafkaProducer(bootstrap_servers=cluster.broker) as producer:
            await producer.send_and_wait(topic, value, key, partition=0)

    cluster.call(run())


@pytest.fixture
def stopped(kafka_broker, tmp_path):
    """One partition, whose worker counted two buyers and was stopped."""
    variables = {"AISLEWISE_KAFKA_PARTITIONS": 1}
    with Cluster(kafka_broker.address, tmp_path, workers=1, variables=variables) as cluster:
        cluster.send(buyers(1, 2))
        assert tee_buyers(cluster) == 2
        assert cluster.workers[0].stop() == 0
        yield cluster


def test_a_restart_restores_only_what_the_folder_lacks(stopped):
    [worker] = stopped.workers
    backup = shutil.copytree(worker.state, stopped.folder / "backup")
    worker.start()
    stopped.send(buyers(2, 3))
    assert tee_buyers(stopped) == 3
    assert worker.metric("aislewise_restored_records_total") == 0
    worker.stop()
    shutil.rmtree(worker.state)
    backup.rename(worker.state)
    worker.start()
    stopped.send(buyers(3, 4))
    assert tee_buyers(stopped) == 4
    assert worker.metric("aislewise_restored_records_total") > 0
    assert worker.metric("aislewise_state_wipes_total") == 0


def test_a_request_that_waited_for_a_fresh_worker_is_filtered(stopped):
    [worker] = stopped.workers
    worker.start()
    stopped.send([{"type": "item", "item_id": "tie", "gender": "men"}])
    stopped.wait_idle()
    worker.stop()
    shutil.rmtree(worker.state)
    stopped.send(
        [{"type": "recommendation", "request_id": 1, "user_id": 1, "items": ["tie", "tee"]}]
    )
    worker.start()
    stopped.wait_idle()
    assert [answer["items"] for answer in stopped.read("filtered-recommendations")] == [["tee"]]


def test_a_folder_from_topics_that_were_deleted_is_not_trusted(stopped):
    [worker] = stopped.workers
    make_anew(stopped, stopped.topics.of_workers)
    stopped.send(buyers(7, 8, 9))
    worker.start()
    assert tee_buyers(stopped) == 3
    assert worker.metric("aislewise_state_wipes_total", reason="foreign") == 3


def test_deleting_only_some_of_the_stage_topics_is_refused_not_counted_twice(stopped):
    [worker] = stopped.workers
    topics = stopped.topics
    make_anew(stopped, [topics.changelogs["shoppers"]])
    worker.start()
    assert worker.wait() == 1
    assert f"{topics.changelogs['items']} belongs with changelog topics that" in worker.log
    make_anew(stopped, list(topics.changelogs.values()))
    produce(stopped, topics.repartitions["items"], b"of old", b"changes to counts")
    worker.start()
    assert worker.wait() == 1
    assert f"{topics.repartitions['items']} belongs with changelog topics that" in worker.log


def test_losing_the_offsets_of_requests_is_refused_not_answered_twice(stopped):
    [worker] = stopped.workers
    make_anew(stopped, [stopped.topics.changelogs["answers"]])
    worker.start()
    assert worker.wait() == 1
    assert "belongs with changelog topics that were deleted" in worker.log


def test_an_input_topic_made_anew_is_read_from_its_beginning(stopped):
    make_anew(stopped, [stopped.topics.inputs["purchases"]])
    stopped.send(buyers(3, 4, 5))
    stopped.workers[0].start()
    assert tee_buyers(stopped) == 5


def test_damage_that_shows_only_on_reading_is_mended_from_the_changelog(stopped):
    [worker] = stopped.workers
    worker.start()
    stopped.send(buyers(*range(3, 3001)))
    stopped.wait_idle()
    worker.stop()
    table = TablePartition(worker.state / "tables/shoppers/0", TopicPartition("", 0))
    table.open()
    table.close()
    largest = max(worker.state.glob("tables/shoppers/0/*.sst"), key=lambda f: f.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(largest.stat().st_size // 2)
        file.write(b"damage")
    worker.start()
    stopped.send(buyers(*range(1, 3002)))
    assert tee_buyers(stopped) == 3001
    assert worker.metric("aislewise_state_wipes_total", reason="damaged") == 1


def test_a_copy_of_a_partition_that_is_owned_elsewhere_is_removed(stopped):
    [worker] = stopped.workers
    leftover = shutil.copytree(worker.state / "tables/items/0", worker.state / "tables/items/3")
    hasty = patched("import aislewise.streams.kafka.term as t; t._KEEP_UNOWNED_SECONDS = 0")
    worker.command[: len(AISLEWISE)] = hasty
    worker.start()
    wait_until(lambda: not leftover.exists(), "the removal")
    assert tee_buyers(stopped) == 2
    assert (worker.state / "tables/items/0").exists()


def test_input_deleted_before_it_was_read_is_reported(stopped):
    [worker] = stopped.workers
    stopped.send(buyers(3, 4))
    purchases = TopicPartition(stopped.topics.inputs["purchases"], 0)
    administer(stopped, lambda admin: admin.delete_records({purchases: RecordsToDelete(3)}))
    worker.start()
    assert tee_buyers(stopped) == 3
    assert worker.metric("aislewise_expired_records_total") == 1
    assert "1 records were deleted unread" in worker.log


@pytest.mark.parametrize(
    ("topics", "key", "what"),
    [("changelogs", OFFSETS_KEY, "The state of"), ("repartitions", None, "An internal record")],
)
def test_a_newer_format_is_refused(stopped, topics, key, what):
    [worker] = stopped.workers
    table = TablePartition(worker.state / "tables/items/0", TopicPartition("", 0))
    key = key or table.offsets().lineage
    table.close()
    produce(stopped, getattr(stopped.topics, topics)["items"], key, NEWER + b"anything")
    worker.start()
    assert worker.wait() == 1
    message = worker.log.splitlines()[-1]
    assert message.startswith(f"aislewise: {what}")
    assert "Upgrade" in message


def test_stage_topics_that_were_given_more_partitions_are_refused(stopped):
    [worker] = stopped.workers
    more = {topic: NewPartitions(2) for topic in stopped.topics.staged}
    administer(stopped, lambda admin: admin.create_partitions(more))
    del stopped.environ["AISLEWISE_KAFKA_PARTITIONS"]
    worker.start()
    assert worker.wait() == 1
    assert "has 2 partitions, but its state was divided among 1" in worker.log


@pytest.mark.parametrize(
    ("topic_id", "start", "end", "days_old", "reason"),
    [
        ("same", 0, 500, 6, None),
        ("other", 0, 500, 0, "foreign"),
        ("same", 0, 99, 0, "ahead"),
        ("same", 0, 500, 8, "stale"),
        ("same", 200, 500, 0, "stale"),
        # Nothing has happened since, so no deletion can have been missed.
        ("same", 0, 101, 8, None),
    ],
)
def test_when_a_copy_can_be_continued(topic_id, start, end, days_old, reason):
    copy = Copy("same", 100, now() - days_old * DAY)
    why = why_unusable(copy, topic_id, start, end, retention_ms=7 * DAY)
    assert (why and why[0]) == reason

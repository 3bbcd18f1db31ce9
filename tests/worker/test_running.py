"""A worker as its operator meets it: pages, signals, refusals and exit codes."""

import itertools
import json
import socket
import subprocess

import pytest
from aiokafka.admin import NewPartitions

from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.health import Health, serving
from tests.broker import free_port
from tests.chaos.load import CODECS, events
from tests.cluster import AISLEWISE, Cluster, WorkerProcess, patched, wait_until
from tests.comparing import batches_of, differences, results_of, run_embedded

PURCHASE = {"type": "purchase", "user_id": 1, "item_id": "tee"}


@pytest.fixture(scope="module")
def busy(kafka_broker, tmp_path_factory):
    """Two workers that have handled 5,000 events and two unreadable records."""
    partitions = {"browse": 9, "purchases": 1, "users": 3}
    folder = tmp_path_factory.mktemp("busy")
    with Cluster(kafka_broker.address, folder, input_partitions=partitions) as cluster:
        cluster.sent = list(itertools.islice(events(seed=1), 5000))
        for index, codec in enumerate(CODECS):
            cluster.send(cluster.sent[index::5], codec)
        cluster.send_raw("catalog", [None, b"{broken"])
        cluster.wait_idle()
        yield cluster


def test_any_partition_counts_and_codecs_give_the_embedded_result(busy):
    expected = run_embedded(batches_of(busy.sent), busy.settings)
    assert len(expected["item-tags"]) > 200
    assert list(differences(results_of(busy), expected)) == []


def test_an_input_partition_goes_with_the_stage_partition_that_keeps_its_offset(busy):
    for status in busy.statuses():
        browse = [n for topic, n, _ in status["positions"] if topic == busy.topics.inputs["browse"]]
        assert len(status["partitions"]) == 2
        assert browse == [n for n in range(9) if n % 4 in status["partitions"]]


def test_a_null_and_a_broken_record_become_dead_letters_with_their_offsets(busy):
    null, broken = busy.read("dead-letters")
    assert (null["record"], broken["record"]) == ("", "{broken")
    assert broken["topic"] == busy.topics.inputs["catalog"]
    assert broken["offset"] == null["offset"] + 1


def test_metrics_count_what_was_committed_and_name_no_user(busy):
    def total(name, **labels):
        return sum(worker.metric(name, **labels) for worker in busy.workers)

    requests = sum(event["type"] == "recommendation" for event in busy.sent)
    assert total("aislewise_events_total") == 5002
    assert total("aislewise_events_total", topic="recommendations") == requests
    assert total("aislewise_outputs_total", topic="filtered-recommendations") == requests
    assert total("aislewise_dead_letters_total") == 2
    assert total("aislewise_lag_records") == 0
    assert total("aislewise_partitions") == 4
    assert total("aislewise_commit_seconds_count") > 0
    assert b"user-1" not in busy.workers[0].get("/metrics")[1]


def test_the_group_shows_lag_tools_how_far_the_workers_are(busy):
    async def committed():
        async with open_admin(busy.broker, busy.settings) as admin:
            return await admin.list_consumer_group_offsets(busy.topics.group_id)

    offsets = busy.call(committed())
    ends = busy.ends([busy.topics.inputs["browse"]])
    assert {partition: offsets[partition].offset for partition in ends} == ends


def test_only_health_and_metrics_are_served_and_on_loopback(busy):
    worker = busy.workers[0]
    codes = {path: worker.get(path)[0] for path in ("/live", "/ready", "/table/", "/router")}
    assert codes == {"/live": 200, "/ready": 200, "/table/": 404, "/router": 404}
    assert (worker.state / "health-url").read_text().startswith("http://127.0.0.1:")


def test_a_second_process_on_a_state_folder_is_refused(busy):
    worker = busy.workers[0]
    done = subprocess.run(worker.command, env=busy.environ, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"The state folder {worker.state} is in use by another process" in done.stderr
    assert worker.status()


def test_a_taken_port_matters_only_if_it_was_asked_for(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("aislewise.streams.kafka.health.DEFAULT_PORT", port)
        with serving(Health(), "127.0.0.1", None) as url:
            assert not url.endswith(f":{port}")
        command = [*AISLEWISE, "worker", "--state", tmp_path, "--port", str(port)]
        command += ["--broker", f"127.0.0.1:{free_port()}"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"aislewise: Can't listen on 127.0.0.1:{port}" in done.stderr


def test_a_state_folder_may_be_relative_and_hold_any_character(kafka_broker, tmp_path):
    command = patched(f"import os; os.chdir({str(tmp_path)!r})")
    with Cluster(kafka_broker.address, tmp_path, workers=0, command=command) as cluster:
        name = "shop {a} ü/state"
        worker = WorkerProcess([*command, "worker", "--port", "0"], name, cluster.environ)
        worker.state = tmp_path / name
        worker.start()
        cluster.workers.append(worker)
        cluster.wait_ready()
        assert (worker.state / "tables/items/3/CURRENT").exists()


def test_a_broker_that_is_not_there_is_named(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [*AISLEWISE, "worker", "--state", tmp_path, "--port", "0", "--broker", address]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"aislewise: Kafka at {address} refused the connection" in done.stderr


def test_sigterm_hands_over_at_once_and_spare_workers_wait(kafka_broker, tmp_path):
    variables = {"AISLEWISE_KAFKA_PARTITIONS": 1, "AISLEWISE_KAFKA_SESSION_TIMEOUT_SECONDS": 600}
    with Cluster(kafka_broker.address, tmp_path, variables=variables) as cluster:
        [owner] = [worker for worker in cluster.workers if worker.status()["partitions"]]
        assert cluster.remove_worker(owner) == 0
        assert "Traceback" not in owner.log
        cluster.send([{"type": "user", "user_id": 1, "gender": "f"}, PURCHASE])
        cluster.wait_idle()
        assert [tag["female_buyers"] for tag in cluster.current("item-tags").values()] == [1]


def test_a_vendors_topic_takes_its_own_format_and_marked_native_events(kafka_broker, tmp_path):
    config = """
        [input.topics]
        purchases = "till"
        [input.mappings.till]
        type = "purchase"
        fields = {user_id = "customer", item_id = "article"}
    """
    file = tmp_path / "events.jsonl"
    file.write_text(json.dumps(PURCHASE))
    with Cluster(kafka_broker.address, tmp_path, workers=1, config=config) as cluster:
        cluster.send([{"type": "user", "user_id": user, "gender": "f"} for user in (1, 2)])
        cluster.send_raw("purchases", [b'{"customer": 2, "article": "tee"}', None])
        cluster.aislewise("send", file)
        cluster.wait_idle()
        assert [tag["female_buyers"] for tag in cluster.current("item-tags").values()] == [2]
        assert [letter["format"] for letter in cluster.read("dead-letters")] == ["till"]


def test_partitions_added_to_an_input_are_read(kafka_broker, tmp_path):
    command = patched("from aislewise.streams.kafka.faust_internals import group as g\n"
                      "g._METADATA_AGE_MS = 300")  # fmt: skip
    with Cluster(kafka_broker.address, tmp_path, workers=1, command=command) as cluster:
        topic = cluster.topics.inputs["catalog"]

        async def grow():
            async with open_admin(cluster.broker, cluster.settings) as admin:
                await admin.create_partitions({topic: NewPartitions(6)})

        cluster.call(grow())
        wait_until(
            lambda: [topic, 5, 0] in (cluster.workers[0].status() or {}).get("positions", ()),
            "the new partition",
        )
        cluster.counts[topic] = 6
        cluster.disconnect()
        cluster.send_raw("catalog", [b'{"type": "item", "item_id": "hat"}'], partition=5)
        cluster.wait_idle()
        assert [tag["item_id"] for tag in cluster.read("item-tags")] == ["hat"]


def test_an_error_in_a_stage_ends_the_worker_and_commits_nothing(kafka_broker, tmp_path):
    command = patched("from aislewise.streams.stages.items import Items\n"
                      "Items.process = lambda *_: 1 / 0")  # fmt: skip
    with Cluster(kafka_broker.address, tmp_path, workers=1, command=command) as cluster:
        cluster.send_raw("catalog", [b"{broken", b'{"type": "item", "item_id": "hat"}'])
        assert cluster.workers[0].wait() == 1
        assert "ZeroDivisionError" in cluster.workers[0].log
        assert cluster.read("dead-letters") == []


def test_a_stuck_worker_stops_being_live_and_then_ends_itself(kafka_broker, tmp_path):
    command = patched(
        "import time\n"
        "from aislewise.streams.kafka import health\n"
        "from aislewise.streams.stages.intake import Intake\n"
        "def hang(*_):\n"
        "    health.LIVE_SECONDS, health.STUCK_SECONDS = 0.5, 3\n"
        "    time.sleep(600)\n"
        "Intake.add = hang"
    )
    with Cluster(kafka_broker.address, tmp_path, workers=1, command=command) as cluster:
        [worker] = cluster.workers
        cluster.send([PURCHASE])
        wait_until(lambda: worker.get("/live")[0] != 200, "the worker to say it is stuck")
        assert json.loads(worker.get("/live")[1])["seconds_since_progress"] >= 0.5
        assert worker.wait() == 1
        assert "Stuck" in worker.log and "in hang" in worker.log

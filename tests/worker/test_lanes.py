"""Requests are answered beside the other events, in a lane of their own."""

import time

import pytest

from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.topics import Topics
from tests.cluster import Cluster, patched, wait_until
from tests.scenario import encoded, item, purchase, request, user, view

ONE_PARTITION = {"AISLEWISE_KAFKA_PARTITIONS": 1}
SHOP = [user(1, "female"), item("tie", gender="men"), item("dress", gender="women")]


def gated(gate, more=""):
    """The shopper stage stands still while the file exists, having said so in another."""
    return patched(
        "import os, time\n"
        "from aislewise.streams.kafka import answer_lane\n"
        "from aislewise.streams.stages.shoppers import Shoppers\n"
        "process = Shoppers.process\n"
        "def wait(*arguments):\n"
        f"    while os.path.exists({str(gate)!r}):\n"
        f"        open({str(gate) + '.reached'!r}, 'w').close()\n"
        "        time.sleep(0.01)\n"
        "    return process(*arguments)\n"
        f"Shoppers.process = wait\n{more}"
    )


def answers(cluster):
    return [answer["items"] for answer in cluster.read("filtered-recommendations")]


def test_a_request_is_answered_in_the_middle_of_a_long_turn(kafka_broker, tmp_path):
    gate = tmp_path / "gate"
    # However patient it is, it doesn't begin to wait for a turn that is already long.
    patient = "answer_lane._PATIENCE_SECONDS, answer_lane._FIRST_PATIENCE_SECONDS = 600, 0"
    with Cluster(kafka_broker.address, tmp_path, command=gated(gate, patient)) as cluster:
        cluster.send([*SHOP, *(user(n, "female") for n in range(2, 20))])
        cluster.wait_idle()
        gate.touch()
        cluster.send([purchase(n, "dress") for n in range(1, 20)])
        wait_until(gate.with_suffix(".reached").exists, "the turn")
        time.sleep(0.1)
        cluster.send([request(n, ["tie", "dress"]) for n in range(1, 20)])
        wait_until(lambda: len(answers(cluster)) == 19, "the answers")
        gate.unlink()
        cluster.wait_idle()
        assert answers(cluster) == [["dress"]] * 19
        assert cluster.current("item-tags")[b"default\x1fi\x1fdress"]["female_buyers"] == 19


@pytest.mark.parametrize("workers", [1, 2])
def test_a_request_waits_for_the_events_before_it(kafka_broker, tmp_path, workers):
    gate = tmp_path / "gate"
    patient = "answer_lane._PATIENCE_SECONDS = answer_lane._SHORT_TURN_SECONDS = 600"
    command = gated(gate, patient)
    with Cluster(kafka_broker.address, tmp_path, workers=workers, command=command) as cluster:
        cluster.send([*SHOP, *(user(n, "female") for n in range(2, 20))])
        cluster.wait_idle()
        gate.touch()
        cluster.send([user(n, shops_for="male") for n in range(1, 20)])
        cluster.send([request(n, ["tie", "dress"]) for n in range(1, 20)])
        wait_until(gate.with_suffix(".reached").exists, "the turn")
        assert answers(cluster) == []
        gate.unlink()
        cluster.wait_idle()
        assert answers(cluster) == [["tie"]] * 19


def test_a_request_with_both_ids_is_a_login_and_counts_for_drift(kafka_broker, tmp_path):
    with Cluster(kafka_broker.address, tmp_path) as cluster:
        cluster.send([item(n, gender="men") for n in range(3)])
        cluster.wait_idle()
        cluster.send([view(None, n, anonymous_id="phone") for n in range(3)])
        cluster.wait_idle()
        cluster.send([request("ann", [0, 1], anonymous_id="phone"), request("bob", [2])])
        cluster.wait_idle()
        assert cluster.current("user-tags")[b"default\x1fu\x1fann"]["tag"] == "male"
        report = cluster.read("drift")[-1]
        assert (report["requests"], report["items_offered"]) == (2, 3)


def test_requests_keep_their_offset_when_they_get_or_lose_a_topic_of_their_own(
    kafka_broker, tmp_path
):
    with Cluster(kafka_broker.address, tmp_path, workers=0, variables=ONE_PARTITION) as cluster:
        requests = cluster.topics.inputs["recommendations"]
        cluster.send(SHOP)
        for count, browse in enumerate([None, requests, None], 1):
            cluster.environ.pop("AISLEWISE_TOPICS_BROWSE", None)
            cluster.environ |= {"AISLEWISE_TOPICS_BROWSE": browse} if browse else {}
            cluster.topics = Topics(load_settings(None, cluster.environ))
            assert cluster.topics.first_stage(requests) == ("shoppers" if browse else "answers")
            worker = cluster.add_worker()
            cluster.wait_idle()
            cluster.send([request(1, ["tie", "dress"])])
            cluster.wait_idle()
            assert answers(cluster) == [["dress"]] * count
            assert cluster.remove_worker(worker) == 0


def test_a_turn_that_fails_during_intake_leaves_nothing_to_the_next(kafka_broker, tmp_path):
    command = patched(
        "from aiokafka.errors import KafkaConnectionError\n"
        "from aislewise.streams.kafka.turn import Turn\n"
        "end = Turn.end_intake\n"
        "def fail_once(_):\n"
        "    Turn.end_intake = end\n"
        "    raise KafkaConnectionError\n"
        "Turn.end_intake = fail_once"
    )
    with Cluster(kafka_broker.address, tmp_path, workers=1, command=command) as cluster:
        cluster.send_raw("recommendations", [encoded(request(1, ["tie"])), b"{broken"])
        cluster.wait_idle()
        assert cluster.workers[0].metric("aislewise_commit_failures_total") == 1
        assert (answers(cluster), len(cluster.read("dead-letters"))) == ([["tie"]], 1)

"""send, export and resend, as a user runs them."""

import asyncio
import json
import os
import subprocess
from random import Random

import pytest

from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.producing import Producer
from aislewise.streams.kafka.reading import read_inputs
from aislewise.streams.kafka.topics import Topics, ensure_topics
from tests.broker import free_port
from tests.cluster import AISLEWISE, Cluster

MAPPING = """
[input.mappings.till]
type = "purchase"
fields = { user_id = "%s", item_id = "sku" }
"""


class Shell:
    def __init__(self, folder, address, prefix):
        self.folder, self.address, self.prefix = folder, address, prefix
        self.configure("")

    def configure(self, text):
        config = self.folder / "shop.toml"
        config.write_text(f'{text}\n[topics]\nprefix = "{self.prefix}"\n')
        self.settings = load_settings(config)

    def __call__(self, *arguments, status=0, input=None):
        variables = {"AISLEWISE_BROKER": self.address, "AISLEWISE_CONFIG": "shop.toml"}
        done = subprocess.run(
            [*AISLEWISE, *arguments],
            cwd=self.folder,
            env=os.environ | variables,
            input=input,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    def create_topics(self):
        asyncio.run(ensure_topics(self.address, self.settings))

    def records(self, topic):
        fetches = read_to_end(self.address, self.settings, [self.prefix + topic])
        return [record for _, records in fetches for record in records]

    def events(self, topic):
        return [json.loads(record.value) for record in self.records(topic)]

    def put(self, topic, *pairs):
        async def write():
            producer = Producer(self.address, self.settings)
            messages = [(key, value and json.dumps(value).encode(), None) for key, value in pairs]
            await producer.write({(self.prefix + topic, 0): messages})
            await producer.stop()

        asyncio.run(write())

    def lines(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]


@pytest.fixture
def shell(tmp_path, kafka_broker, topic_prefix):
    return Shell(tmp_path, kafka_broker.address, topic_prefix)


def test_send_routes_each_event_and_makes_the_dead_letters_that_run_makes(shell):
    (shell.folder / "in.jsonl").write_bytes(
        b'{"type": "view", "anonymous_id": "a", "item_id": "tee"}\n'
        b"not JSON\n\n"
        b'{"type": "refund", "user_id": 0, "order_id": "o"}\n'
        b'{"type": "purchase", "client_id": "eu", "item_id": "tee"}\n'
        b'{"type": "user", "user_id": "\xff"}\n'
        b'{"type": "item", "item_id": "huge", "description": "%s"}\n'
        b'{"type": "item", "item_id": "large", "description": "%s"}\n'
        b'{"type": "view", "user_id": "u", "item_id": "tee", "ts": "yesterday"}\n'
        % (b"x" * 2_000_000, os.urandom(260_000).hex().encode())
    )
    assert "Sent 3 events" in shell("send", "in.jsonl")
    assert [event["type"] for event in shell.events("browse")] == ["view"]
    assert [event["type"] for event in shell.events("purchases")] == ["refund"]
    assert [event["item_id"] for event in shell.events("catalog")] == ["large"]
    shell("run", "in.jsonl")
    letters = shell.events("dead-letters")
    assert [letter["line"] for letter in letters] == [2, 5, 6, 7, 9]
    assert letters == shell.lines("out/dead-letters.jsonl")


def test_send_keeps_the_order_of_a_users_events_that_have_no_time(shell):
    changes = [{"type": "user", "user_id": "u", "first_name": f"{n:0200}"} for n in range(30_000)]
    shell("send", "-", input="".join(json.dumps(change) + "\n" for change in changes))
    records = shell.records("users")
    assert [json.loads(record.value) for record in records] == changes
    times = [record.timestamp for record in records]
    assert times == sorted(times)
    assert times[0] < times[-1]


def test_what_send_puts_on_a_vendors_topic_is_read_beside_the_vendors_own(shell):
    shell.configure('[input.topics]\npurchases = "till"\n' + MAPPING % "who")
    shell("send", "-", input='{"type": "purchase", "user_id": "bob", "item_id": "tee"}\n')
    shell.put("purchases", (None, {"who": "ann", "sku": "hat"}))
    batches = list(read_inputs(shell.address, shell.settings))
    events = [json.loads(value) for batch in batches for value in batch.values]
    assert {(each["user_id"], each["item_id"]) for each in events} == {
        ("ann", "hat"),
        ("bob", "tee"),
    }
    assert not any(batch.faults or batch.skipped for batch in batches)


def test_send_fails_when_nothing_in_a_file_can_be_read(shell):
    (shell.folder / "in.jsonl").write_text('{"type": "view"}\n')
    assert "Nothing in in.jsonl could be read" in shell("send", "in.jsonl", status=1)


@pytest.mark.parametrize("command", [("send", "-"), ("export",), ("resend",)])
def test_no_broker_is_one_clear_line(tmp_path, command):
    shell = Shell(tmp_path, f"127.0.0.1:{free_port()}", "shop.")
    [line] = shell(*command, status=1, input="").splitlines()
    assert f"Kafka at {shell.address} refused the connection" in line
    assert not list(tmp_path.glob("out/*"))


def test_export_keeps_each_keys_last_value_and_every_event(shell):
    shell.create_topics()
    old, new = ({"client_id": "default", "user_id": "a", "tag": tag} for tag in ("male", "female"))
    shell.put("user-tags", (b"a", old), (b"erased", old), (b"a", new), (b"erased", None))
    shell.put("session-tags", (b"s", old), (b"s", new))
    shell.put("filtered-recommendations", (b"a", old), (b"a", new))
    shell("export", "--out", "copy")
    assert shell.lines("copy/user-tags.jsonl") == shell.lines("copy/session-tags.jsonl") == [new]
    assert shell.lines("copy/filtered-recommendations.jsonl") == [old, new]
    names = {f"{kind}.jsonl" for kind in Topics(shell.settings).outputs if kind != "shelf"}
    assert {path.name for path in (shell.folder / "copy").iterdir()} == names


def test_resend_sends_what_a_mended_mapping_can_read_and_only_once(shell):
    shell.create_topics()
    (shell.folder / "in.jsonl").write_text(
        '{"buyer": "ann", "sku": "hat"}\n{"who": "bob", "sku": "tee"}\n{"sku": "cap"}\n'
    )
    shell.configure(MAPPING % "buyer")
    shell("send", "in.jsonl", "--format", "till")
    shell("export")
    shell.configure(MAPPING % "who")
    assert "Would send 1 dead letters" in shell("resend", "--dry-run")
    said = shell("resend")
    assert "Sent 1 dead letters" in said
    assert "Still unreadable: 1" in said

    exported = shell.folder / "out/dead-letters.jsonl"
    exported.write_text(exported.read_text().replace(r"{\"sku", r"{\"who\": \"cy\", \"sku"))
    said = shell("resend", str(exported))
    assert "Sent 1 dead letters" in said
    assert "Sent before, and left out: 1" in said
    assert sorted(event["user_id"] for event in shell.events("purchases")) == ["ann", "bob", "cy"]


def test_resend_refuses_a_file_of_something_else(shell):
    said = shell("resend", "-", status=1, input='{"type": "view"}\n')
    assert "Line 1 of standard input is not a dead letter" in said


def test_send_and_export_give_what_run_gives(kafka_broker, tmp_path):
    """No event has a ts, so only the order of the lines says which profile or refund is last."""
    random = Random(1)

    def event():
        user, item = {"user_id": random.randrange(300)}, {"item_id": random.randrange(40)}
        return random.choice(
            [
                {"type": "user", **user, "gender": random.choice(["male", "female", None])},
                {"type": "item", **item, "title": random.choice(["Men's tee", "Tee", "Skirt"])},
                *[{"type": kind, **user, **item} for kind in ("purchase", "refund", "view")],
            ]
        )

    events = tmp_path / "events.jsonl"
    events.write_text("".join(json.dumps(event()) + " " * 300 + "\n" for _ in range(20_000)))
    with Cluster(kafka_broker.address, tmp_path, workers=1) as cluster:
        cluster.aislewise("send", events)
        cluster.aislewise("run", events, "--state", tmp_path / "state", "--out", tmp_path / "run")
        cluster.wait_idle()
        cluster.aislewise("export", "--out", tmp_path / "export")

    def read(folder, name):
        lines = (tmp_path / folder / name).read_text().splitlines()
        # A score may lag by 0.01, and the reason quotes it.
        rows = [json.loads(line) | {"score": 0, "reason": ""} for line in lines]
        return sorted(rows, key=lambda row: row.get("item_id", ""))

    assert len(read("run", "item-tags.jsonl")) == 40
    for name in ("item-tags.jsonl", "balance.jsonl"):
        assert read("export", name) == read("run", name)

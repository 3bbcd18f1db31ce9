"""Real worker processes on a real broker: send events, wait until all is done, read the outputs.

with Cluster(broker.address, folder, workers=2) as cluster:
    cluster.send([{"type": "purchase", "user_id": 1, "item_id": "tee"}])
    cluster.wait_idle()
    cluster.current("item-tags")
"""

import asyncio
import http.client
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict
from pathlib import Path
from zlib import crc32

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.connection import client_options, open_admin
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.topics import Topics, ensure_topics

ROOT = Path(__file__).parent.parent
AISLEWISE = (sys.executable, "-m", "aislewise.cli.main")
ROLE_OF = {
    kind.__struct_config__.tag: role for role, kinds in INPUT_TOPICS.items() for kind in kinds
}


def patched(code):
    """The command, after some code has run."""
    return sys.executable, "-c", f"{code}\nfrom aislewise.cli.main import main; main()"


def wait_until(condition, what, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} seconds for {what}.")
        time.sleep(pause)
    return result


class WorkerProcess:
    """One state folder, and the process that now runs on it."""

    def __init__(self, command, state, environ):
        self.command, self.state, self._environ = [*command, "--state", str(state)], state, environ
        self.process = None
        self._lines = []

    def start(self):
        (self.state / "health-url").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            self.command, env=self._environ, cwd=ROOT, stderr=subprocess.PIPE, text=True
        )
        self._listener = threading.Thread(target=self._listen, args=[self.process], daemon=True)
        self._listener.start()

    def _listen(self, process):
        with process.stderr:
            for line in process.stderr:
                self._lines.append(line)

    @property
    def log(self):
        return "".join(self._lines)

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self, seconds=60):
        code = self.process.wait(seconds)
        self._listener.join()
        return code

    def stop(self):
        """SIGTERM. Gives the exit code."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def get(self, path):
        """The status code and the body, or (None, b"") while it doesn't listen."""
        try:
            address = (self.state / "health-url").read_text().removeprefix("http://")
            connection = http.client.HTTPConnection(address or "127.0.0.1:0", timeout=10)
            try:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read()
            finally:
                connection.close()
        except (OSError, http.client.HTTPException):
            return None, b""

    def status(self):
        """None unless it is ready."""
        code, body = self.get("/ready")
        return json.loads(body) if code == 200 else None

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1].decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


class Cluster:
    """Workers on topics of their own.

    `config` is TOML text, and `variables` are more AISLEWISE_* settings. `input_partitions` gives
    partition counts by input topic, as a shop would have made them. `command` stands in for
    `aislewise`, and `options` follow `worker`.
    """

    def __init__(
        self,
        broker,
        folder,
        *,
        workers=2,
        config="",
        variables=None,
        input_partitions=None,
        options=(),
        command=AISLEWISE,
    ):
        self.broker, self.folder = broker, Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        config_file = self.folder / "aislewise.toml"
        config_file.write_text(config)
        own = {
            "AISLEWISE_BROKER": broker,
            "AISLEWISE_CONFIG": str(config_file),
            "AISLEWISE_TOPICS_PREFIX": f"test-{uuid.uuid4().hex[:8]}.",
            **{name: str(value) for name, value in (variables or {}).items()},
        }
        self.environ = {k: v for k, v in os.environ.items() if not k.startswith("AISLEWISE_")} | own
        self.settings = load_settings(config_file, own)
        self.topics = Topics(self.settings)
        self.workers = []
        self._command = [*command, "worker", "--port", "0", *map(str, options)]
        self._initial, self._input_partitions = workers, input_partitions or {}
        self._started = 0
        self._clients = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        try:
            self.counts = self.call(self._create_topics())
            for _ in range(self._initial):
                self.add_worker()
            if self.workers:
                self.wait_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.disconnect()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def call(self, coroutine):
        """Run a coroutine on the loop that the Kafka clients live on."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def disconnect(self):
        while self._clients:
            self.call(self._clients.popitem()[1].stop())

    async def _create_topics(self):
        if self._input_partitions:
            async with open_admin(self.broker, self.settings) as admin:
                counts = self._input_partitions.items()
                await admin.create_topics(
                    [NewTopic(self.topics.inputs[r], n, 1) for r, n in counts]
                )
        return await ensure_topics(self.broker, self.settings)

    async def _client(self, kind, **options):
        name = kind, *options.items()
        if name not in self._clients:
            client = kind(**client_options(self.broker, self.settings), **options)
            await client.start()
            self._clients[name] = client
        return self._clients[name]

    def add_worker(self):
        self._started += 1
        worker = WorkerProcess(self._command, self.folder / f"state-{self._started}", self.environ)
        worker.start()
        self.workers.append(worker)
        return worker

    def remove_worker(self, worker):
        self.workers.remove(worker)
        return worker.stop()

    def aislewise(self, *arguments):
        """Run another command, such as `send` or `export`, on these topics."""
        subprocess.run([*AISLEWISE, *map(str, arguments)], env=self.environ, check=True)

    def send(self, events, compression=None, transaction=None):
        """Events are dictionaries with a `type`. One visitor's or item's share a partition."""
        messages = defaultdict(list)
        for event in events:
            topic = self.topics.inputs[ROLE_OF[event["type"]]]
            owner = event.get("user_id") or event.get("anonymous_id") or event.get("item_id")
            partition = crc32(str(owner).encode()) % self.counts[topic]
            messages[topic, partition].append(msgspec.json.encode(event))
        self.call(self._write(messages, compression, transaction))

    def send_raw(self, role, values, compression=None, partition=0):
        """Bytes or None, as they are."""
        self.call(self._write({(self.topics.inputs[role], partition): values}, compression, None))

    async def _write(self, messages, compression, transaction):
        """`transaction` is None, "commit" or "abort"."""
        producer = await self._client(
            AIOKafkaProducer,
            compression_type=compression,
            enable_idempotence=True,
            max_batch_size=500_000,
            transactional_id=transaction and self.topics.scoped(f"shop-{compression}"),
        )
        if transaction:
            await producer.begin_transaction()
        await asyncio.gather(*(_write_partition(producer, *at, v) for at, v in messages.items()))
        if transaction:
            await getattr(producer, f"{transaction}_transaction")()

    def statuses(self):
        """Every worker's, or None until all are ready and own each partition once."""
        for worker in self.workers:
            if not worker.running:
                raise RuntimeError(f"A worker exited with {worker.wait()}:\n{worker.log[-4000:]}")
        statuses = [worker.status() for worker in self.workers]
        if not all(statuses):
            return None
        owned = sorted(number for status in statuses for number in status["partitions"])
        return statuses if owned == list(range(self.counts[self.topics.staged[0]])) else None

    def wait_ready(self, seconds=120):
        self._wait(self.statuses, "the workers to be ready", seconds, 0.05)

    def wait_idle(self, seconds=120, pause=0.02):
        """Until every record is handled, every broadcast followed and every chore done."""
        self._wait(self._is_idle, "the workers to be idle", seconds, pause)

    def _wait(self, *arguments):
        try:
            wait_until(*arguments)
        except TimeoutError as error:
            for worker in self.workers:
                error.add_note(f"{worker.state.name}: {worker.status()}\n{worker.log[-2000:]}")
            raise

    def _is_idle(self):
        topics = self.topics
        followed = [topics.shelf, topics.outputs["balance"], topics.models]
        read = [*topics.roles, *topics.repartitions.values(), *followed]
        ends = self.ends(read)
        if not (statuses := self.statuses()) or any(status["chores_due"] for status in statuses):
            return False
        positions = {(t, n, offset) for status in statuses for t, n, offset in status["positions"]}
        return positions == {(*at, end) for at, end in ends.items()} and ends == self.ends(read)

    def ends(self, topics):
        async def ask():
            partitions = [TopicPartition(t, n) for t in topics for n in range(self.counts[t])]
            return await (await self._client(AIOKafkaConsumer)).end_offsets(partitions)

        return self.call(ask())

    def read_all(self, *kinds):
        """By output topic, each committed record as a key and a dictionary or None."""
        kind_of = {self.topics.outputs[kind]: kind for kind in kinds}
        found = {kind: [] for kind in kinds}
        for topic, records in read_to_end(self.broker, self.settings, kind_of):
            found[kind_of[topic]] += [(r.key, r.value and json.loads(r.value)) for r in records]
        return found

    def read(self, kind):
        return [value for _, value in self.read_all(kind)[kind]]

    def current(self, kind):
        """What compaction would leave, by key."""
        return latest(self.read_all(kind)[kind])


def latest(records):
    return {key: value for key, value in dict(records).items() if value is not None}


async def _write_partition(producer, topic, partition, values):
    batch = producer.create_batch()
    for value in values:
        while batch.append(key=None, value=value, timestamp=None) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    await (await producer.send_batch(batch, topic, partition=partition))

"""One engine on topics of its own: feeding it, checking its outputs and timing it."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import AsyncExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from aiokafka.admin import NewTopic

from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.kafka import DEFAULT_PARTITIONS, KafkaSettings, TopicSettings
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.producing import Producer
from aislewise.streams.kafka.topics import Topics, ensure_topics
from benchmarks.engines import AISLEWISE, ROOT
from benchmarks.meters import cpu_seconds, peak_megabytes, time_command
from benchmarks.outcomes import Outcome, balance_of, counts_of

_CHUNK = 100_000
_SAMPLE_SECONDS = 0.025
# An engine that publishes nothing for this long, with its outputs still wrong, has failed.
_PATIENCE_SECONDS = 90


class Sample(NamedTuple):
    clock: float
    cpu: float
    broker_cpu: float
    ends: dict


class Rig:
    def __init__(self, broker, engine, commit_ms=1000):
        self.broker, self.engine, self._commit_ms = broker, engine, commit_ms
        self.prefix = f"{engine.name}-{uuid.uuid4().hex[:6]}."
        kafka = KafkaSettings(request_timeout_seconds=120, transaction_timeout_seconds=900)
        self.settings = Settings(kafka=kafka, topics=TopicSettings(prefix=self.prefix))
        self.topics = Topics(self.settings)
        self.folder = Path(tempfile.mkdtemp(prefix="aislewise-bench-"))
        self.processes, self.last_client = [], None
        self._held = Producer(broker.address, self.settings, self.topics.scoped("backlog"))
        self._live = Producer(broker.address, self.settings)
        self._environment = os.environ | {"AISLEWISE_TOPICS_PREFIX": self.prefix}
        self._outcomes = {}
        self._cleanup = AsyncExitStack()

    async def __aenter__(self):
        await ensure_topics(self.broker.address, self.settings)
        self._cleanup.callback(shutil.rmtree, self.folder)
        for step in (self._delete_topics, self._held.stop, self._live.stop):
            self._cleanup.push_async_callback(step)
        return self

    async def __aexit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        await self._cleanup.aclose()

    async def _delete_topics(self):
        """Or the broker would still be compacting them during the next measurement."""
        async with open_admin(self.broker.address, self.settings) as admin:
            await admin.delete_topics([t for t in await admin.list_topics() if self.prefix in t])

    async def create(self, topic, like):
        config = self.topics.config(self.prefix + like)
        async with open_admin(self.broker.address, self.settings) as admin:
            await admin.create_topics(
                [NewTopic(self.prefix + topic, DEFAULT_PARTITIONS, 1, topic_configs=config)]
            )

    def time_command(self, *arguments):
        command = (*AISLEWISE, *arguments, "--broker", self.broker.address)
        return time_command(*command, env=self._environment)

    def start(self, state=None):
        """Start one more process of the engine. Its state folder, by default new, is returned."""
        state = state or Path(tempfile.mkdtemp(dir=self.folder))
        command = self.engine.command(self.broker.address, self.prefix, state, self._commit_ms)
        with (self.folder / "log").open("a") as log:
            self.processes.append(
                subprocess.Popen(
                    list(map(str, command)), stdout=log, stderr=log, env=self._environment, cwd=ROOT
                )
            )
        return state

    def stop(self):
        while self.processes:
            self.processes[-1].terminate()
            self.processes[-1].wait(120)
            self.processes.pop()

    def check_alive(self):
        if any(process.poll() is not None for process in self.processes):
            self.fail("exited")

    def check_all_worked(self):
        used = [cpu_seconds(process.pid) for process in self.processes]
        if min(used) < max(used) / 2:
            self.fail(f"didn't share the work: its processes used {used} CPU-seconds")

    def fail(self, problem):
        log = (self.folder / "log").read_text(errors="replace")[-4000:]
        raise RuntimeError(f"{self.engine.name} {problem}. The end of its log:\n{log}")

    def cpu_seconds(self):
        return sum(cpu_seconds(process.pid) for process in self.processes)

    def peak_megabytes(self):
        return max(peak_megabytes(process.pid) for process in self.processes)

    async def send(self, records, producer=None):
        """Records are a topic without its prefix, a key and a value."""
        records = iter(records)
        while chunk := list(islice(records, _CHUNK)):
            messages = defaultdict(list)
            for topic, key, value in chunk:
                partition = crc32(key) % DEFAULT_PARTITIONS
                messages[self.prefix + topic, partition].append((key, value, None))
            await (producer or self._live).write(messages)

    async def time_to_catch_up(self):
        """Until the workers have committed every view and purchase sent so far."""
        ends = {}
        for topic in ("browse", "purchases"):
            ends |= await (await self.outcome(topic)).ends()
        async with open_admin(self.broker.address, self.settings) as admin:
            began = time.monotonic()
            while True:
                done = await admin.list_consumer_group_offsets(self.topics.group_id)
                if all(done[each].offset >= end for each, end in ends.items()):
                    return time.monotonic() - began
                self.check_alive()
                await asyncio.sleep(_SAMPLE_SECONDS)

    async def outcome(self, topic):
        if topic not in self._outcomes:
            self._outcomes[topic] = await self._cleanup.enter_async_context(
                Outcome(self.broker.address, self.prefix + topic)
            )
        return self._outcomes[topic]

    async def add_users(self, workload):
        expected = {workload.client: workload.balance()}
        return await self.measure(workload.profiles(), "balance", balance_of, expected)

    async def count(self, workload, after=None):
        """Rates for a workload whose users are in, once every item's counts are right."""
        return rates(len(workload), await self.time_counts(workload, after))

    async def time_counts(self, workload, after=None):
        read = counts_of(workload.client)
        before = after.counts() if after else {}
        expected = (after.then(workload) if after else workload).counts()
        return await self.measure(workload.events(), "item-tags", read, expected, before)

    async def rounds(self, workload, count):
        """Each round is a new shop, so that none of its events is a repeat."""
        results = []
        for _ in range(count):
            self.last_client = uuid.uuid4().hex[:7]
            await self.add_users(workload.of(self.last_client))
            results.append(await self.count(workload.of(self.last_client)))
        return results

    async def measure(self, records, topic, read, expected, before=()):
        """What it takes from releasing the records until `topic` says what is expected.

        The backlog is one transaction, so its commit releases all of it at once. Outputs are read
        only when they have stopped coming. So the harness takes next to no CPU from the engine.
        """
        outcome = await self.outcome(topic)
        await outcome.expect(read, expected, before)
        async with self._held.transaction():
            await self.send(records, self._held)
            first = await self._sample(outcome)
        samples = [first]
        while True:
            quiet = await self._sample_until_quiet(outcome, samples)
            if await outcome.is_met(samples[-1].ends):
                break
            if quiet.clock - samples[-1].clock > _PATIENCE_SECONDS:
                self.fail(f"disagrees with the independent count: {outcome.disagreement()}")
        last = next(sample for sample in samples if outcome.was_met_at(sample.ends))
        # CPU is counted on through the quiet, so that work which is put off still counts.
        return {
            "seconds": last.clock - first.clock,
            "cpu_seconds": max(quiet.cpu - first.cpu, 0.01),
            "broker_cpu_seconds": quiet.broker_cpu - first.broker_cpu,
        }

    async def _sample(self, outcome):
        self.check_alive()
        ends = await outcome.ends()
        return Sample(time.monotonic(), self.cpu_seconds(), cpu_seconds(self.broker.pid), ends)

    async def _sample_until_quiet(self, outcome, samples):
        """Add a sample whenever the topic grows, and return one from when it has stopped."""
        quiet_seconds, began = 1.5 * self._commit_ms / 1000, time.monotonic()
        while time.monotonic() - max(began, samples[-1].clock) < quiet_seconds:
            await asyncio.sleep(_SAMPLE_SECONDS)
            if (sample := await self._sample(outcome)).ends != samples[-1].ends:
                samples.append(sample)
        return sample


def rates(events, used):
    return {
        "events_per_cpu_second": events / used["cpu_seconds"],
        "events_per_second": events / used["seconds"],
        "broker_cpu_seconds_per_million": used["broker_cpu_seconds"] / events * 1e6,
    }

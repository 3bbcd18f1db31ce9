"""The subscriber on real Kafka: its catch-up, memory and filter, and how soon it sees a flip."""

import asyncio
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from aislewise.streams.subscriber import Subscriber
from benchmarks import published
from benchmarks.meters import peak_megabytes, percentiles, show
from tests.cluster import Cluster, wait_until
from tests.scenario import bought_by, people, purchase

_REQUESTS = 20_000
_FLIPS = 300
# With as many men as women in the shop, the 16th woman takes the score past the threshold.
_ONE_SHORT = 15


async def in_process(broker, options):
    return await asyncio.to_thread(_in_process, broker, options.size)


async def flips(broker, _options):
    return await asyncio.to_thread(_flips, broker)


def _in_process(broker, users):
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker.address, folder, workers=0) as kafka,
        # A process of its own, so that the memory is the subscriber's.
        ProcessPoolExecutor(1, get_context("spawn")) as apart,
    ):
        published.publish_shop(kafka, users, random.Random(1))
        return show("filter", apart.submit(_filter, kafka.broker, kafka.settings, users).result())


def _filter(broker, settings, users):
    """Every list is new and its ids are fresh strings, as a recommender's would be."""
    rng, began = random.Random(2), time.process_time()
    with Subscriber(broker, settings) as tags:
        figures = {"users": users, "catch_up_cpu_seconds": time.process_time() - began}
        figures["peak_megabytes"] = peak_megabytes(os.getpid())
        filtered, passed = [], []
        for _ in range(_REQUESTS):
            request = published.request(users, rng)
            began = time.thread_time()
            answer = tags.filter(request["items"], request["user_id"])
            (filtered if answer.removed else passed).append(time.thread_time() - began)
    times = percentiles(filtered)
    return figures | {
        "lists_with_removals": len(filtered),
        "mean_microseconds": sum(filtered) / len(filtered) * 1e6,
        "p50_microseconds": times["p50_ms"] * 1000,
        "p99_microseconds": times["p99_ms"] * 1000,
        "mean_microseconds_with_no_removal": sum(passed) / len(passed) * 1e6,
    }


def _flips(broker):
    rng, names, delays = random.Random(1), [f"item-{number}" for number in range(_FLIPS)], []
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker.address, folder, workers=2) as cluster,
        Subscriber(broker.address, cluster.settings) as tags,
    ):
        cluster.send(people(100, 100))
        cluster.wait_idle()
        cluster.send(event for name in names for event in bought_by(name, women=_ONE_SHORT))
        cluster.wait_idle()
        tags.catch_up()
        for name in names:
            if tags.item(name).tag != "neutral":
                raise RuntimeError(f"{name} had flipped before its purchase.")
            time.sleep(rng.uniform(0, 0.2))
            sent = time.monotonic()
            cluster.send([purchase(f"f{_ONE_SHORT}", name)])
            wait_until(lambda name=name: tags.item(name).tag == "female", "a flip", pause=0.002)
            delays.append(time.monotonic() - sent)
    return show("subscriber", percentiles(delays))

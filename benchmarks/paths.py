"""Every other path, at a small and a large size. Time per unit should not grow with the size."""

import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from aislewise.schemas.keys import ITEM, make_key
from aislewise.schemas.outputs import ItemTag
from aislewise.streams.subscriber import Subscriber
from benchmarks import workloads
from benchmarks.embedded import time_run
from benchmarks.engines import AISLEWISE, ENGINES, Engine, worker
from benchmarks.latency import request, time_to_first_tag
from benchmarks.meters import show, time_command
from benchmarks.rig import Rig
from benchmarks.scale import time_restore

WORKER = ENGINES["aislewise"]
_WHY = "Bought by 60 women and 1 man, which is too skewed to be chance in this shop."


async def paths(broker, options):
    results = {}
    for name in options.paths:
        measure, unit, share = PATHS[name]
        results[name] = {}
        for size in (round(options.size * share / 10), round(options.size * share)):
            with tempfile.TemporaryDirectory() as folder:
                used = await measure(broker, size, Path(folder))
            spent = used.get("cpu_seconds", used["seconds"])
            figures = used | {"microseconds_each": spent / size * 1e6}
            results[name][size] = show(f"{name}, {size:,} {unit}", figures)
    return results


def _browsing(events):
    return replace(workloads.skewed(events), categories=True)


async def views_with_a_model(broker, size, folder):
    model = folder / "model"
    history = _browsing(50_000).write(folder / "history.jsonl")
    time_command(*AISLEWISE, "train", history, "--model", model)
    views = _browsing(size)
    views.viewed[:] = True
    async with Rig(broker, Engine("aislewise", worker("--model", model))) as rig:
        rig.start()
        await rig.add_users(views)
        used = await rig.time_counts(views)
        if not any((await (await rig.outcome("session-tags")).ends()).values()):
            rig.fail("tagged no session, so it used no model")
        return used


async def recommendations(broker, size, _folder):
    workload = workloads.skewed(100_000)
    names = [f"r{number}" for number in range(size)]
    async with Rig(broker, WORKER) as rig:
        rig.start()
        await rig.add_users(workload)
        await rig.count(workload)
        return await rig.measure(
            map(request(workload), names, range(size)),
            "filtered-recommendations",
            lambda answer: (answer.request_id, True),
            dict.fromkeys(names, True),
        )


async def change_of_balance(broker, size, _folder):
    """Every item has one male buyer. Then four times as many women arrive: each score moves."""
    men = max(1, size // 100)
    shop = workloads.population(men, size)
    shop.female[:] = False
    women = islice(replace(shop, female=np.ones(5 * men, bool)).profiles(), men, None)
    async with Rig(broker, WORKER) as rig:
        rig.start()
        await rig.add_users(shop)
        await rig.count(shop)
        return await rig.measure(
            women,
            "item-tags",
            lambda tag: (tag.item_id, abs(tag.score - 4 / 14) <= 0.01),
            dict.fromkeys(shop.counts(), True),
        )


async def restore(broker, size, _folder):
    return {"seconds": (await time_restore(broker, WORKER, size, 1))["seconds"]["median"]}


async def run(_broker, size, folder):
    workload = workloads.skewed(size)
    return time_run(workload.write(folder / "events.jsonl"), workload)


async def send(broker, size, folder):
    events = workloads.skewed(size).write(folder / "events.jsonl")
    async with Rig(broker, WORKER) as rig:
        return rig.time_command("send", events)


async def export(broker, size, folder):
    async with Rig(broker, WORKER) as rig:
        await rig.send(_item_tags(size))
        return rig.time_command("export", "--out", folder)


async def train(_broker, size, folder):
    events = _browsing(size).write(folder / "events.jsonl")
    return time_command(*AISLEWISE, "train", events, "--model", folder / "model")


async def subscriber(broker, size, _folder):
    async with Rig(broker, WORKER) as rig:
        await rig.send(_item_tags(size))
        began = time.monotonic(), time.process_time()
        async with Subscriber(broker.address, rig.settings):
            clock, cpu = time.monotonic(), time.process_time()
    return {"seconds": clock - began[0], "cpu_seconds": cpu - began[1]}


async def start_up(broker, size, _folder):
    """From starting a worker on its own state to its first tag."""
    shop = workloads.population(size, size // 10)
    async with Rig(broker, WORKER) as rig:
        state = rig.start()
        await rig.add_users(shop)
        await rig.count(shop)
        rig.stop()
        return {"seconds": await time_to_first_tag(rig, shop.client, state)}


def _item_tags(count):
    for number in range(count):
        tag = ItemTag("default", f"i{number}", "female", "buyers", -0.8, 1, 60, 9, 400, False, _WHY)
        yield "item-tags", make_key("default", ITEM, tag.item_id), msgspec.json.encode(tag)


# The measurement, its unit, and its large size as a share of --size.
PATHS = {
    "model": (views_with_a_model, "views", 0.3),
    "recommendations": (recommendations, "requests", 0.1),
    "balance": (change_of_balance, "items", 1),
    "restore": (restore, "keys", 1),
    "run": (run, "events", 1),
    "send": (send, "events", 1),
    "export": (export, "tags", 1),
    "train": (train, "events", 0.3),
    "subscriber": (subscriber, "tags", 1),
    "start-up": (start_up, "shoppers", 0.3),
}

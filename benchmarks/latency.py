"""How long one record takes from its producer to a reader of committed outputs."""

import asyncio
import json
import time
import uuid
from collections import deque
from contextlib import suppress
from itertools import count, islice

from aislewise.streams.kafka.follower import Follower
from benchmarks.meters import percentiles
from benchmarks.outcomes import decode

_TICK_SECONDS = 0.02
_PATIENCE_SECONDS = 180
_PROBE_PATIENCE_SECONDS = 12


def purchase_probe(client):
    """A purchase of an item that nobody has bought, which its first tag answers."""

    def make(name, _number):
        event = {"type": "purchase", "client_id": client, "user_id": "u0", "item_id": name}
        return "purchases", f"{client}/u0".encode(), json.dumps(event).encode()

    return make


def request(workload):
    """A recommender's list of twenty items for one of the workload's users."""

    def make(name, number):
        user, first = f"u{number % len(workload.female)}", number % (len(workload) - 20)
        event = {
            "type": "recommendation",
            "client_id": workload.client,
            "request_id": name,
            "user_id": user,
            "items": [f"i{item}" for item in workload.item[first : first + 20]],
        }
        return "recommendations", f"{workload.client}/{user}".encode(), json.dumps(event).encode()

    return make


async def probe(rig, topic, make_probe, seconds, load=(), load_per_second=0):
    """Send a probe on every tick, with that tick's share of the load.

    A delay runs from when its probe was due, so a producer that falls behind hides nothing.
    """
    due, delays, load = {}, [], iter(load)
    series = uuid.uuid4().hex[:8]

    def note(_, records):
        now = time.monotonic()
        for output in (decode(record.value) for record in records if due):
            if (sent := due.pop(output.request_id or output.item_id, None)) is not None:
                delays.append(now - sent)

    async with Follower(rig.broker.address, rig.settings, [rig.prefix + topic], note) as follower:
        await follower.catch_up()
        began = time.monotonic()
        ticks = deque(range(round(seconds / _TICK_SECONDS)))
        while ticks:
            await asyncio.sleep(began + ticks[0] * _TICK_SECONDS - time.monotonic())
            records = []
            while ticks and (at := began + ticks[0] * _TICK_SECONDS) <= time.monotonic():
                due[name := f"{series}-{ticks[0]}"] = at
                records.append(make_probe(name, ticks.popleft()))
                records += islice(load, round(load_per_second * _TICK_SECONDS))
            await rig.send(records)
        while due and time.monotonic() < began + seconds + _PROBE_PATIENCE_SECONDS:
            rig.check_alive()
            await asyncio.sleep(0.01)
    # Stock Faust sometimes leaves the last ones unanswered, which is reported with its delays.
    if due and rig.engine.name == "aislewise":
        rig.fail(f"left {len(due)} probes unanswered")
    return (percentiles(delays) if delays else {}) | {"unanswered": len(due)}


async def time_to_first_tag(rig, client, state=None):
    """Start the engine, and ask until it answers: stock Faust can drop input after a recovery."""
    series, answered = uuid.uuid4().hex[:8], asyncio.Event()

    def note(_, records):
        if any(series.encode() in record.value for record in records):
            answered.set()

    async with Follower(rig.broker.address, rig.settings, [f"{rig.prefix}item-tags"], note) as tags:
        await tags.catch_up()
        began = time.monotonic()
        rig.start(state)
        for number in count():
            await rig.send([purchase_probe(client)(f"{series}-{number}", number)])
            with suppress(TimeoutError):
                await asyncio.wait_for(answered.wait(), 0.1)
                break
            rig.check_alive()
            if time.monotonic() > began + _PATIENCE_SECONDS:
                rig.fail("never answered")
        seconds = time.monotonic() - began
    rig.stop()
    return seconds

"""`serve` on real Kafka: its memory and HTTP latency, and how soon the dashboard shows a flip."""

import asyncio
import json
import random
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

import msgspec
from playwright.sync_api import sync_playwright

from aislewise.models.preference import Behaviour, preference
from aislewise.schemas.keys import ITEM, USER, make_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.streams.kafka.producing import Producer
from benchmarks.meters import cpu_seconds, peak_megabytes, percentiles, show
from tests.cluster import Cluster
from tests.scenario import bought_by, item, people, purchase
from tests.web.serving import CHROMIUM, serve_apart

_ITEMS = 100_000
_LIST_LENGTH = 100
_REQUESTS_A_SECOND = 500
_FLIPS = 300
# With as many men as women in the shop, the 16th woman takes the score past the threshold.
_ONE_SHORT = 15

# Notes when each item's change of tag is about to be painted.
_WATCH_FLIPS = """() => {
  window.seen = {};
  const list = document.getElementById("flips");
  new MutationObserver(() => {
    const titles = [...list.querySelectorAll(".title")].map((node) => node.textContent);
    requestAnimationFrame(() => titles.forEach((title) => (seen[title] ??= Date.now())));
  }).observe(list, { childList: true });
}"""


async def http(broker, options):
    return await asyncio.to_thread(_http, broker, options.size, options.seconds)


async def flips(broker, _options):
    return await asyncio.to_thread(_flips, broker)


def _user_id(number):
    """As long as a UUID, since ids are most of the memory."""
    return f"{number:036x}"


def _user_tags(count, rng):
    for number in range(count):
        bought = Behaviour(*(int(rng.expovariate(0.5)) for _ in range(2)), other_items=3)
        found = preference(None, rng.choice(["male", "female"]), None, bought, (), None, None)
        user_id = _user_id(number)
        yield make_key("default", USER, user_id), UserTag("default", *found, user_id)


def _item_tags(rng):
    for number in range(_ITEMS):
        counts = [rng.randrange(2_000) for _ in range(4)]
        tag, item_id = rng.choice(["male", "female", "neutral"]), f"sku-{number:08}"
        reason = f"Its buyers are mixed, with {counts[0]:,} men and {counts[1]:,} women."
        title = f"Organic Cotton Relaxed Fit Crew Neck Sweater, Style {number}"
        output = ItemTag("default", item_id, tag, "buyers", 0.1, *counts, False, reason, title)
        yield make_key("default", ITEM, item_id), output


async def _publish(cluster, kind, outputs):
    producer, topic = Producer(cluster.broker, cluster.settings), cluster.topics.outputs[kind]
    messages = [(key, msgspec.json.encode(output), None) for key, output in outputs]
    count = cluster.counts[topic]
    await producer.write({(topic, n): messages[n::count] for n in range(count)})
    await producer.stop()


def _http(broker, users, seconds):
    rng = random.Random(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker.address, folder, workers=0) as kafka,
    ):
        asyncio.run(_publish(kafka, "user-tags", _user_tags(users, rng)))
        asyncio.run(_publish(kafka, "item-tags", _item_tags(rng)))
        with serve_apart(
            Path(folder, "log"), "serve", "--port", 0, environ=kafka.environ
        ) as server:
            pid = server.process.pid
            assert server.get("/v1/overview").body["visitors"] == users
            figures = {"users": users, "items": _ITEMS, "start_cpu_seconds": cpu_seconds(pid)}
            bodies = [_request(users, rng) for _ in range(round(seconds * _REQUESTS_A_SECOND))]
            before = cpu_seconds(pid)
            figures |= percentiles(_delays(server.url, bodies))
            figures["cpu_ms_a_request"] = (cpu_seconds(pid) - before) / len(bodies) * 1000
            before = cpu_seconds(pid)
            for _ in range(10):
                assert server.get("/v1/items", q="cotton sweater").body["total"] == _ITEMS
            figures["cpu_ms_a_search"] = (cpu_seconds(pid) - before) * 100
            return show("serve", figures | {"peak_megabytes": peak_megabytes(pid)})


def _request(users, rng):
    items = [f"sku-{number:08}" for number in rng.sample(range(_ITEMS), _LIST_LENGTH)]
    return json.dumps({"user_id": _user_id(rng.randrange(users)), "items": items}).encode()


def _delays(url, bodies):
    """A delay runs from when its request was due, so one stall counts against all that it held up."""
    connection, delays, answers = HTTPConnection(url.removeprefix("http://")), [], []
    connection.connect()
    began = time.monotonic()
    for number, body in enumerate(bodies):
        due = began + number / _REQUESTS_A_SECOND
        time.sleep(max(0, due - time.monotonic()))
        connection.request("POST", "/v1/filter", body, {"Content-Type": "application/json"})
        answers.append(connection.getresponse().read())
        delays.append(time.monotonic() - due)
    connection.close()
    removed = [len(json.loads(answer)["removed"]) for answer in answers]
    assert sum(map(bool, removed)) > len(bodies) / 4, "The filter had too little to do."
    return delays


def _flips(broker):
    rng, names = random.Random(1), [f"item-{number}" for number in range(_FLIPS)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker.address, folder, workers=2) as cluster,
        serve_apart(Path(folder, "log"), "serve", "--port", 0, environ=cluster.environ) as server,
        sync_playwright() as playwright,
    ):
        cluster.send(people(100, 100))
        cluster.wait_idle()
        cluster.send(e for name in names for e in (item(name), *bought_by(name, women=_ONE_SHORT)))
        cluster.wait_idle()
        page = playwright.chromium.launch(**CHROMIUM).new_page()
        page.goto(server.url)
        page.get_by_text(f"{_FLIPS} undecided").wait_for()
        page.evaluate(_WATCH_FLIPS)
        sent = {}
        for name in names:
            time.sleep(rng.uniform(0.1, 0.4))
            sent[name] = time.time()
            cluster.send([purchase(f"f{_ONE_SHORT}", name)])
        cluster.wait_idle()
        time.sleep(3)
        seen = page.evaluate("seen")
    if missed := sent.keys() - seen.keys():
        raise RuntimeError(f"The page never showed {len(missed)} of the flips.")
    return show("dashboard", percentiles([seen[name] / 1000 - sent[name] for name in names]))

"""`serve` on real Kafka: its memory and HTTP latency, and how soon the dashboard shows a flip."""

import asyncio
import json
import random
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import published
from benchmarks.meters import cpu_seconds, peak_megabytes, percentiles, show
from tests.cluster import Cluster
from tests.scenario import bought_by, item, people, purchase
from tests.web.serving import CHROMIUM, serve_apart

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


def _http(broker, users, seconds):
    rng, count = random.Random(1), round(seconds * _REQUESTS_A_SECOND)
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker.address, folder, workers=0) as kafka,
    ):
        published.publish_shop(kafka, users, rng)
        with serve_apart(
            Path(folder, "log"), "serve", "--port", 0, environ=kafka.environ
        ) as server:
            pid = server.process.pid
            assert server.get("/v1/overview").body["visitors"] == users
            figures = {
                "users": users,
                "items": published.ITEMS,
                "start_cpu_seconds": cpu_seconds(pid),
            }
            bodies = [json.dumps(published.request(users, rng)).encode() for _ in range(count)]
            before = cpu_seconds(pid)
            figures |= percentiles(_delays(server.url, bodies))
            figures["cpu_ms_a_request"] = (cpu_seconds(pid) - before) / len(bodies) * 1000
            before = cpu_seconds(pid)
            for _ in range(10):
                assert server.get("/v1/items", q="cotton sweater").body["total"] == published.ITEMS
            figures["cpu_ms_a_search"] = (cpu_seconds(pid) - before) * 100
            return show("serve", figures | {"peak_megabytes": peak_megabytes(pid)})


def _delays(url, bodies):
    """A delay runs from when its request was due, so a stall counts against all it held up."""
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

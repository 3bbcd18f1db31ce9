"""Servers to test and to measure, and a browser to look at them."""

import asyncio
import http.client
import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from aislewise.schemas.settings import Settings
from aislewise.streams.embedded import Runner
from aislewise.web.board import Board
from aislewise.web.from_runner import RunnerSource, sink_to
from aislewise.web.server import listening
from tests.cluster import AISLEWISE, wait_until
from tests.scenario import batch_of, bought_by, item, people, user

CHROMIUM = {
    "executable_path": shutil.which("chromium"),
    "args": [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ],
}
MARKUP = '<img src=x onerror="window.ran=1"><b>Bold</b> [red]Tee[/red]'
ODD_IDS = ["a/b", "..", "{x}", "50%2F", "a b+c&d=e#f", "<i>", "größe", "__proto__"]


def small_shop():
    return [
        *people(60, 60),
        item("tee-w", "White V-Neck Tee"),
        item("tee-m", "White V-Neck Tee", variant_ids=["tee-m-small"]),
        item("mug", "Blue Mug"),
        item("coat", "Men's Coat"),
        item("boots", "Women's Boots", gender="male"),
        item("marked", MARKUP),
        *(item(odd, gender="female") for odd in ODD_IDS),
        *(user(odd, "male") for odd in ODD_IDS),
        *bought_by("tee-w", men=2, women=50),
        *bought_by("tee-m", men=45, women=1),
        *bought_by("coat", women=40),
        item("secret", "Another Shop's Dress", client_id="other"),
    ]


class Answer(NamedTuple):
    status: int
    body: object
    headers: object


class Client:
    def __init__(self, url, token=None):
        self.url, self._token = url, token

    def with_token(self, token):
        return Client(self.url, token)

    def call(self, method, path, body=None, headers=()):
        own = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        try:
            connection.request(method, path, body, own | dict(headers))
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers["Content-Type"].startswith("application/json")
        return Answer(response.status, json.loads(text) if is_json else text, response.headers)

    def get(self, path, headers=(), **query):
        return self.call("GET", f"{path}?{urlencode(query)}", None, headers)

    def post(self, path, headers=(), **fields):
        headers = {"Content-Type": "application/json", **dict(headers)}
        return self.call("POST", path, json.dumps(fields), headers)


@contextmanager
def serve_here(events=(), settings=None, start=True):
    """The real server and runner on a thread. The client also gets `feed`, `start` and `runner`."""
    board = Board(settings or Settings())
    runner = Runner(board.settings, sink=sink_to(board))
    source, loop = RunnerSource(board, runner), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    server, running = listening(source, "127.0.0.1", 0), []

    def call(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    async def feed(events):
        runner.feed(batch_of(events))
        runner.settle()

    def begin():
        running.append(asyncio.run_coroutine_threadsafe(source.run(), loop))
        wait_until(lambda: board.ready, "the server to be ready")

    thread.start()
    try:
        call(feed(events))
        client = Client(call(server.__aenter__()))
        client.feed, client.start, client.runner = lambda more: call(feed(more)), begin, runner
        if start:
            begin()
        yield client
    finally:
        for each in running:
            each.cancel()
        call(server.__aexit__(None, None, None))
        call(asyncio.sleep(0.01))
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def serve_apart(log, *arguments, environ=None):
    """A command that serves, once it is ready. The client also gets the `process`."""
    with log.open("w") as output:
        command = [*AISLEWISE, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environ)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(r" at (http://\S+)\s", log.read_text())

    try:
        client = Client(wait_until(announced, "the server to be ready", 600)[1])
        client.process = process
        yield client
    finally:
        process.kill()
        process.wait()


def aislewise(*arguments, **options):
    command = [*AISLEWISE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def make_state(folder, events, settings=None):
    with Runner(settings or Settings(), folder) as runner:
        runner.feed(batch_of(events))
        runner.settle()
    return folder

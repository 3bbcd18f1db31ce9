import asyncio
import json
import os
import socket
import subprocess

import pytest

from aislewise.cli.simulation.playback import play
from aislewise.cli.simulation.shop import START, Recipe, SimulatedShop
from aislewise.schemas.times import DAY
from tests.cluster import AISLEWISE, Cluster, wait_until
from tests.scenario import MINUTE, bought_by
from tests.web.serving import aislewise, make_state, serve_apart, small_shop


def test_the_demo_prints_one_summary_for_a_seed_and_may_go_on_live(tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    printed = aislewise("demo", cwd=folder, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert printed.returncode == 0, printed.stderr
    assert not list(folder.iterdir())
    lines = [line.split() for line in printed.stdout.splitlines()]
    assert [line[-1] for line in lines if line[:2] in (["tee-1", "White"], ["tee-2", "White"])] == [
        "female",
        "male",
    ]
    assert "simulated" in lines[0] and any(line[-1:] == ["removed"] for line in lines)

    with serve_apart(tmp_path / "log", "demo", "--dashboard") as live:
        assert (tmp_path / "log").read_text().startswith(printed.stdout)
        assert live.get("/v1/overview").body["simulated"]
        wait_until(lambda: live.get("/v1/overview").body["traffic"][-1]["events_per_second"], "it")
        live.process.terminate()
        assert live.process.wait() == 0


def test_the_past_goes_by_quickly_and_the_present_waits_for_the_clock(monkeypatch):
    clock = [START + 3 * DAY]

    async def sleep(seconds):
        clock[0] += max(0, round(seconds * 1000))

    async def watch():
        shop = SimulatedShop(Recipe(users=50, items=40, visits_a_day=20))
        async for events in play(shop, START, 1, clock=lambda: clock[0]):
            assert max(event.ts for event in events) <= clock[0]
            if events[-1].ts < START + 3 * DAY:
                assert clock[0] < START + 3 * DAY + MINUTE
            elif events[-1].ts > START + 5 * DAY:
                return

    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(watch())


def test_a_change_outlives_a_kill_and_the_log_names_nobody(tmp_path):
    state, log = make_state(tmp_path / "state", small_shop()), tmp_path / "log"
    with serve_apart(log, "serve", "--state", state, "--port", 0) as server:
        assert server.get("/v1/user", user_id="f17").body["tag"] == "female"
        assert server.get("/v1/drift").body["windows"]
        with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as typed:
            typed.sendall(b"GET /v1/user?user_id=f17 and more HTTP/1.1\r\n\r\n")
            assert b" 400 " in typed.recv(100)
        assert server.post("/v1/override", item_id="mug", tag="male").status == 200
        assert server.post("/v1/erase", user_id="f17").status == 200
    assert "f17" not in log.read_text()
    with serve_apart(log, "serve", "--state", state, "--port", 0) as server:
        assert server.get("/v1/item", item_id="mug").body["source"] == "override"
        assert server.get("/v1/user", user_id="f17").status == 404
        server.process.terminate()
        assert server.process.wait() == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "holds no state"),
        (("--host", "0.0.0.0"), "needs tokens"),
        (("--broker", "not-an-address:"), "not both"),
    ],
)
def test_serve_refuses_to_start_wrongly(tmp_path, options, words):
    result = aislewise("serve", "--state", tmp_path / "typo", *options)
    assert result.returncode == 1 and words in result.stderr
    assert not list(tmp_path.iterdir())


def test_serve_explain_and_the_demo_on_kafka(kafka_broker, tmp_path):
    with (
        Cluster(kafka_broker.address, tmp_path, workers=0) as cluster,
        serve_apart(tmp_path / "log", "serve", "--port", 0, environ=cluster.environ) as server,
    ):

        def traffic():
            return server.get("/v1/overview").body["traffic"]

        def wait_for_tag(item_id, tag, **client):
            query = {"item_id": item_id, **client}
            wait_until(lambda: server.get("/v1/item", **query).body.get("tag") == tag, tag)

        cluster.send(small_shop())
        wait_until(lambda: [each["lag"] for each in traffic()[-1:]] == [len(small_shop())], "lag")
        cluster.add_worker()
        wait_until(lambda: traffic()[-1]["lag"] == 0, "the lag to go")
        assert any(each["events_per_second"] for each in traffic())

        cluster.send(bought_by("mug", women=30))
        wait_for_tag("mug", "female")
        assert server.post("/v1/override", item_id="a/b", tag="male")[:2] == (
            202,
            {"status": "queued"},
        )
        server.post("/v1/erase", user_id="f1")
        wait_for_tag("a/b", "male")
        cluster.wait_idle()
        wait_until(lambda: server.get("/v1/user", user_id="f1").status == 404, "the erasure")
        answer = server.post("/v1/filter", user_id="m55", items=["mug", "a/b"])
        assert answer.body["items"] == ["a/b"]

        def printed(*arguments):
            result = aislewise(*arguments, "--json", env=cluster.environ)
            assert result.returncode == 0, result.stderr
            return [json.loads(line) for line in result.stdout.splitlines()]

        (item,), (user,) = printed("explain", "item", "mug"), printed("explain", "user", "f2")
        assert server.get("/v1/item", item_id="mug").body.items() < item.items()
        assert server.get("/v1/user", user_id="f2").body.items() < user.items()
        assert [each["item_id"] for each in printed("conflicts")] == ["coat", "a/b", "boots"]

        shop = subprocess.Popen(
            [*AISLEWISE, "demo", "--broker", cluster.broker], env=cluster.environ
        )
        try:
            wait_for_tag("tee-2", "male", client_id="simulated")
            shop.terminate()
            assert shop.wait(60) == 0
        finally:
            shop.kill()

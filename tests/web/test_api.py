import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from aislewise.schemas.errors import AislewiseError
from tests.scenario import EmbeddedShop, item, request
from tests.web.serving import ODD_IDS, serve_here, small_shop

JSON = {"Content-Type": "application/json"}
RANKED = ["tee-m-small", "tee-w", "mug", "coat", "unheard-of"]


@pytest.fixture(scope="module")
def server():
    with serve_here(small_shop()) as client:
        yield client


@pytest.fixture
def fresh():
    with serve_here(small_shop()) as client:
        yield client


@pytest.mark.parametrize(
    "options", [{}, {"limit": 2}, {"mode": "demote"}, {"context_item_id": "coat"}]
)
@pytest.mark.parametrize("user_id", ["f55", "m55", "stranger"])
def test_a_list_is_filtered_as_the_stream_filters_it(server, user_id, options):
    shop = EmbeddedShop().send(small_shop()).send(request(user_id, RANKED, **options))
    (streamed,) = shop.all("filtered-recommendations")
    answer = server.post("/v1/filter", user_id=user_id, items=RANKED, **options).body
    assert answer == {
        name: streamed[name] for name in ("items", "removed", "mode", "holdout", "reason")
    }


def test_the_filter_removes_with_reasons(server):
    answer = server.post("/v1/filter", user_id="f55", items=[*RANKED, 42]).body
    assert answer["items"] == ["tee-w", "mug", "unheard-of", "42"]
    assert [each["item_id"] for each in answer["removed"]] == ["tee-m-small", "coat"]


@pytest.mark.parametrize("odd", ODD_IDS)
def test_any_id_can_be_looked_up(server, odd):
    assert server.get("/v1/item", item_id=odd).body["item_id"] == odd
    assert server.get("/v1/user", user_id=odd).body["user_id"] == odd
    assert server.get("/v1/items", q=odd).body["items"][0]["item_id"] == odd


def test_search_takes_words_in_any_order_and_case(server):
    def found(**query):
        return [each["item_id"] for each in server.get("/v1/items", **query).body["items"]]

    assert found(q="TEE white") == ["tee-w", "tee-m"]
    assert found(q="men’s coat") == ["coat"]
    assert found(q="white", tag="male") == found(q="tee-m-small") == ["tee-m"]
    assert found(q="dress") == []
    assert server.get("/v1/items", q="white", limit=1).body["total"] == 2


def test_search_looks_past_its_first_slice():
    with serve_here([item(f"sock-{n:04}", "Sock") for n in range(1200)]) as server:
        assert server.get("/v1/items", q="sock").body["total"] == 1200
        assert server.get("/v1/items", q="1199").body["items"][0]["item_id"] == "sock-1199"


def test_conflicts_come_busiest_first_and_go_when_mended(fresh):
    def conflicts():
        return [each["item_id"] for each in fresh.get("/v1/conflicts").body["items"]]

    assert conflicts() == ["coat", "boots"]
    fresh.feed([item("boots", gender="female", ts="2026-02-01")])
    assert conflicts() == ["coat"]


def test_the_last_of_quick_overrides_wins_and_null_lifts_it(fresh):
    before = fresh.get("/v1/overview").body
    for tag in ("neutral", "male", "female") * 3:
        assert fresh.post("/v1/override", item_id="mug", tag=tag, author="Kim").status == 200
        assert fresh.get("/v1/item", item_id="mug").body["tag"] == tag
    after = fresh.get("/v1/overview").body
    assert after["female_items"] == before["female_items"] + 1
    assert after["undecided_items"] == before["undecided_items"] - 1
    assert (after["flips"][0]["before"], after["flips"][0]["tag"]) == ("male", "female")
    fresh.post("/v1/override", item_id="mug", tag=None)
    assert fresh.get("/v1/item", item_id="mug").body["source"] == "none"


def test_erasing_a_user_takes_their_tag_and_their_counts(fresh):
    assert fresh.post("/v1/erase", user_id="f0").body == {"status": "applied"}
    assert fresh.get("/v1/user", user_id="f0").status == 404
    assert fresh.get("/v1/item", item_id="tee-w").body["female_buyers"] == 49


def test_a_change_that_was_not_stored_is_not_served(fresh, monkeypatch):
    def disk_full():
        raise AislewiseError("No space left on device")

    monkeypatch.setattr(fresh.runner, "save", disk_full)
    assert fresh.post("/v1/override", item_id="mug", tag="male").status == 503
    assert fresh.get("/v1/item", item_id="mug").status == 503


def test_an_overview_waits_for_a_change(fresh):
    version = fresh.get("/v1/overview").body["version"]

    def until_changed():
        while (seen := fresh.get("/v1/overview", after=version).body)["version"] == version:
            pass
        return seen

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(until_changed)
        fresh.post("/v1/override", item_id="mug", tag="male")
        assert waiting.result()["flips"][0]["item_id"] == "mug"


def test_nothing_is_answered_before_it_has_caught_up():
    with serve_here(small_shop(), start=False) as server:
        assert [server.get(path).status for path in ("/live", "/ready", "/")] == [200, 503, 200]
        assert server.post("/v1/filter", user_id="f1", items=["coat"]).status == 503
        server.start()
        assert server.get("/ready").status == 200


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/v1/filter", '{"items": ["a"]}', 400, "neither a user_id"),
        ("/v1/filter", '{"user_id": 1, "items": "a"}', 400, "$.items"),
        ("/v1/filter", '{"user_id": 1, "items": [1.5]}', 400, "$.items[0]"),
        ("/v1/filter", json.dumps({"user_id": 1, "items": [1] * 5001}), 400, "5000"),
        ("/v1/filter", "[" * 50_000, 400, "Expected `object`"),
        ("/v1/filter", b'{"user_id": "\xff", "items": []}', 400, "Bad body"),
        ("/v1/filter", " " * 300_000, 413, "262,144 bytes"),
        ("/v1/erase", "", 400, "truncated"),
        ("/v1/erase", '{"user_id": "f1", "client": "other"}', 400, "unknown field `client`"),
        ("/v1/erase?client_id=other", '{"user_id": "f1"}', 400, "in the body"),
        ("/v1/erase", '{"user_id": "a\\u001fb"}', 400, "control character"),
        ("/v1/override", '{"item_id": "mug"}', 400, "`tag`"),
        ("/v1/override", '{"item_id": "mug", "tag": "pink"}', 400, "pink"),
        ("/v1/override", '{"item_id": "mug", "tag": "male", "expires": "soon"}', 400, "ISO 8601"),
        ("/v1/override", '{"item_id": "mug", "tag": "male", "expires": 0}', 400, "has passed"),
        ("/v1/item", "{}", 405, "method"),
        ("/v1/item", None, 400, "item_id"),
        ("/v1/item?item_id=secret", None, 404, "no such item"),
        ("/v1/item?item_id=a&item_id=b", None, 400, "twice"),
        ("/v1/item?item_id=%FF", None, 404, "no such item"),
        ("/v1/user", None, 400, "user_id"),
        ("/v1/items?limit=many", None, 400, "limit"),
        ("/v2/item", None, 404, "/openapi.json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_what_is_wrong(server, path, body, status, words):
    answer = server.call("GET" if body is None else "POST", path, body, JSON)
    assert answer.status == status
    assert words in answer.body["error"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=2,
)
SOUND = {
    "/v1/filter": {"user_id": "x", "items": ["y"], "limit": 1, "context_item_id": 1, "mode": None},
    "/v1/override": {"item_id": "x", "tag": None, "author": "", "expires": None, "client_id": 1},
    "/v1/erase": {"user_id": "x", "client_id": 1},
}


@settings(max_examples=200)
@given(st.sampled_from([(path, name) for path in SOUND for name in SOUND[path]]), VALUES)
def test_no_value_makes_the_server_fail(spare, field, value):
    path, name = field
    assert spare.post(path, **SOUND[path] | {name: value}).status in (200, 400)


@pytest.fixture(scope="module")
def spare():
    with serve_here() as client:
        yield client


def test_the_description_is_valid_and_every_answer_fits_it(fresh):
    described = fresh.get("/openapi.json").body
    openapi_spec_validator.validate(described)
    examples = {"item_id": "coat", "user_id": "f1", "items": RANKED, "tag": "male"}
    fresh.post("/v1/override", item_id="mug", tag="male")
    for path, methods in described["paths"].items():
        ((method, operation),) = methods.items()
        if method == "get":
            names = [each["name"] for each in operation["parameters"]]
        else:
            reference = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
            names = described["components"]["schemas"][reference.rpartition("/")[2]]["properties"]
        answer = getattr(fresh, method)(path, **{n: examples[n] for n in names if n in examples})
        assert answer.status == 200, answer.body
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.body, schema | {"components": described["components"]})


def test_metrics_count_requests_and_name_no_user(fresh):
    fresh.get("/v1/user", user_id="ada@example.com")
    fresh.get("/ada@example.com")
    fresh.get("/v1/drift", client_id="ada@example.com")
    text = fresh.get("/metrics").body
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["aislewise_http_requests_total", "user", "404"] == 1
    assert samples["aislewise_items", "other"] == samples["aislewise_serve_ready",] == 1
    assert "ada" not in text

"""The JSON Schemas, against real outputs and against what intake takes and refuses."""

import json
import subprocess

import msgspec
import pytest
from jsonschema import Draft202012Validator

from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.outputs import OUTPUT_TOPICS
from tests.cluster import AISLEWISE
from tests.drift.trials import trial
from tests.scenario import EmbeddedShop, erase, item, override, purchase, refund, request, view

RARE = [
    erase("user-1"),
    refund("user-2", order_id=5),
    override("tee-1", "male", author="shop", expires="2999-01-01T00:00:00Z"),
    override(7, None),
    item("boots", "Women's Boots", gender="male", variant_ids=["boots-38", 39], category=["a", 1]),
]


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    out = tmp_path_factory.mktemp("schemas")
    subprocess.run([*AISLEWISE, "schema", "--out", out], check=True, capture_output=True)
    found = {path.stem: json.loads(path.read_text()) for path in out.glob("*/*.json")}
    for schema in found.values():
        Draft202012Validator.check_schema(schema)
    return {name: Draft202012Validator(schema) for name, schema in found.items()}


@pytest.fixture(scope="module")
def inputs():
    shop = SimulatedShop(Recipe(users=30, items=20, visits_a_day=100))
    return msgspec.to_builtins(list(shop.history(1))) + RARE


def test_sample_inputs_of_every_type_are_valid(schemas, inputs):
    assert {event["type"] for event in inputs} == schemas.keys() - set(OUTPUT_TOPICS)
    for event in inputs:
        schemas[event["type"]].validate(event)
    schemas["view"].validate({"item_id": 1, "anonymous_id": "d", "unknown": "field"})


def test_real_outputs_of_every_topic_are_valid(schemas, inputs):
    shop = EmbeddedShop().send(inputs, b"\xff not JSON")
    changing = trial(Recipe(users=1_000, items=30, visits_a_day=400), steady_days=3).events
    outputs = {topic: shop.history(topic) for topic in OUTPUT_TOPICS}
    outputs["drift"] += EmbeddedShop().send(changing).all("drift")
    assert any(report["moves"] for report in outputs["drift"])
    assert any("disagreeing" in tag for tag in outputs["item-tags"])
    for topic, values in outputs.items():
        for value in values:
            schemas[topic].validate(value)
            assert value.keys() <= schemas[topic].schema["properties"].keys()
        without_client = {name: own for name, own in values[0].items() if name != "client_id"}
        assert not schemas[topic].is_valid(without_client)


@pytest.mark.parametrize(
    "event",
    [
        view(None, "tee"),
        view("", "tee", anonymous_id=""),
        view("u", ""),
        view("u" * 257, "tee"),
        purchase("u", "tee", quantity=-1),
        refund("u"),
        request("u", "tee"),
        request("u", ["tee"], mode="hide"),
        {"type": "override", "item_id": "tee"},
    ],
)
def test_a_schema_refuses_what_intake_does(schemas, event):
    with pytest.raises(Unreadable):
        decode_event(json.dumps(event).encode())
    assert not schemas[event["type"]].is_valid(event)

"""`aislewise schema`: a JSON Schema for every event, made from the code's own types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, get_args

from msgspec import Struct, json, structs

from aislewise.cli.options import Config, Out
from aislewise.schemas import events, outputs
from aislewise.schemas.drift import Drift
from aislewise.schemas.settings import load_settings

_DIALECT: Final = "https://json-schema.org/draft/2020-12/schema"
_OUTPUTS: Final[dict[str, type[Struct]]] = {
    "item-tags": outputs.ItemTag,
    "user-tags": outputs.UserTag,
    "session-tags": outputs.SessionTag,
    "balance": outputs.Balance,
    "filtered-recommendations": outputs.FilteredRecommendation,
    "drift": Drift,
    "dead-letters": outputs.DeadLetter,
}
# Of each pair, an event needs at least one.
_VISITOR: Final = ("user_id", "anonymous_id")
_EITHER: Final[dict[type[Struct], tuple[str, str]]] = {
    events.View: _VISITOR,
    events.Purchase: _VISITOR,
    events.Recommendation: _VISITOR,
    events.Refund: ("order_id", "item_id"),
    outputs.UserTag: _VISITOR,
    outputs.SessionTag: _VISITOR,
    outputs.FilteredRecommendation: _VISITOR,
}


def command(out: Out = Path("json-schemas"), config: Config = None) -> None:
    """Write input/TYPE.json for each input event, and output/TOPIC.json for each output topic."""
    load_settings(config)
    for name, schema in all_schemas():
        path = out / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.format(json.encode(schema)) + b"\n")
        print(path)


def all_schemas() -> Iterator[tuple[str, dict[str, Any]]]:
    assumed = {kinds[0] for kinds in events.INPUT_TOPICS.values()}
    for kind in get_args(events.Event):
        schema = _schema(kind)
        if kind in assumed:
            schema["required"].remove("type")
        yield f"input/{kind.__struct_config__.tag}", schema
    for topic in outputs.OUTPUT_TOPICS:
        schema = _schema(kind := _OUTPUTS[topic])
        if not kind.__struct_config__.omit_defaults:
            schema["required"] = [field.encode_name for field in structs.fields(kind)]
        yield f"output/{topic}", schema


def _schema(kind: type[Struct]) -> dict[str, Any]:
    """With the event's own fields at the top, where code generators look for them."""
    nested = json.schema(kind)["$defs"]
    schema = {"$schema": _DIALECT, **nested.pop(kind.__name__)}
    if kind in _EITHER:
        schema["anyOf"] = [
            {"required": [name], "properties": {name: {"not": {"enum": [None, ""]}}}}
            for name in _EITHER[kind]
        ]
    return schema | {"$defs": nested} if nested else schema

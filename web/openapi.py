"""The OpenAPI description, generated from the operations and their types."""

import inspect
from importlib.metadata import version
from typing import Any, Final

from msgspec import json

from aislewise.schemas import limits
from aislewise.web.api import OPERATIONS, Operation
from aislewise.web.messages import Receipt
from aislewise.web.refusals import Problem

_REFUSALS: Final = {
    400: "The request can't be read, or a value in it is not allowed.",
    401: "A token is needed, or the one that was sent is not known.",
    403: "The token doesn't allow this, or the request came from another site's page.",
    503: "The server is still catching up, or can't store the change.",
}
_OF_BODIES: Final = {
    408: "The body was too slow in coming.",
    413: f"The body is larger than {limits.REQUEST_BYTES:,} bytes.",
    415: "The body is not application/json.",
}
_LOOKUPS: Final = ("/v1/item", "/v1/user")


def describe() -> dict[str, Any]:
    types = list(dict.fromkeys([Problem, *(t for op in OPERATIONS for t in (op.takes, op.gives))]))
    references, schemas = json.schema_components(types, ref_template="#/components/schemas/{name}")
    reference_to = dict(zip(types, references, strict=True))
    paths = {
        op.path: {op.method.lower(): _describe(op, reference_to, schemas)} for op in OPERATIONS
    }
    for operation in OPERATIONS:
        if operation.method == "GET":
            schemas.pop(operation.takes.__name__, None)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Aislewise", "version": version("aislewise")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        # A server on loopback may have no tokens.
        "security": [{"token": []}, {}],
    }


def _describe(
    operation: Operation, reference_to: dict[type, Any], schemas: dict[str, Any]
) -> dict[str, Any]:
    def content(kind: type) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": reference_to[kind]}}}

    described: dict[str, Any] = {
        "operationId": operation.handler.__name__,
        "summary": inspect.getdoc(operation.handler),
        "description": f"With tokens set, it needs one that may {operation.access}.",
    }
    answers, refusals = {200: "The answer."}, dict(_REFUSALS)
    if operation.method == "GET":
        query = schemas[operation.takes.__name__]
        described["parameters"] = [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    else:
        described["requestBody"] = {"required": True, **content(operation.takes)}
        refusals |= _OF_BODIES
    if operation.path in _LOOKUPS:
        refusals[404] = "There is no tag for that id."
    if operation.gives is Receipt:
        answers = {200: "Applied, and stored in the state folder.", 202: "Acknowledged by Kafka."}
    described["responses"] = {
        str(status): {"description": text, **content(operation.gives if status < 400 else Problem)}
        for status, text in sorted((answers | refusals).items())
    }
    return described

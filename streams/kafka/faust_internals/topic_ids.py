"""Version 10 of Kafka's Metadata request, the first with topic ids. aiokafka stops at 5."""

from collections.abc import Collection
from typing import Any, Final

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

_TEXT: Final = CompactString("utf-8")
_NODES: Final = CompactArray(Int32)
_ID: Final = (("id_high", Int64), ("id_low", Int64))
_TAGS: Final = ("tags", TaggedFields)
_BROKERS: Final = CompactArray(
    ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS
)
_PARTITIONS: Final = CompactArray(
    *[("error_code", Int16), ("number", Int32), ("leader", Int32), ("leader_epoch", Int32)],
    *[("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS],
)
_TOPICS: Final = CompactArray(
    *[("error_code", Int16), ("name", _TEXT), *_ID, ("internal", Boolean)],
    *[("partitions", _PARTITIONS), ("rights", Int32), _TAGS],
)


class _Response(Response):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    SCHEMA = Schema(
        *[("throttle_time_ms", Int32), ("brokers", _BROKERS), ("cluster_id", _TEXT)],
        *[("controller", Int32), ("topics", _TOPICS), ("rights", Int32), _TAGS],
    )


class _Request(RequestStruct):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _Response
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        *[("create", Boolean), ("cluster_rights", Boolean), ("topic_rights", Boolean), _TAGS],
    )


class TopicIdsRequest(Request[_Request]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics

    def build(self, struct: type[_Request]) -> Any:
        return struct([(0, 0, topic, {}) for topic in self._topics], False, False, False, {})

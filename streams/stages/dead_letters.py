"""What is published about a record that can't be read."""

from base64 import b64encode
from typing import Final

from msgspec import Struct, json

from aislewise.schemas import events, limits
from aislewise.schemas.batch import Origin
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.tags import DEFAULT_CLIENT

# Even as JSON escapes and Base64 together, this much fits one Kafka message.
_KEPT_BYTES: Final = 100_000


class _Sender(Struct):
    client_id: events.Id = DEFAULT_CLIENT


def dead_letter(origin: Origin, position: int, reason: str, raw: bytes) -> DeadLetter:
    kept = raw[:_KEPT_BYTES]
    text = kept.decode(errors="replace")
    try:
        client_id = str(json.decode(kept, type=_Sender).client_id)[: limits.ID_LENGTH]
    except (ValueError, RecursionError):
        client_id = DEFAULT_CLIENT
    return DeadLetter(
        client_id,
        reason[:1000],
        text,
        topic=origin.topic,
        partition=origin.partition,
        offset=position if origin.topic else None,
        file=origin.file,
        line=None if origin.topic else position,
        format=origin.format,
        record_base64=None if text.encode() == kept else b64encode(kept).decode(),
        truncated=len(raw) > len(kept),
    )

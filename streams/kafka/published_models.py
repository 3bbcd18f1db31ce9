"""Model files on the compacted `models` topic, in chunks, so they reach running workers."""

import struct
from hashlib import sha256
from typing import Final

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.keys import make_key, split_key
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.producing import Message, Producer
from aislewise.streams.kafka.topics import Topics, ensure_topics

FORMAT_VERSION: Final = 1
CHUNK_BYTES: Final = 900_000
# The format's version, the chunk's index, the number of chunks, and the whole file's digest.
_HEADER: Final = struct.Struct(">BII32s")


def to_chunks(client_id: str, model: bytes) -> list[Message]:
    """A chunk's key is its client and index, so compaction drops what a new model replaces."""
    starts = range(0, len(model), CHUNK_BYTES)
    digest = sha256(model).digest()
    return [
        (
            make_key(client_id, "m", str(index)),
            _HEADER.pack(FORMAT_VERSION, index, len(starts), digest)
            + model[start : start + CHUNK_BYTES],
            None,
        )
        for index, start in enumerate(starts)
    ]


async def publish_model(broker: str, settings: Settings, client_id: str, model: bytes) -> None:
    """Replace a client's model. It is one transaction, so a failure leaves the old one whole."""
    topics = Topics(settings)
    await ensure_topics(broker, settings, [topics.models])
    producer = Producer(broker, settings, topics.scoped(f"models-{client_id}"))
    try:
        async with producer.transaction():
            await producer.write({(topics.models, 0): to_chunks(client_id, model)})
    finally:
        await producer.stop()


class ModelAssembler:
    """Puts model files together again from the records of the `models` topic, in order."""

    def __init__(self) -> None:
        self._chunks: dict[str, list[bytes]] = {}

    def add(self, key: bytes | None, value: bytes | None) -> dict[str, bytes]:
        """The client and the file that this record completes, or an empty dictionary."""
        if not key or not value:
            return {}
        if value[0] > FORMAT_VERSION or len(value) < _HEADER.size:
            raise AislewiseError(
                f"The models topic holds a record that is not in format {FORMAT_VERSION}. "
                "If a newer Aislewise published it, upgrade this one."
            )
        _, index, count, digest = _HEADER.unpack_from(value)
        client_id = split_key(key)[0]
        if index == 0:
            self._chunks[client_id] = []
        self._chunks.setdefault(client_id, []).append(value[_HEADER.size :])
        if index < count - 1:
            return {}
        model = b"".join(self._chunks.pop(client_id))
        # Compaction leaves the tail of a longer, older model behind.
        return {client_id: model} if sha256(model).digest() == digest else {}

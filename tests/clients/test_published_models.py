import asyncio
import random

import pytest

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.published_models import (
    CHUNK_BYTES,
    ModelAssembler,
    publish_model,
    to_chunks,
)
from tests.kafka_settings import settings_for

LONG = random.Random(1).randbytes(5 * CHUNK_BYTES + 1)
SHORT = random.Random(2).randbytes(2 * CHUNK_BYTES)


def assemble(chunks):
    assembler = ModelAssembler()
    return [done for key, value, *_ in chunks if (done := assembler.add(key, value))]


def test_models_larger_than_a_message_arrive_whole_for_each_client(kafka_broker, topic_prefix):
    settings = settings_for(topic_prefix)
    for client, model in [("a", LONG), ("b", b"tiny"), ("a", SHORT)]:
        asyncio.run(publish_model(kafka_broker.address, settings, client, model))
    fetches = read_to_end(kafka_broker.address, settings, [f"{topic_prefix}models"])
    chunks = [(record.key, record.value) for _, records in fetches for record in records]
    assert assemble(chunks) == [{"a": LONG}, {"b": b"tiny"}, {"a": SHORT}]


@pytest.mark.parametrize("left", [[2, 3, 4, 5], [0, 2, 3, 4, 5], [0, 1], [0, 5]])
def test_what_compaction_leaves_of_an_older_model_is_passed_over(left):
    older = to_chunks("a", LONG)
    assert assemble([*(older[index] for index in left), *to_chunks("a", SHORT)]) == [{"a": SHORT}]


def test_a_newer_format_is_refused():
    [(key, value, _)] = to_chunks("a", b"model")
    with pytest.raises(AislewiseError, match="upgrade"):
        ModelAssembler().add(key, b"\x02" + value[1:])

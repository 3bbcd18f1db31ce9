"""The records of the input topics, as batches of native events."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.formats.topics import translate
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.sending import NATIVE_HEADER
from aislewise.streams.kafka.topics import Topics, existing_topics


def read_inputs(broker: str, settings: Settings) -> Iterator[Batch]:
    """All that the input topics hold now. Only records of one partition keep their order."""
    roles = Topics(settings).roles
    # `send` creates only the topics that it needs. If there is none, the follower says so.
    present = asyncio.run(existing_topics(broker, settings)).keys() & roles
    for topic, records in read_to_end(broker, settings, present or roles):
        origin = Origin(topic=topic, partition=records[0].partition, role=roles[topic])
        yield from to_batches(origin, records, [record.value for record in records], settings)


def to_batches(
    origin: Origin, records: Sequence[Any], values: list[Any], settings: Settings
) -> Iterator[Batch]:
    """One partition's records and their values. On a vendor's topic, some are marked native."""
    if origin.role in settings.input.topics:
        for native, run in groupby(records, lambda record: NATIVE_HEADER in record.headers):
            own = list(run)
            batch = _batch(origin, own, [record.value for record in own])
            yield batch if native else translate(batch, settings)
    elif records:
        yield _batch(origin, records, values)


def _batch(origin: Origin, records: Sequence[Any], values: list[Any]) -> Batch:
    first, last = records[0].offset, records[-1].offset
    gapless = last - first + 1 == len(records)
    return Batch(
        origin,
        values if all(values) else [value or b"" for value in values],
        range(first, last + 1) if gapless else [record.offset for record in records],
        [record.timestamp for record in records],
    )

"""The records of the input topics, as batches of native events."""

from collections.abc import Iterator
from itertools import groupby

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.formats.topics import translate
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.follower import Records, read_to_end
from aislewise.streams.kafka.sending import NATIVE_HEADER
from aislewise.streams.kafka.topics import Topics


def read_inputs(broker: str, settings: Settings) -> Iterator[Batch]:
    """All that the input topics hold now. Only records of one partition keep their order."""
    roles = Topics(settings).roles
    for topic, records in read_to_end(broker, settings, roles):
        yield from to_batches(records, roles[topic], settings)


def to_batches(records: Records, role: str | None, settings: Settings) -> Iterator[Batch]:
    """Translate one partition's records, except those that are marked as native."""
    origin = Origin(topic=records[0].topic, partition=records[0].partition, role=role)
    for native, run in groupby(records, lambda record: NATIVE_HEADER in record.headers):
        own = list(run)
        batch = Batch(
            origin,
            [record.value or b"" for record in own],
            [record.offset for record in own],
            [record.timestamp for record in own],
        )
        yield batch if native else translate(batch, settings)

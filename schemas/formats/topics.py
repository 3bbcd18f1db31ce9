"""Records that come one at a time, from an input topic or a dead letter, to native events."""

from msgspec.structs import replace

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats.readers import NATIVE, format_named, recognise, record_reader
from aislewise.schemas.formats.translation import Translation
from aislewise.schemas.settings import Settings
from aislewise.schemas.times import now


def topic_format(role: str | None, settings: Settings) -> str:
    """The format of an input topic. Raises AislewiseError if the config names an unknown one."""
    return format_named(settings.input.topics.get(role or "", NATIVE), settings.input)


def translate(batch: Batch, settings: Settings) -> Batch:
    """A vendor's topic may carry events of any type, so its batch comes back without a role.

    Nothing is remembered from batch to batch: one that is given up is translated again in full.
    """
    format = topic_format(batch.origin.role, settings)
    return batch if format == NATIVE else _translated(batch, format, settings)


def read_again(
    record: bytes, format: str | None, settings: Settings, role: str | None = None
) -> Batch:
    """Read a dead letter's record with today's settings, whose mappings may now claim it."""
    batch = Batch(Origin(role=role), [record], [0], [now()])
    if role in settings.input.topics:
        return translate(batch, settings)
    format = format_named(format or NATIVE, settings.input)
    if format not in settings.input.mappings:
        try:
            claim = recognise([record], settings.input)
        except Unreadable:
            claim = NATIVE
        if claim in settings.input.mappings or (format == NATIVE and role is None):
            format = claim
    return batch if format == NATIVE else _translated(batch, format, settings)


def _translated(batch: Batch, format: str, settings: Settings) -> Batch:
    origin = replace(batch.origin, role=None, format=format)
    translation = Translation(origin, settings.input.client_id)
    read = record_reader(format, settings.input)
    for fault in batch.faults:
        translation.fault(fault.position, fault.reason, fault.record)
    for record, position, arrival in zip(batch.values, batch.positions, batch.times, strict=True):
        translation.add(read, record, position, arrival)
    return translation.batch()

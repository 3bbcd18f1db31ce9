"""Bringing local tables up to the end of their changelogs."""

import logging
import time
from collections.abc import Callable, Collection, Mapping
from typing import Final

from aislewise.schemas.times import now
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.faust_internals.brokers import Brokers
from aislewise.streams.kafka.faust_internals.reader import Reader
from aislewise.streams.kafka.tables import Copy, TablePartition

log = logging.getLogger(__name__)

_STEP_BYTES: Final = 8 * 2**20


def why_unusable(
    copy: Copy, topic_id: str, start: int, end: int, retention_ms: int
) -> tuple[str, str] | None:
    """Why reading on from where a copy ends would not give the true table, if it wouldn't."""
    if copy.topic_id != topic_id:
        return "foreign", "it comes from another cluster, or from a topic that was deleted"
    if copy.next_offset > end:
        return "ahead", "it holds changes that its changelog doesn't"
    # A transaction's marker follows its last record.
    missed_some = end > copy.next_offset + 1
    if missed_some and (copy.next_offset < start or now() - copy.complete_at > retention_ms):
        return "stale", "Kafka may have dropped deletions that it never saw"
    return None


async def restore(
    brokers: Brokers,
    tables: Collection[TablePartition],
    topic_ids: Mapping[str, str],
    note_progress: Callable[[], None],
) -> None:
    """A former owner's open transaction lies before the ends, so this waits for its outcome."""
    began, began_at = time.monotonic(), now()
    by_changelog = {table.changelog: table for table in tables}
    starts, ends = await brokers.starts(by_changelog), await brokers.ends(by_changelog)
    retention_ms = await brokers.tombstone_millis({each.topic for each in by_changelog})
    copies = {}
    for changelog, table in by_changelog.items():
        topic_id, start = topic_ids[changelog.topic], starts[changelog]
        table.open()
        if table.copy and (
            why := why_unusable(
                table.copy, topic_id, start, ends[changelog], retention_ms[changelog.topic]
            )
        ):
            table.wipe(*why)
        copies[changelog] = table.copy or Copy(topic_id, start, began_at)
    restored = 0
    with Reader(brokers) as reader:
        reader.add({each: max(copy.next_offset, starts[each]) for each, copy in copies.items()})
        while remaining := reader.remaining(ends):
            metrics.RESTORE_REMAINING.set(remaining)
            await reader.poll(1)
            for fetch in reader.take(by_changelog, _STEP_BYTES):
                copy = copies[fetch.partition]
                keys = [record.key or b"" for record in fetch.records]
                by_changelog[fetch.partition].write(
                    dict(zip(keys, fetch.values, strict=True)),
                    Copy(copy.topic_id, fetch.next_offset, copy.complete_at),
                )
                restored += len(keys)
                metrics.RESTORED.inc(len(keys))
                if keys:
                    note_progress()
    metrics.RESTORE_REMAINING.set(0)
    if restored:
        log.info("Restored %d records in %.1f seconds.", restored, time.monotonic() - began)

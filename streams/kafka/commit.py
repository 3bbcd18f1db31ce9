"""How a turn becomes permanent. The order here is what makes a worker exactly-once.

1. Begin one Kafka transaction.
2. Write to it the outputs, the records for other stages and the changelog records. Those include
   the offsets read, so state and offsets can't part.
3. Ask the group whether this worker still owns its partitions. If so, any next owner will find
   the records of step 2 before the end of the changelog, and will wait for their outcome.
4. Commit.
5. Write the changes to RocksDB, with the changelog offset that they lead up to.

A failure before step 4 leaves nothing that a reader sees. After one between 4 and 5, the
restore that follows any failure makes up for step 5.
"""

from collections import deque
from collections.abc import Mapping

from aiokafka import TopicPartition

from aislewise.schemas.times import now
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.faust_internals.record_batches import transactional_batches
from aislewise.streams.kafka.faust_internals.transactions import Batches, Transactions
from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.tables import Copy
from aislewise.streams.kafka.turn import Turn


async def commit(
    turn: Turn,
    positions: Mapping[TopicPartition, int],
    holdings: Holdings,
    transactions: Transactions,
    compression: str,
) -> None:
    """`positions` are the next offsets of the partitions that the turn read from."""
    holdings.advance(positions, turn.changes)
    changed = {holdings.tables[place]: changes for place, changes in turn.changes.items()}
    changelogs = {table.changelog: changes.items() for table, changes in changed.items()}
    batches: dict[TopicPartition, Batches] = {
        partition: deque(transactional_batches(messages, compression))
        for partition, messages in (*turn.messages.items(), *changelogs.items())
    }
    if not batches:
        return
    with metrics.COMMIT_SECONDS.time():
        await transactions.begin(batches)
        ends = await transactions.write(batches)
        await transactions.confirm_membership(positions or holdings.positions())
        await transactions.commit()
        for table, changes in changed.items():
            topic_id = holdings.topic_ids[table.changelog.topic]
            table.write(changes, Copy(topic_id, ends[table.changelog], now()))

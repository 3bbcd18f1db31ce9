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

from collections.abc import Mapping

from aiokafka import TopicPartition

from aislewise.schemas.times import now
from aislewise.streams.kafka import metrics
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
    if not (batches := await turn.compute(_seal, turn, holdings, transactions, compression)):
        return
    with metrics.COMMIT_SECONDS.time():
        await transactions.begin(batches)
        ends = await transactions.write(batches)
        await transactions.confirm_membership(positions or holdings.positions())
        await transactions.commit()
        await turn.compute(_store, turn, holdings, ends)


def _seal(
    turn: Turn, holdings: Holdings, transactions: Transactions, compression: str
) -> dict[TopicPartition, Batches]:
    batches = {}
    while turn.messages:
        partition, messages = turn.messages.popitem()
        batches[partition] = transactions.seal(partition, messages, compression)
    for place, changes in turn.changes.items():
        changelog = holdings.tables[place].changelog
        batches[changelog] = transactions.seal(changelog, changes.items(), compression)
    return batches


def _store(turn: Turn, holdings: Holdings, ends: Mapping[TopicPartition, int]) -> None:
    while turn.changes:
        place, changes = turn.changes.popitem()
        table = holdings.tables[place]
        topic_id = holdings.topic_ids[table.changelog.topic]
        table.write(changes, Copy(topic_id, ends[table.changelog], now()))

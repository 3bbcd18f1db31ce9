"""The reader and the transactions, against a real broker and aiokafka's own clients."""

import asyncio
import os
from contextlib import asynccontextmanager

import cramjam
import pytest
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.faust_internals.brokers import Brokers, patiently
from aislewise.streams.kafka.faust_internals.reader import Reader
from aislewise.streams.kafka.faust_internals.record_batches import (
    committed_batches,
    transactional_batches,
)
from aislewise.streams.kafka.faust_internals.transactions import Membership, Transactions
from aislewise.streams.kafka.topics import partition_counts


class Wire:
    """A topic of one partition."""

    def __init__(self, address, topic):
        self.options = {"bootstrap_servers": address}
        self.address, self.topic, self.partition = address, topic, TopicPartition(topic, 0)

    async def create(self, **config):
        async with open_admin(self.address, Settings()) as admin:
            await admin.create_topics([NewTopic(self.topic, 1, 1, topic_configs=config)])
            while self.topic not in await partition_counts(admin):
                await asyncio.sleep(0.02)

    async def delete(self):
        async with open_admin(self.address, Settings()) as admin:
            await admin.delete_topics([self.topic])
            while self.topic in await partition_counts(admin):
                await asyncio.sleep(0.02)

    @asynccontextmanager
    async def member(self):
        async with AIOKafkaConsumer(
            self.topic, **self.options, group_id=self.topic, enable_auto_commit=False
        ) as consumer:
            group = consumer._coordinator
            yield Membership(group.group_id, group.generation, group.member_id)

    async def take_over(self, brokers, membership, *ids):
        transactions = Transactions(brokers, membership, 10)
        await transactions.take_over([f"{self.topic}-{each}" for each in ids])
        return transactions

    async def write(self, transactions, values, compression="lz4"):
        records = [(b"key", value) for value in values]
        await transactions.begin([self.partition])
        batches = transactions.seal(self.partition, records, compression)
        return (await transactions.write({self.partition: batches}))[self.partition]

    async def read(self, brokers, start=0, budget=2**30):
        """The values of each take, up to the end."""
        ends = await brokers.ends([self.partition])
        takes = []
        with Reader(brokers) as reader:
            reader.add({self.partition: start})
            while reader.remaining(ends):
                await reader.poll(1)
                takes += [fetch.values for fetch in reader.take([self.partition], budget)]
        return takes

    async def read_all(self, brokers, start=0):
        return [value for take in await self.read(brokers, start) for value in take]


@pytest.fixture
def wire(kafka_broker, topic_prefix):
    wire = Wire(kafka_broker.address, f"{topic_prefix}wire")
    asyncio.run(wire.create(**{"delete.retention.ms": "1234"}))
    return wire


def with_brokers(test):
    async def run(wire):
        async with Brokers(wire.options) as brokers, asyncio.timeout(60):
            await test(wire, brokers)

    return lambda wire: asyncio.run(run(wire))


@with_brokers
async def test_the_reader_skips_aborted_records_and_passes_markers(wire, brokers):
    async with AIOKafkaProducer(**wire.options, transactional_id=wire.topic) as producer:
        for value, keep in [(b"a", True), (b"b", False), (b"c", True), (b"d", False)]:
            await producer.begin_transaction()
            await producer.send_and_wait(wire.topic, value)
            await (producer.commit_transaction() if keep else producer.abort_transaction())
    assert await wire.read_all(brokers) == [b"a", b"c"]
    assert await wire.read_all(brokers, start=3) == [b"c"]


@with_brokers
async def test_the_reader_starts_inside_a_batch_and_keeps_to_its_budget(wire, brokers):
    values = [b"%04d" % number * 25 for number in range(1000)]
    async with AIOKafkaProducer(**wire.options, compression_type="zstd") as producer:
        for start in range(0, 1000, 100):
            batch = producer.create_batch()
            for value in values[start : start + 100]:
                batch.append(key=None, value=value, timestamp=None)
            await (await producer.send_batch(batch, wire.topic, partition=0))
    takes = await wire.read(brokers, start=50, budget=30_000)
    assert [value for take in takes for value in take] == values[50:]
    assert max(map(len, takes)) <= 300


@with_brokers
async def test_reading_past_the_end_is_an_error_not_a_reset(wire, brokers):
    with Reader(brokers) as reader, pytest.raises(errors.OffsetOutOfRangeError):
        reader.add({wire.partition: 5})
        await reader.poll(30)


@with_brokers
async def test_a_stock_consumer_reads_our_batches_in_every_codec(wire, brokers):
    large = [os.urandom(300_000) for _ in range(7)]
    sent = []
    async with wire.member() as membership:
        transactions = await wire.take_over(brokers, membership, 0)
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            end = await wire.write(transactions, [codec.encode(), None, *large], codec)
            await transactions.commit()
            sent += [codec.encode(), None, *large]
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(wire.topic, **wire.options, **options) as consumer:
        records = [await consumer.getone() for _ in sent]
    assert [record.value for record in records] == sent
    assert records[-1].offset + 1 == end


@with_brokers
async def test_taking_over_aborts_what_is_open_and_fences_its_writer(wire, brokers):
    async with wire.member() as membership:
        former = await wire.take_over(brokers, membership, 1)
        await wire.write(former, [b"left open"])
        await wire.take_over(brokers, membership, 0, 1)
        with pytest.raises(errors.InvalidProducerEpoch):
            await former.commit()
    assert await wire.read_all(brokers) == []


@with_brokers
async def test_a_former_member_can_neither_confirm_nor_take_over(wire, brokers):
    async with wire.member() as membership:
        transactions = await wire.take_over(brokers, membership, 0)
        await transactions.confirm_membership({wire.partition: 0})
    with pytest.raises(errors.UnknownMemberIdError):
        await transactions.confirm_membership({wire.partition: 0})
    with pytest.raises(errors.UnknownMemberIdError):
        await wire.take_over(brokers, membership, 0)


@with_brokers
async def test_reading_to_the_end_waits_for_an_open_transaction(wire, brokers):
    async with wire.member() as membership:
        transactions = await wire.take_over(brokers, membership, 0)
        await wire.write(transactions, [b"late"])
        reading = asyncio.create_task(wire.read_all(brokers))
        await asyncio.wait([reading], timeout=0.3)
        await transactions.commit()
        assert await reading == [b"late"]


@with_brokers
async def test_a_refused_batch_fails_the_write(wire, brokers):
    async with wire.member() as membership:
        transactions = await wire.take_over(brokers, membership, 0)
        with pytest.raises(errors.MessageSizeTooLargeError):
            await wire.write(transactions, [b"fits", os.urandom(2_000_000)])


@with_brokers
async def test_a_topic_made_anew_has_another_id(wire, brokers):
    before = await brokers.topic_ids([wire.topic])
    assert await brokers.topic_ids([wire.topic]) == before
    assert await brokers.tombstone_millis([wire.topic]) == {wire.topic: 1234}
    await wire.delete()
    with pytest.raises(errors.UnknownTopicOrPartitionError):
        await brokers.topic_ids([wire.topic])
    await wire.create()
    assert await brokers.topic_ids([wire.topic]) != before


def test_writing_to_a_connection_that_was_just_reset_is_a_kafka_error_under_uvloop(kafka_broker):
    async def write():
        host, port = kafka_broker.address.split(":")
        connection = await create_conn(host, int(port))
        connection._writer.transport.abort()
        with pytest.raises(errors.KafkaConnectionError):
            connection.send(MetadataRequest([]))

    uvloop.run(write())


def test_only_a_busy_coordinator_is_asked_again():
    answers = [errors.ConcurrentTransactions(), errors.InvalidProducerEpoch(), None]

    async def attempt():
        raise answers.pop(0)

    with pytest.raises(errors.InvalidProducerEpoch):
        asyncio.run(patiently(attempt))


def test_a_damaged_batch_is_refused():
    [(batch, _)] = transactional_batches([(b"key", b"value")], "lz4")
    data = batch.build()
    assert [r.value for own, _ in committed_batches(bytes(data), ()) for r in own] == [b"value"]
    data[-1] ^= 1
    with pytest.raises(errors.CorruptRecordException):
        list(committed_batches(bytes(data), ()))


def test_batches_are_built_in_c_and_compressed_at_the_fast_level(monkeypatch):
    levels = []
    original = cramjam.lz4.Compressor
    spy = lambda level, **rest: levels.append(level) or original(level=level, **rest)  # noqa: E731
    monkeypatch.setattr(cramjam.lz4, "Compressor", spy)
    [(batch, _)] = transactional_batches([(b"key", b"value" * 100)], "lz4")
    batch.build()
    assert levels == [0]
    assert "_crecords" in DefaultRecordBatchBuilder.__module__

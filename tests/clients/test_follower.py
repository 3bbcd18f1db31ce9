import asyncio
import math

import pytest
from aiokafka.admin import NewPartitions

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.follower import Follower, read_to_end
from aislewise.streams.kafka.producing import Producer
from aislewise.streams.kafka.topics import ensure_topics, existing_topics
from tests.kafka_settings import settings_for


class Tail:
    """A topic, a follower of it, and the values that were handed over."""

    def __init__(self, broker, prefix):
        self.address, self.settings = broker.address, settings_for(prefix)
        self.topic, self.seen = f"{prefix}session-tags", []
        asyncio.run(ensure_topics(self.address, self.settings, [self.topic]))

    def follower(self, on_records=None):
        return Follower(self.address, self.settings, [self.topic], on_records or self._keep)

    def _keep(self, _, records):
        self.seen += [record.value for record in records]

    def producer(self, name=None):
        return Producer(self.address, self.settings, name and f"{self.topic}-{name}")

    async def write(self, producer, *values, partition=0):
        await producer.write({(self.topic, partition): [(None, value, None) for value in values]})

    async def put(self, *values, partition=0):
        producer = self.producer()
        await self.write(producer, *values, partition=partition)
        await producer.stop()


@pytest.fixture
def tail(kafka_broker, topic_prefix):
    return Tail(kafka_broker, topic_prefix)


def test_it_catches_up_on_an_empty_topic_and_then_keeps_up(tail):
    async def scenario():
        follower = tail.follower()
        assert (follower.caught_up, follower.staleness) == (False, math.inf)
        async with follower:
            await follower.catch_up()
            assert follower.caught_up
            await tail.put(b"late", partition=3)
            await follower.catch_up()
            assert tail.seen == [b"late"]

    asyncio.run(scenario())


def test_it_reaches_an_end_made_of_markers_and_aborted_records(tail):
    async def scenario():
        producer = tail.producer("a")
        async with producer.transaction():
            await tail.write(producer, b"kept")
        with pytest.raises(ZeroDivisionError):
            async with producer.transaction():
                await tail.write(producer, b"aborted")
                await tail.write(producer, b"aborted", partition=1)
                raise ZeroDivisionError
        await producer.stop()
        async with tail.follower() as follower:
            await follower.catch_up(patience=30)

    asyncio.run(scenario())
    assert tail.seen == [b"kept"]


def test_it_has_not_caught_up_while_a_record_waits_behind_an_open_transaction(tail):
    async def scenario():
        slow, follower = tail.producer("slow"), tail.follower()
        async with slow.transaction():
            await tail.write(slow, b"open")
            await tail.put(b"behind")
            await follower.start()
            with pytest.raises(AislewiseError, match="transaction was left open"):
                await follower.catch_up(patience=0.5)
            assert not follower.caught_up
        await follower.catch_up()
        await follower.stop()
        await slow.stop()

    asyncio.run(scenario())
    assert tail.seen == [b"open", b"behind"]


def test_it_takes_on_a_new_partition_and_repeats_nothing(tail):
    async def scenario():
        await tail.put(b"old")
        async with tail.follower() as follower, open_admin(tail.address, tail.settings) as admin:
            await follower.catch_up()
            await admin.create_partitions({tail.topic: NewPartitions(5)})
            await tail.put(b"new", partition=4)
            while b"new" not in tail.seen:
                await follower._reader._client.force_metadata_update()
                await asyncio.sleep(0.05)

    asyncio.run(scenario())
    assert tail.seen == [b"old", b"new"]


def test_an_error_in_the_callback_is_raised_to_whoever_waits(tail):
    async def scenario():
        await tail.put(b"x")
        async with tail.follower(lambda *_: 1 / 0) as follower:
            for waiting in (follower.catch_up, follower.wait):
                with pytest.raises(ZeroDivisionError):
                    await waiting()

    asyncio.run(scenario())


def test_reading_to_the_end_gives_many_fetches_in_order(tail):
    values = [b"%0100d" % number for number in range(45_000)]
    asyncio.run(tail.put(*values))
    fetches = [records for _, records in read_to_end(tail.address, tail.settings, [tail.topic])]
    assert len(fetches) > 1
    assert [record.value for records in fetches for record in records] == values


def test_a_missing_topic_is_named_and_not_created(tail):
    absent = f"{tail.topic}-absent"
    with pytest.raises(AislewiseError, match=f"shows no topic {absent}"):
        list(read_to_end(tail.address, tail.settings, [absent]))
    assert absent not in asyncio.run(existing_topics(tail.address, tail.settings))


def test_a_follower_and_a_producer_outlive_their_broker(kafka_broker, tail):
    async def scenario():
        impatient = settings_for("any.", request_timeout_seconds=2)
        producer = Producer(tail.address, impatient)
        await tail.write(producer, b"before")
        async with tail.follower() as follower:
            await follower.catch_up()
            await asyncio.to_thread(kafka_broker.stop)
            try:
                with pytest.raises(AislewiseError, match="no answer within 2 seconds"):
                    await tail.write(producer, b"lost")
                assert follower.staleness > 2
            finally:
                await asyncio.to_thread(kafka_broker.start)
            await tail.put(b"after")
            await tail.write(producer, b"again")
            await follower.catch_up()
        await producer.stop()

    asyncio.run(scenario())
    assert tail.seen == [b"before", b"after", b"again"]

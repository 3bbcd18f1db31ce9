"""A producer ends in bounded time, and names the true cause."""

import asyncio
import os
import signal
from contextlib import contextmanager

import pytest
from aiokafka.admin import NewTopic

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.producing import Producer
from tests.kafka_settings import settings_for

# Eight of these in one request are more than the sockets' buffers hold.
LARGE = (None, os.urandom(850_000), None)
SMALL = (None, b"small", None)


async def create(broker, topic, **config):
    async with open_admin(broker.address, settings_for(topic)) as admin:
        await admin.create_topics([NewTopic(topic, 8, 1, topic_configs=config)])
    return [(topic, partition) for partition in range(8)]


@contextmanager
def frozen(broker):
    os.kill(broker.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(broker.pid, signal.SIGCONT)


async def soon(work):
    """Unlike wait_for, this doesn't rest on the work giving way to a cancellation."""
    task = asyncio.create_task(work)
    await asyncio.wait([task], timeout=15)
    assert task.done()
    return task.result()


@pytest.mark.parametrize("message", [SMALL, LARGE], ids=["sent", "half sent"])
def test_it_stops_after_a_write_was_cancelled(kafka_broker, topic_prefix, message):
    async def scenario():
        places = await create(kafka_broker, topic_prefix)
        producer = Producer(kafka_broker.address, settings_for(topic_prefix))
        await producer.write({place: [SMALL] for place in places})
        with frozen(kafka_broker):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(producer.write({place: [message] for place in places}), 1)
            await soon(producer.stop())

    asyncio.run(scenario())


def test_a_half_sent_write_times_out_and_the_next_one_works(kafka_broker, topic_prefix):
    async def scenario():
        places = await create(kafka_broker, topic_prefix)
        impatient = settings_for(topic_prefix, request_timeout_seconds=4)
        producer = Producer(kafka_broker.address, impatient)
        await producer.write({place: [SMALL] for place in places})
        with frozen(kafka_broker), pytest.raises(AislewiseError, match="no answer within 4"):
            await soon(producer.write({place: [LARGE] for place in places}))
        await producer.write({places[0]: [SMALL]})
        await producer.stop()

    asyncio.run(scenario())


def test_a_cancelled_start_leaves_nothing_running(kafka_broker, topic_prefix):
    async def scenario():
        producer = Producer(kafka_broker.address, settings_for(topic_prefix))
        starting = asyncio.create_task(producer.start())
        while not any("_md_synchronizer" in repr(task) for task in asyncio.all_tasks()):
            await asyncio.sleep(0)
        starting.cancel()
        await asyncio.wait([starting])
        await producer.stop()
        await asyncio.sleep(0.1)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(scenario())


def test_a_refusal_is_not_hidden_by_the_writes_that_it_cut_off(kafka_broker, topic_prefix):
    async def scenario():
        wide = await create(kafka_broker, f"{topic_prefix}wide")
        narrow = await create(kafka_broker, f"{topic_prefix}narrow", **{"max.message.bytes": "999"})
        producer = Producer(kafka_broker.address, settings_for(topic_prefix))
        with pytest.raises(AislewiseError, match=r"narrow.*max\.message\.bytes"):
            await soon(producer.write({wide[0]: [LARGE] * 30, narrow[0]: [LARGE]}))

    asyncio.run(scenario())

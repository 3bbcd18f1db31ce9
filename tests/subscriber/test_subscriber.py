"""The subscriber on a real broker, with the test in the workers' place."""

import asyncio
import socket
import subprocess
import sys

import msgspec
import pytest
from aiokafka import AIOKafkaProducer

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.keys import ITEM, USER, make_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.settings import load_settings
from aislewise.streams.kafka.topics import Topics, ensure_topics
from aislewise.streams.subscriber import NotReady, Subscriber
from aislewise.streams.tag_view import TAG_TOPICS
from tests.cluster import wait_until


def item_tag(item_id, tag):
    value = tag and ItemTag("default", item_id, tag, "catalog", 0, 0, 0, 0, 0, False, "Listed.")
    return "item-tags", make_key("default", ITEM, item_id), value and msgspec.json.encode(value)


def user_tag(user_id, tag):
    value = tag and UserTag("default", tag, "declared", 0.9, "Declared.", user_id)
    return "user-tags", make_key("default", USER, user_id), value and msgspec.json.encode(value)


class Published:
    def __init__(self, broker, prefix):
        self.broker, self._prefix = broker.address, prefix
        self.settings = load_settings(None, {"AISLEWISE_TOPICS_PREFIX": prefix})
        self._topics = Topics(self.settings).outputs
        asyncio.run(ensure_topics(self.broker, self.settings, [*map(self._topics.get, TAG_TOPICS)]))

    def subscriber(self, **options):
        return Subscriber(self.broker, self.settings, **options)

    async def write(self, *records, end="commit"):
        options = {"bootstrap_servers": self.broker, "transactional_id": self._prefix}
        async with AIOKafkaProducer(**options) as producer:
            await producer.begin_transaction()
            for kind, key, value in records:
                await producer.send_and_wait(self._topics[kind], value, key)
            await getattr(producer, f"{end}_transaction")()


@pytest.fixture
def published(kafka_broker, topic_prefix):
    published = Published(kafka_broker, topic_prefix)
    asyncio.run(published.write(item_tag("dress", "female"), user_tag("7", "male")))
    return published


def test_it_starts_caught_up_and_follows_only_what_is_committed(published):
    with published.subscriber() as tags:
        assert tags.caught_up
        assert tags.staleness < float("inf")
        assert tags.filter(["dress", 1], user_id=7).items == ["1"]
        asyncio.run(published.write(item_tag("dress", "male"), end="abort"))
        asyncio.run(published.write(item_tag("1", "female"), item_tag("2", "male")))
        wait_until(lambda: tags.item(1) and tags.item(2), "the new tags")
        assert tags.filter(["dress", 1, 2], user_id=7).items == ["2"]
        asyncio.run(published.write(user_tag("7", None)))
        tags.catch_up()
        assert tags.user(7) is None
    assert not tags.caught_up
    with pytest.raises(NotReady, match="isn't running"):
        tags.filter(["dress"], user_id=7)


def test_it_works_from_asyncio(published):
    async def serve():
        async with published.subscriber() as tags:
            return tags.filter(["dress", "mug"], user_id="7").items

    assert asyncio.run(serve()) == ["mug"]


def test_it_refuses_tags_older_than_it_was_told_to_trust(published):
    with published.subscriber(max_staleness=0) as tags, pytest.raises(NotReady, match="old"):
        tags.filter(["dress"], user_id=7)


def test_a_record_that_it_cannot_read_stops_it_loudly(published):
    with published.subscriber() as tags:
        asyncio.run(published.write(("item-tags", make_key("default", ITEM, "x"), b"{}")))
        wait_until(lambda: not tags.caught_up, "it to stop")
        with pytest.raises(NotReady, match="missing required field"):
            tags.filter(["dress"], user_id=7)


def test_missing_topics_are_named(kafka_broker, topic_prefix):
    settings = load_settings(None, {"AISLEWISE_TOPICS_PREFIX": topic_prefix})
    with (
        pytest.raises(AislewiseError, match=f"no topic {topic_prefix}item-tags"),
        Subscriber(kafka_broker.address, settings),
    ):
        pass


def test_it_answers_nothing_before_it_has_caught_up_and_can_be_stopped_meanwhile():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tags = Subscriber(f"127.0.0.1:{silent.getsockname()[1]}")
        tags.start()
        with pytest.raises(NotReady, match="hasn't caught up"):
            tags.filter(["dress"], user_id=7)
        assert (tags.caught_up, tags.staleness) == (False, float("inf"))
        tags.stop()


def test_it_imports_no_heavy_library():
    code = "import sys, aislewise.streams.subscriber; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"faust", "rocksdict", "sklearn", "scipy", "numpy"} & set(loaded)

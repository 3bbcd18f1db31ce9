import asyncio

import pytest
from aiokafka.admin import NewTopic

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import load_settings
from aislewise.schemas.times import DAY
from aislewise.streams.kafka.connection import open_admin
from aislewise.streams.kafka.topics import Topics, _configs, ensure_topics
from tests.kafka_settings import settings_for


def create(broker, name, partitions, config=None):
    async def request():
        async with open_admin(broker.address, settings_for("")) as admin:
            await admin.create_topics([NewTopic(name, partitions, 1, topic_configs=config)])

    asyncio.run(request())


def ensure(broker, prefix, only=None, **kafka):
    return asyncio.run(ensure_topics(broker.address, settings_for(prefix, **kafka), only))


def test_every_name_can_be_set_and_the_prefix_scopes_the_rest():
    variables = {"AISLEWISE_TOPICS_PREFIX": "eu.", "AISLEWISE_TOPICS_ITEM_TAGS": "genders"}
    topics = Topics(load_settings(environ=variables))
    assert topics.outputs["item-tags"] == "genders"
    assert (topics.inputs["browse"], topics.group_id) == ("eu.browse", "eu.workers")


def test_only_inputs_may_share_a_topic():
    shared = {"AISLEWISE_TOPICS_BROWSE": "events", "AISLEWISE_TOPICS_PURCHASES": "events"}
    roles = Topics(load_settings(environ=shared)).roles
    assert (roles["events"], roles["aislewise.users"]) == (None, "users")
    with pytest.raises(AislewiseError, match="only inputs can share events"):
        Topics(load_settings(environ=shared | {"AISLEWISE_TOPICS_DEAD_LETTERS": "events"}))


def test_a_shared_topic_keeps_its_vendors_format(tmp_path):
    config = tmp_path / "shop.toml"
    config.write_text('[topics]\nbrowse = "all"\nusers = "all"\n[input.topics]\nusers = "segment"')
    assert Topics(load_settings(config)).roles["all"] == "users"
    config.write_text(config.read_text() + '\nbrowse = "ga4"')
    with pytest.raises(AislewiseError, match="two formats"):
        Topics(load_settings(config))


def test_a_name_that_kafka_would_refuse_is_refused_with_its_setting():
    with pytest.raises(AislewiseError, match="browse"):
        load_settings(environ={"AISLEWISE_TOPICS_BROWSE": "page views"})


def test_workers_that_start_together_agree_and_every_trace_is_bounded(kafka_broker, topic_prefix):
    settings = settings_for(topic_prefix, partitions=2, retention_days=3)
    create(kafka_broker, f"{topic_prefix}browse", 3)

    async def race():
        starts = (ensure_topics(kafka_broker.address, settings) for _ in range(3))
        first, *others = await asyncio.gather(*starts)
        assert others == [first, first]
        async with open_admin(kafka_broker.address, settings) as admin:
            return first, await _configs(admin, list(first))

    counts, configs = asyncio.run(race())
    assert counts[f"{topic_prefix}browse"] == 3
    assert {counts[name] for name in Topics(settings).staged} == {2}
    for name in ("shoppers-changelog", "user-tags"):
        config = configs[topic_prefix + name]
        assert config["cleanup.policy"] == "compact"
        assert int(config["max.compaction.lag.ms"]) == DAY
        assert int(config["delete.retention.ms"]) == 3 * DAY
    for name in ("users", "shoppers-repartition", "session-tags", "dead-letters"):
        config = configs[topic_prefix + name]
        assert (int(config["retention.ms"]), int(config["segment.ms"])) == (3 * DAY, DAY)

    assert ensure(kafka_broker, topic_prefix, retention_days=3) == counts
    with pytest.raises(AislewiseError, match="partitions is 8, but the stage topics have 2"):
        ensure(kafka_broker, topic_prefix, partitions=8)


def test_every_fault_of_hand_made_topics_is_named_at_once(kafka_broker, topic_prefix):
    create(kafka_broker, f"{topic_prefix}item-tags", 1)
    create(kafka_broker, f"{topic_prefix}shoppers-repartition", 1, {"max.message.bytes": "9000"})
    create(kafka_broker, f"{topic_prefix}items-repartition", 2, {"cleanup.policy": "compact"})
    with pytest.raises(AislewiseError) as refusal:
        ensure(kafka_broker, topic_prefix)
    for fault in (
        "item-tags has cleanup.policy=delete",
        "items-repartition has cleanup.policy=compact",
        "shoppers-repartition has max.message.bytes=9000",
        "shoppers-repartition has 1, ",
        "items-repartition has 2, ",
    ):
        assert fault in str(refusal.value)


def test_another_retention_is_a_warning(kafka_broker, topic_prefix, caplog):
    name = f"{topic_prefix}dead-letters"
    create(kafka_broker, name, 1, {"retention.ms": "-1"})
    assert ensure(kafka_broker, topic_prefix, [name]) == {name: 1}
    assert "retention.ms=-1" in caplog.text


def test_more_copies_than_brokers_is_refused_in_kafkas_words(kafka_broker, topic_prefix):
    with pytest.raises(AislewiseError, match="only 1 broker"):
        ensure(kafka_broker, topic_prefix, replication=3)

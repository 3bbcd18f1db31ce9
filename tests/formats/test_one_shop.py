"""One shop gives the same counts and tags, whichever format it is written in."""

import json
import re

import pytest

from aislewise.schemas.formats.files import read_files
from aislewise.streams.kafka.backfill import Backfill
from aislewise.streams.kafka.sending import Sender
from tests.cluster import Cluster
from tests.formats import small_shop
from tests.formats.reading import run, settings_from
from tests.formats.small_shop import (
    EXPECTED,
    MAPPING,
    NATIVE_FILES,
    WRITERS,
    Shop,
    jsonl,
    outcome,
    write,
)


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "files reversed"])
@pytest.mark.parametrize("writer", WRITERS)
def test_from_files_with_no_format_given(writer, step, tmp_path):
    paths = write(writer(Shop()), tmp_path)
    tags, balance, dead = run(paths[::step], settings_from(tmp_path, MAPPING))
    assert not dead
    assert outcome(tags) == EXPECTED
    assert [(own["male_users"], own["female_users"]) for own in balance] == [(30, 30)]


def test_sent_to_kafka_from_files(kafka_broker, tmp_path):
    """Each format is a client of its own, so one worker serves them all."""
    batches = []
    for writer in WRITERS:
        client = writer.__name__
        paths = write(for_client(writer(Shop()), client), tmp_path / client)
        settings = settings_from(tmp_path / client, f'[input]\nclient_id = "{client}"\n{MAPPING}')
        batches += read_files(paths, None, settings)
    with Cluster(kafka_broker.address, tmp_path, workers=1) as cluster:
        cluster.call(send(batches, cluster))
        cluster.wait_idle()
        tags = cluster.current("item-tags").values()
        assert not cluster.read("dead-letters")
    for writer in WRITERS:
        assert outcome(tag for tag in tags if tag["client_id"] == writer.__name__) == EXPECTED


def for_client(files, client):
    return {
        name: jsonl(json.loads(line) | {"client_id": client} for line in text.splitlines())
        if name in NATIVE_FILES
        else text
        for name, text in files.items()
    }


async def send(batches, cluster):
    sender = Sender(cluster.broker, cluster.settings)
    backfill = Backfill(sender)
    await sender.start()
    try:
        for batch in batches:
            await backfill.send(batch)
    finally:
        await sender.stop()


TOPICS = {
    "browse": ("segment", small_shop.segment),
    "purchases": ("ga4", small_shop.ga4_bigquery),
    "users": ("snowplow", small_shop.snowplow_tsv),
    "catalog": ("shopify", small_shop.shopify),
    "recommendations": ("backend", small_shop.own_design),
}


def test_as_the_vendors_write_it_on_topics(kafka_broker, tmp_path):
    """Each topic has another vendor's records, with ids of their own, and native events too."""
    formats = "".join(f'{role} = "{format}"\n' for role, (format, _) in TOPICS.items())
    config = f"{MAPPING}\n[input.topics]\n{formats}"
    with Cluster(kafka_broker.address, tmp_path, workers=1, config=config) as cluster:
        for digit, (role, (_, writer)) in enumerate(TOPICS.items(), 1):
            for name, text in writer(Shop()).items():
                own = re.sub(r"(?<![\d.-])(70\d\d|10[1-6][01]?)(?!\d)", rf"{digit}\1", text)
                records = [own] if name.endswith(".json") else own.split("\n")[:-1]
                cluster.send_raw(role, [record.encode() for record in records])
        cluster.wait_idle()
        found = outcome(cluster.current("item-tags").values())
        assert not cluster.read("dead-letters")
    assert found == {f"{digit}{item}": tag for item, tag in EXPECTED.items() for digit in "12345"}

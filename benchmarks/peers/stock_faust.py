"""Faust as it ships, with the settings that its documentation gives for throughput."""

import asyncio

import faust
import uvloop

from aislewise.schemas.settings.kafka import DEFAULT_PARTITIONS


def make_app(broker, prefix, folder, commit_ms, guarantee):
    asyncio.set_event_loop(uvloop.new_event_loop())
    return faust.App(
        f"{prefix}tags",
        broker=f"kafka://{broker}",
        store="rocksdb://",
        datadir=folder,
        topic_partitions=DEFAULT_PARTITIONS,
        processing_guarantee=guarantee,
        broker_commit_interval=int(commit_ms) / 1000,
        table_standby_replicas=0,
        producer_linger=0.05,
        producer_max_batch_size=200_000,
        producer_compression_type="lz4",
        web_enabled=False,
        # One worker needs no leader, and exactly_once can crash while that topic is new.
        topic_disable_leader=True,
    )


def run(app):
    faust.Worker(app, loglevel="warning", loop=asyncio.get_event_loop()).execute_from_commandline()

"""The Faust app: which agent reads what, and where its results go.

    agent           reads                     table      writes
    intake-TOPIC    one input topic                      shoppers, items, answers, dead-letters
    shoppers        shoppers-repartition      shoppers   shoppers, items, clients, user-tags,
                                                         session-tags
    items           items-repartition         items      clients, item-tags, shelf
    clients         clients-repartition       clients    balance, drift
    answers         answers-repartition       answers    filtered-recommendations, shoppers, clients

Each table has a changelog topic; that of `answers` holds only offsets. Every worker also follows
shelf, balance and models (broadcasts.py). An agent is called with a turn of its lane (lane.py).
It takes all of its records from that turn and adds its results to it, and the turn is then
committed whole (commit.py).
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

from aislewise.schemas.batch import Origin
from aislewise.schemas.formats.topics import topic_format
from aislewise.schemas.settings import Settings
from aislewise.streams.context import Context
from aislewise.streams.kafka.connection import client_options
from aislewise.streams.kafka.faust_internals.batch_app import BatchApp
from aislewise.streams.kafka.reading import to_batches
from aislewise.streams.kafka.tables import StageTable
from aislewise.streams.kafka.topics import STAGE_NAMES, Topics
from aislewise.streams.kafka.turn import Turn
from aislewise.streams.packing import unpack
from aislewise.streams.stage import Stage
from aislewise.streams.stages.intake import Intake


def build_app(broker: str, folder: Path, context: Context) -> BatchApp:
    settings, topics = context.settings, Topics(context.settings)
    options = client_options(broker, settings)
    app = BatchApp(topics.group_id, folder, options, settings.kafka.session_timeout_seconds)

    def add_agent(name: str, topic: str, function: Callable[[Turn], None]) -> None:
        app.batch_agent(name, topic, lambda turn: turn.compute(function, turn))

    for topic, role in topics.roles.items():
        # An unknown format stops the start, not the stream.
        topic_format(role, settings)
        intake = Intake(context, requests_to=topics.first_stage(topic))
        add_agent(f"intake-{topic}", topic, partial(_take_in, intake, topic, role, settings))
    for stage in STAGE_NAMES:
        changelog = app.batch_topic(topics.changelogs[stage])
        table = StageTable(app, name=stage, changelog_topic=changelog, beacon=app.tables.beacon)
        app.tables.add(table)
        topic = topics.repartitions[stage]
        add_agent(stage, topic, partial(_step, table, topic))
    return app


def _take_in(intake: Intake, topic: str, role: str | None, settings: Settings, turn: Turn) -> None:
    if topic not in turn.intakes:
        # A turn that failed may have left records in it, and those are read again.
        intake.finish()
        turn.intakes[topic] = intake
    for partition, records, values, *_ in turn.haul.input(topic):
        origin = Origin(topic=topic, partition=partition.partition, role=role)
        for batch in to_batches(origin, records, values, settings):
            turn.skipped += sum(batch.skipped.values())
            turn.haul.charge(intake.add(batch))


def _step(table: StageTable, topic: str, turn: Turn) -> None:
    """One step for each of a stage's partitions: its records if it has any, else a chore."""
    fetches = turn.haul.routed.pop(topic, ())
    messages = {fetch.partition.partition: fetch.values for fetch in fetches}
    for number in table.owned:
        place = table.name, number
        records = [record for message in messages.get(number, ()) for record in unpack(message)]
        records += turn.handed.pop(place, ())
        if records:
            turn.add(turn.stages[place].process(records), place)
        elif place in turn.chores:
            turn.add(cast(Stage, turn.stages[place]).do_chores(), place)

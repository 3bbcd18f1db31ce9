"""The Faust app: which agent reads what, and where its results go.

    agent           reads                     table      writes
    intake-TOPIC    one input topic                      shoppers, items, dead-letters
    shoppers        shoppers-repartition      shoppers   shoppers, items, clients, user-tags,
                                                         session-tags, filtered-recommendations
    items           items-repartition         items      clients, item-tags, shelf
    clients         clients-repartition       clients    balance, drift

Each table has a changelog topic. Every worker also follows shelf, balance and models
(broadcasts.py). An agent is called once a turn, with all that was fetched for it (term.py), and
adds its results to that turn, which is then committed whole (commit.py).
"""

from functools import partial
from pathlib import Path

from aislewise.schemas.batch import Origin
from aislewise.schemas.formats.topics import topic_format
from aislewise.schemas.records import unpack
from aislewise.schemas.settings import Settings
from aislewise.streams.context import Context
from aislewise.streams.kafka.connection import client_options
from aislewise.streams.kafka.faust_internals.batch_app import BatchApp
from aislewise.streams.kafka.reading import to_batches
from aislewise.streams.kafka.tables import StageTable
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.kafka.turn import Turn
from aislewise.streams.stages.intake import Intake
from aislewise.streams.topology import STAGES


def build_app(broker: str, folder: Path, context: Context) -> BatchApp:
    settings, topics = context.settings, Topics(context.settings)
    options = client_options(broker, settings)
    app = BatchApp(topics.group_id, folder, options, settings.kafka.session_timeout_seconds)
    for topic, role in topics.roles.items():
        # An unknown format stops the start, not the stream.
        topic_format(role, settings)
        take_in = partial(_take_in, Intake(context), topic, role, settings)
        app.batch_agent(f"intake-{topic}", topic, take_in)
    for stage in STAGES:
        changelog = app.batch_topic(topics.changelogs[stage])
        table = StageTable(app, name=stage, changelog_topic=changelog, beacon=app.tables.beacon)
        app.tables.add(table)
        topic = topics.repartitions[stage]
        app.batch_agent(stage, topic, partial(_step, table, topic))
    return app


def _take_in(intake: Intake, topic: str, role: str | None, settings: Settings, turn: Turn) -> None:
    fetches = turn.fetches.pop(topic)
    # Each fetch is let go as soon as it has been read.
    while fetches:
        partition, records, values, *_ = fetches.pop()
        origin = Origin(topic=topic, partition=partition.partition, role=role)
        for batch in to_batches(origin, records, values, settings):
            turn.skipped += sum(batch.skipped.values())
            turn.add(intake.process(batch))


def _step(table: StageTable, topic: str, turn: Turn) -> None:
    """One step for each of a stage's partitions: its records if it has any, else a chore."""
    messages = {fetch.partition.partition: fetch.values for fetch in turn.fetches.pop(topic, ())}
    for number, partition in table.owned.items():
        place = table.name, number
        records = [record for message in messages.get(number, ()) for record in unpack(message)]
        records += turn.handed.pop(place, ())
        with partition.guarded():
            if records:
                turn.add(turn.stages[place].process(records), place)
            elif place in turn.chores:
                turn.add(turn.stages[place].do_chores(), place)

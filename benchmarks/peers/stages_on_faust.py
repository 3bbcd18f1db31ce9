"""Aislewise's own stages, driven one message at a time by stock Faust.

Arguments: broker, prefix, state folder, commit ms, processing guarantee. A Faust table can't be
scanned in order, so state is in the stages' own store, with a changelog sent through Faust. That
spares Faust some work, so this errs in its favour.
"""

import sys
from pathlib import Path

from msgspec import json

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.settings import load_settings
from aislewise.schemas.settings.kafka import DEFAULT_PARTITIONS
from aislewise.streams.context import Context
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.packing import pack, unpack
from aislewise.streams.rocks import RocksStore
from aislewise.streams.stages.intake import Intake
from aislewise.streams.topology import BROADCASTS, STAGES
from benchmarks.peers.stock_faust import make_app, run


class Pipeline:
    def __init__(self, app, folder):
        settings = load_settings()
        self.names, self.context = Topics(settings), Context(settings, DEFAULT_PARTITIONS)
        self.topics = {
            name: app.topic(name, key_serializer="raw", value_serializer="raw")
            for name in self.names.of_workers
        }
        places = [(stage, number) for stage in STAGES for number in range(DEFAULT_PARTITIONS)]
        self.stores = {at: RocksStore(folder / f"{at[0]}-{at[1]}") for at in places}
        self.stages = {at: STAGES[at[0]](self.context, self.stores[at], at[1]) for at in places}
        for name, role in self.names.roles.items():
            app.agent(self.topics[name], name=name)(self.intake(role))
        for stage in STAGES:
            name = self.names.repartitions[stage]
            app.agent(self.topics[name], name=name)(self.stage(stage))
        app.timer(0.2)(self.chores)

    def intake(self, role):
        async def agent(stream):
            intake, origin = Intake(self.context), Origin(role=role)
            async for event in stream.events():
                offset, time = event.message.offset, round(event.message.timestamp * 1000)
                await self.publish(intake.process(Batch(origin, [event.value], [offset], [time])))

        return agent

    def stage(self, name):
        async def agent(stream):
            async for event in stream.events():
                at = name, event.message.partition
                await self.apply(at, self.stages[at].process(unpack(event.value)))

        return agent

    async def chores(self, _app):
        for at, stage in self.stages.items():
            if stage.has_chores():
                await self.apply(at, stage.do_chores())

    async def apply(self, at, effects):
        self.stores[at].write(effects.changes)
        changelog = self.topics[self.names.changelogs[at[0]]]
        for key, value in effects.changes.items():
            await changelog.send(key=key, value=value, partition=at[1])
        await self.publish(effects)

    async def publish(self, effects):
        for (stage, partition), records in effects.routed.items():
            for message in pack(records):
                topic = self.topics[self.names.repartitions[stage]]
                await topic.send(value=message, partition=partition)
        for kind, outputs in effects.outputs.items():
            for key, output in outputs:
                value = None if output is None else json.encode(output)
                if kind in BROADCASTS:
                    self.context.follow(kind, key, value)
                await self.topics[self.names.outputs[kind]].send(key=key, value=value)


if __name__ == "__main__":
    app = make_app(*sys.argv[1:])
    Pipeline(app, Path(sys.argv[3]))
    run(app)

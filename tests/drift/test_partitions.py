"""Four partitions whose records travel at their own pace, and whose stages keep restarting."""

import json
import random
from collections import defaultdict

import msgspec
import pytest

from aislewise.cli.simulation.shop import Recipe
from aislewise.schemas.settings import Settings
from aislewise.streams.buffered import MemoryStore
from aislewise.streams.context import Context
from aislewise.streams.packing import pack, unpack
from aislewise.streams.stages.drift import surveys, watch
from aislewise.streams.stages.intake import Intake
from aislewise.streams.topology import BROADCASTS, STAGES
from tests.drift.trials import trial
from tests.scenario import EmbeddedShop, batch_of

PLACES = [(name, number) for name in STAGES for number in range(4)]


class Partitions:
    def __init__(self, seed):
        self.random, self.context = random.Random(seed), Context(Settings(), 4)
        self.stores = {place: MemoryStore() for place in PLACES}
        self.stages = {place: self.build(place) for place in PLACES}
        self.waiting, self.reports = defaultdict(list), []

    def build(self, place):
        return STAGES[place[0]](self.context, self.stores[place], place[1])

    def apply(self, effects, place=None):
        if place:
            self.stores[place].write(effects.changes)
        for target, records in effects.routed.items():
            self.waiting[target] += [r for message in pack(records) for r in unpack(message)]
        for topic in BROADCASTS:
            for key, value in effects.outputs[topic]:
                self.context.follow(topic, key, value and msgspec.json.encode(value))
        self.reports += [json.loads(msgspec.json.encode(r)) for _, r in effects.outputs["drift"]]

    def work(self, chores_of):
        def is_due(place):
            has_chores = place[0] in chores_of and self.stages[place].has_chores(hurry=True)
            return self.waiting[place] or has_chores

        while due := list(filter(is_due, PLACES)):
            place = self.random.choice(due)
            stage, records = self.stages[place], self.waiting.pop(place)
            self.apply(stage.process(records) if records else stage.do_chores(), place)
            if self.random.random() < 0.03:
                self.stages[place] = self.build(place)


@pytest.mark.parametrize("seed", [1, 2])
def test_they_report_what_one_partition_does(seed, monkeypatch):
    for module in (surveys, watch):
        monkeypatch.setattr(module, "SLICE_SECONDS", -1)
    monkeypatch.setattr(watch, "_WORK_TO_SETTING_OUT", 0)
    events = trial(Recipe(seed=seed, users=1_000, items=40, visits_a_day=400), 5).events
    events = [event for event in events if event["type"] != "recommendation"]
    four = Partitions(seed)
    four.apply(Intake(four.context).process(batch_of(events)))
    four.work(chores_of=("shoppers", "items"))
    four.context.settling = True
    four.work(chores_of=STAGES)
    assert four.reports == EmbeddedShop().send(events).all("drift")
    assert any(report["alert"] for report in four.reports)

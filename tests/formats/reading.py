"""Text in, events out."""

import json
from collections import Counter
from typing import NamedTuple

import msgspec

from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import load_settings
from aislewise.streams.embedded import Runner


class Read(NamedTuple):
    events: list
    lines: list
    faults: list
    skipped: Counter
    format: str

    def of(self, type):
        return [event for event in self.events if event["type"] == type]


def settings_from(folder, config=""):
    (folder / "aislewise.toml").write_text(config)
    return load_settings(folder / "aislewise.toml", {})


def collected(batches):
    batches = list(batches)
    return Read(
        [json.loads(value) for batch in batches for value in batch.values],
        [line for batch in batches for line in batch.positions],
        [fault for batch in batches for fault in batch.faults],
        sum((Counter(batch.skipped) for batch in batches), Counter()),
        batches[0].origin.format,
    )


def read(folder, content, name="input.csv", format=None, config=""):
    """`content` is text, bytes, or a list of records to write as JSON lines."""
    if isinstance(content, list):
        content, name = "\n".join(map(json.dumps, content)), name.replace(".csv", ".jsonl")
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return collected(read_files([folder / name], format, settings_from(folder, config)))


def run(paths, settings):
    """The item tags, the balance and the dead letters."""
    dead = []

    def sink(topic, records):
        dead.extend(records if topic == "dead-letters" else ())

    with Runner(settings, sink=sink) as runner:
        for batch in read_files(paths, None, settings):
            runner.feed(batch)
        runner.settle()
        tags, balance = (list(runner.current(topic)) for topic in ("item-tags", "balance"))
    return msgspec.to_builtins(tags), msgspec.to_builtins(balance), dead

"""`aislewise run`: the pipeline over files."""

import gc
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from aislewise.cli import options
from aislewise.cli.file_report import FileReport
from aislewise.models.model import load_models
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.outputs import COMPACTED_TOPICS, DeadLetter, ItemTag
from aislewise.schemas.settings import load_settings
from aislewise.streams.embedded import Runner
from aislewise.streams.out_files import OutFiles
from aislewise.web.catalogue import standing


def command(
    files: options.Files,
    state: options.State = Path("state"),
    out: options.Out = Path("out"),
    format: options.Format = None,
    model: options.Model = None,
    csv: options.Csv = False,
    merchant_feed: options.MerchantFeed = False,
    config: options.Config = None,
) -> None:
    """Run the pipeline over files, with no broker. State and model last from run to run.

    A run that is interrupted or fails changes nothing, and can simply be run again.
    """
    began = time.monotonic()
    settings = load_settings(config)
    models = load_models(model) if model else None
    report = FileReport()
    tags: dict[str, Counter[str]] = {"item-tags": Counter(), "user-tags": Counter()}
    # The stages make no cycles, so looking for them is only a cost.
    gc.disable()

    def sink(topic: str, records: Sequence[tuple[bytes, Struct | None]]) -> None:
        if topic == "dead-letters":
            report.note_dead(letter for _, letter in records if isinstance(letter, DeadLetter))
        if topic not in COMPACTED_TOPICS:
            written.write_events(topic, records)

    with (
        Runner(settings, state, models, sink, draft=True) as runner,
        OutFiles(out, csv, merchant_feed) as written,
    ):
        runner.feed_all(report.watch(read_files(files, format, settings), files))
        runner.settle()
        written.write_values("balance", runner.current("balance"))
        for topic, counts in tags.items():
            written.write_values(topic, _counted(runner.current(topic), counts))
    heading = f"Read {report.events:,} events in {time.monotonic() - began:.1f} s, and wrote {out}."
    rows = {
        "Items": _by_tag(tags["item-tags"]),
        "Visitors": _by_tag(tags["user-tags"]),
        "Sessions": f"{written.lines['session-tags']:,}",
        "Requests": f"{written.lines['filtered-recommendations']:,} answered",
    }
    print(report.text(heading, rows))
    report.check_each_file_was_read()


def _counted(tags: Iterator[Any], counts: Counter[str]) -> Iterator[Struct]:
    for tag in tags:
        if isinstance(tag, ItemTag):
            counts[standing(tag)] += 1
        else:
            counts["undecided" if tag.source == "none" else tag.tag] += 1
        yield tag


def _by_tag(tags: Counter[str]) -> str:
    text = ", ".join(f"{tags[tag]:,} {tag}" for tag in ("female", "male", "neutral", "undecided"))
    return f"{text}, and {tags['variant']:,} variants of them" if tags["variant"] else text

"""`aislewise run`: the pipeline over files."""

import gc
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from rich.console import Console
from rich.progress import Progress

from aislewise.cli import options
from aislewise.models.model import load_models
from aislewise.schemas.batch import Batch
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.outputs import COMPACTED_TOPICS, DeadLetter
from aislewise.schemas.settings import load_settings
from aislewise.streams.embedded import Runner
from aislewise.streams.out_files import OutFiles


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
    """Run the pipeline over files, with no broker. State lasts from run to run.

    A run that is interrupted or fails changes nothing, and can simply be run again.
    """
    began = time.monotonic()
    settings = load_settings(config)
    models = load_models(model) if model else None
    summary = _Summary()
    # The stages make no cycles, and looking for them costs a third of the time.
    gc.disable()

    def sink(topic: str, records: Sequence[tuple[bytes, Struct | None]]) -> None:
        if topic == "dead-letters":
            summary.note_dead(letter for _, letter in records if isinstance(letter, DeadLetter))
        if topic not in COMPACTED_TOPICS:
            written.write_events(topic, records)

    with (
        Runner(settings, state, models, sink, draft=True) as runner,
        OutFiles(out, csv, merchant_feed) as written,
    ):
        for batch in _with_progress(read_files(files, format, settings), files):
            summary.note_read(batch)
            runner.feed(batch)
        runner.settle()
        for topic in COMPACTED_TOPICS:
            written.write_values(topic, summary.counted(topic, runner.current(topic)))
    print(summary.text(written.lines, out, time.monotonic() - began))
    summary.check_each_file_was_read()


def _with_progress(batches: Iterator[Batch], files: list[Path]) -> Iterator[Batch]:
    size = sum(file.stat().st_size for file in files if file.is_file())
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=size or None)
        for batch in batches:
            yield batch
            progress.advance(task, batch.bytes_read)
        progress.update(task, description="Writing")


class _Summary:
    def __init__(self) -> None:
        self._records: Counter[str | None] = Counter()
        self._dead: Counter[str | None] = Counter()
        self._skipped: Counter[str] = Counter()
        self._first_dead: dict[str | None, DeadLetter] = {}
        self._tags: dict[str, Counter[str]] = {"item-tags": Counter(), "user-tags": Counter()}

    def note_read(self, batch: Batch) -> None:
        self._records[batch.origin.file] += len(batch.values) + len(batch.faults)
        self._skipped.update(batch.skipped)

    def note_dead(self, letters: Iterable[DeadLetter]) -> None:
        for letter in letters:
            self._dead[letter.file] += 1
            self._first_dead.setdefault(letter.file, letter)

    def counted(self, topic: str, values: Iterator[Any]) -> Iterator[Struct]:
        tags = self._tags.get(topic)
        for value in values:
            if tags is not None:
                tags["undecided" if value.source == "none" else value.tag] += 1
            yield value

    def text(self, lines: Counter[str], out: Path, seconds: float) -> str:
        events = self._records.total() - self._dead.total()
        rows = {
            "Items": _by_tag(self._tags["item-tags"]),
            "Visitors": _by_tag(self._tags["user-tags"]),
            "Sessions": f"{lines['session-tags']:,}",
            "Requests": f"{lines['filtered-recommendations']:,} answered",
            "Skipped": ", ".join(f"{n:,} {kind}" for kind, n in self._skipped.most_common(8)),
            "Dead letters": f"{self._dead.total():,}",
        }
        if first := next(iter(self._first_dead.values()), None):
            rows["Dead letters"] += f", first at {first.file} line {first.line}: {first.reason}"
        if len(self._skipped) > 8:
            rows["Skipped"] += f", {self._skipped.total():,} in all"
        table = [f"  {name:<13} {value}" for name, value in rows.items() if value]
        return "\n".join([f"Read {events:,} events in {seconds:.1f} s, and wrote {out}.", *table])

    def check_each_file_was_read(self) -> None:
        for file, first in self._first_dead.items():
            if self._dead[file] == self._records[file]:
                raise AislewiseError(
                    f"Nothing in {file} could be read. Line {first.line}: {first.reason}"
                )


def _by_tag(tags: Counter[str]) -> str:
    return ", ".join(f"{tags[tag]:,} {tag}" for tag in ("female", "male", "neutral", "undecided"))

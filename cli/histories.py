"""Events to each client's history, for the commands that learn from it."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from typer import echo

from aislewise.cli.file_report import FileReport
from aislewise.models.training.history import History
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import Settings
from aislewise.streams.embedded import Runner
from aislewise.streams.history import histories


@contextmanager
def _collecting_once() -> Iterator[None]:
    """The stages make no cycles as they run, but are one: their state goes before fitting."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
    gc.collect()


@_collecting_once()
def read_histories(files: list[Path], format: str | None, settings: Settings) -> dict[str, History]:
    """Run the pipeline in memory. What was read is reported on standard error."""
    report = FileReport()
    runner = _runner(settings, report)
    runner.feed_all(report.watch(read_files(files, format, settings), files))
    report.check_each_file_was_read()
    return _finish(runner, report, "the files")


@_collecting_once()
def cluster_histories(broker: str, settings: Settings) -> dict[str, History]:
    from aislewise.streams.kafka.reading import read_inputs  # Slow, and files don't need them.
    from aislewise.streams.kafka.snapshot import workers_state

    report = FileReport()
    runner = _runner(settings, report)
    with workers_state(broker, runner):
        runner.feed_all(report.watch(read_inputs(broker, settings), []))
    return _finish(runner, report, "the input topics, on top of the workers' state")


def _runner(settings: Settings, report: FileReport) -> Runner:
    def note(topic: str, records: Sequence[tuple[bytes, Any]]) -> None:
        if topic == "dead-letters":
            report.note_dead(
                letter if letter.file else replace(letter, file=letter.topic, line=letter.offset)
                for _, letter in records
            )

    return Runner(settings, sink=note, drift=False, fresh_answers=False)


def _finish(runner: Runner, report: FileReport, source: str) -> dict[str, History]:
    echo(report.text(f"Read {report.events:,} events from {source}.", {}), err=True)
    found = histories(runner)
    if not (found or report.events):
        raise AislewiseError("There are no events to learn from.")
    return found

"""Events to each client's history, for the commands that learn from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from typer import echo

from aislewise.cli.file_report import FileReport
from aislewise.models.training.history import History
from aislewise.schemas.batch import Batch
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.streams.embedded import Runner
from aislewise.streams.history import histories


def read_histories(
    batches: Iterable[Batch], files: list[Path], settings: Settings
) -> dict[str, History]:
    """Run the pipeline in memory. What was read is reported on standard error."""
    report = FileReport()

    def note(topic: str, records: Sequence[tuple[bytes, Any]]) -> None:
        if topic == "dead-letters":
            report.note_dead(
                letter if letter.file else replace(letter, file=letter.topic, line=letter.offset)
                for _, letter in records
            )

    runner = Runner(settings, sink=note)
    for batch in report.watch(batches, files):
        runner.feed(batch)
    report.check_each_file_was_read()
    if not report.events:
        raise AislewiseError(f"The {'files' if files else 'input topics'} hold no events.")
    echo(report.text(f"Read {report.events:,} events.", {}), err=True)
    return histories(runner)

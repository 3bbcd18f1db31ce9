"""What a command says while it reads files, and afterwards."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from rich.console import Console
from rich.progress import Progress

from aislewise.cli.terminal import escaped
from aislewise.schemas.batch import Batch
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.outputs import DeadLetter

_KINDS_SHOWN: Final = 8


class FileReport:
    """Every record of the files is an event, a dead letter or skipped."""

    def __init__(self) -> None:
        self._records: Counter[str | None] = Counter()
        self._dead: Counter[str | None] = Counter()
        self._skipped: Counter[str] = Counter()
        self._first_dead: dict[str | None, DeadLetter] = {}

    @property
    def events(self) -> int:
        return self._records.total() - self._dead.total()

    def watch(self, batches: Iterable[Batch], files: list[Path]) -> Iterator[Batch]:
        """Count the batches as they pass, with a progress bar on a terminal."""
        size = sum(file.stat().st_size for file in files if file.is_file())
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Reading", total=size or None)
            for batch in batches:
                self._records[batch.origin.file] += len(batch.values) + len(batch.faults)
                self._skipped.update(batch.skipped)
                yield batch
                progress.advance(task, batch.bytes_read)

    def note_dead(self, letters: Iterable[DeadLetter]) -> None:
        for letter in letters:
            self._dead[letter.file] += 1
            self._first_dead.setdefault(letter.file, letter)

    def text(self, heading: str, rows: Mapping[str, str]) -> str:
        """A table of the command's own rows, and then what was left out."""
        skipped = ", ".join(f"{n:,} {kind}" for kind, n in self._skipped.most_common(_KINDS_SHOWN))
        if len(self._skipped) > _KINDS_SHOWN:
            skipped += f", {self._skipped.total():,} in all"
        dead = f"{self._dead.total():,}"
        if first := next(iter(self._first_dead.values()), None):
            dead += f", first at {first.file} line {first.line}: {first.reason}"
        table = {**rows, "Skipped": skipped, "Dead letters": dead}
        lines = (f"  {name:<13} {escaped(row)}" for name, row in table.items() if row)
        return "\n".join([heading, *lines])

    def check_each_file_was_read(self) -> None:
        for file, first in self._first_dead.items():
            if self._dead[file] == self._records[file]:
                raise AislewiseError(
                    escaped(f"Nothing in {file} could be read. Line {first.line}: {first.reason}")
                )

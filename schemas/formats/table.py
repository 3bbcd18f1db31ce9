"""A CSV or TSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Final, NamedTuple
from unicodedata import normalize

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.source import RECORD_BYTES, TOO_LONG, Source

_DELIMITERS: Final = ",\t;|"
_LINES_TO_HEADER: Final = 40
_PROSE: Final = re.compile("title|desc|reason|(product|item|display)name")
# Among cells, one to a line: what may be 262,799 without its quotes.
_SPLIT_NUMBER: Final = re.compile(r"^[1-9]\d{0,2}\n\d{3}$", re.MULTILINE)


class Row(NamedTuple):
    """One cell for each column or, if there is a `problem`, the row's text as its only cell."""

    line: int
    cells: list[str]
    problem: str | None = None


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without what people type differently.

    >>> plain(" User-ID "), plain("userId"), plain("Body (HTML)")
    ('userid', 'userid', 'bodyhtml')
    """
    return "".join(filter(str.isalnum, normalize("NFKC", name[:200]).lower()))


class Table:
    """Iterate once, for each row's cells: as many as `header` has, without outer spaces.

    That raises AislewiseError at a row that can't be read, while `rows` reports it and goes on.
    `known` holds `plain` column names, which help to tell the header from a title above it.
    """

    def __init__(self, source: Source, known: Collection[str], encoding: str) -> None:
        csv.field_size_limit(RECORD_BYTES)
        self.name = source.name
        self._text = io.TextIOWrapper(io.BufferedReader(source), encoding, "surrogateescape")
        lines = self._numbered_lines()
        start = list(islice(lines, _LINES_TO_HEADER))
        if not any(text.strip() for _, text in start):
            raise AislewiseError(f"{self.name} is empty.")
        if "\0" in start[0][1] + start[-1][1][:2]:
            raise AislewiseError(
                f"{self.name} is not UTF-8 text. If it is a workbook or UTF-16, "
                "save it as CSV UTF-8."
            )
        self.delimiter, at = _find_header([text for _, text in start], known)
        self.line = at + 1
        self.lines_above = sum(bool(plain(text)) for _, text in start[:at])
        self._lines = chain(start[at + 1 :], lines)
        self.header = [name.strip() for name in _split(start[at][1], self.delimiter)]
        self._prose = [at for at, name in enumerate(self.header) if _PROSE.search(plain(name))]

    def column(self, *names: str) -> int | None:
        """The place of the first of these columns that the table has, however it is typed."""
        header = [plain(name) for name in self.header]
        return next((header.index(name) for name in map(plain, names) if name in header), None)

    def __iter__(self) -> Iterator[list[str]]:
        for line, cells, problem in self.rows():
            self.line = line
            if problem or not is_text("".join(cells)):
                problem = problem or "The row is not UTF-8. Save the file as CSV UTF-8."
                raise AislewiseError(f"{self.name}, line {self.line}: {problem}")
            yield cells

    def rows(self) -> Iterator[Row]:
        """Every row but the empty ones and repeats of the header."""
        header = self.header.copy()
        width, last_name = len(header), header[-1]
        for row in self._records():
            line, cells, problem = row
            if problem:
                yield row
                continue
            if len(cells) == 1 and width > 1 and cells[0].strip():
                yield Row(line, cells, f"The row has no {self.delimiter!r}, as the header has.")
                continue
            if len(cells) != width:
                cells = self._fitted(cells)
            tidy = list(map(str.strip, cells))
            if len(tidy) != width:
                yield self._misfit(line, self.delimiter.join(cells))
            elif any(tidy) and not (tidy[-1] == last_name and _repeats(tidy, header)):
                yield Row(line, tidy)

    def _numbered_lines(self) -> Iterator[tuple[int, str]]:
        read, number = self._text.readline, 0
        try:
            while line := read(RECORD_BYTES):
                rest = line
                while len(rest) == RECORD_BYTES and not rest.endswith("\n"):
                    rest = read(RECORD_BYTES)
                number += 1
                yield number, line
        except UnicodeError as error:
            raise AislewiseError(f"{self.name} is not {self._text.encoding}: {error}") from None

    def _records(self) -> Iterator[Row]:
        for number, text in self._lines:
            if len(text) >= RECORD_BYTES:
                yield Row(number, [text], TOO_LONG)
            elif '"' in text:
                yield from self._quoted(number, text)
            else:
                yield Row(number, text.rstrip("\n").split(self.delimiter))

    def _quoted(self, number: int, text: str) -> Iterator[Row]:
        """A row with quotes may span lines, but a stray quote must not swallow the next rows."""
        while True:
            held = [text]
            try:
                cells = next(_reader(self._continued(held), self.delimiter, strict=True))
                if len(held) == 1 or len(cells) == len(self.header):
                    yield Row(number, cells)
                    return
            except csv.Error:
                pass
            for offset, line in enumerate(held[:-1] or held):
                yield self._alone(number + offset, line)
            if len(held) == 1:
                return
            # The quote that ended the attempt may well begin a sound cell.
            number, text = number + len(held) - 1, held[-1]

    def _continued(self, held: list[str]) -> Iterator[str]:
        size = len(held[0])
        yield held[0]
        for _, text in self._lines:
            held.append(text)
            if (size := size + len(text)) > RECORD_BYTES:
                return
            yield text

    def _alone(self, number: int, line: str) -> Row:
        text = line.rstrip("\n")
        for cells in (_split(text, self.delimiter), text.split(self.delimiter)):
            if len(cells) == len(self.header) or not text.strip():
                return Row(number, cells)
        return Row(number, [text], "A quote is not closed in this row, or in one just above it.")

    def _fitted(self, cells: list[str]) -> list[str]:
        """Fill a short row. Rejoin text that unquoted delimiters split, where that is evident."""
        width = len(self.header)
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        extra = len(cells) - width
        if extra <= 0:
            return cells + [""] * -extra
        if _SPLIT_NUMBER.search("\n".join(cells[: max(self._prose, default=0) + 1])):
            return cells
        spaced = [at for at, cell in enumerate(cells) if cell.startswith(" ")]
        for at in self._prose:
            is_last = at == width - 1 and len(self._prose) == 1 and min(spaced, default=width) > at
            if is_last or spaced == list(range(at + 1, at + extra + 1)):
                text = self.delimiter.join(cells[at : at + extra + 1])
                return [*cells[:at], text, *cells[at + extra + 1 :]]
        return cells

    def _misfit(self, line: int, text: str) -> Row:
        problem = (
            f"The row has more cells than the header's {len(self.header)}. "
            f"Put quotes around text that holds {self.delimiter!r}."
        )
        return Row(line, [text], problem)


def read_table(path: Path, known: Collection[str] = (), encoding: str = "utf-8-sig") -> Table:
    """Open a table, gzipped or not, with any usual delimiter. `known` names likely columns."""
    return Table(Source(path), {plain(name) for name in known}, encoding)


def is_text(text: str) -> bool:
    """False if some of the bytes that it was read from were not of the file's encoding."""
    return text.isascii() or not re.search("[\udc80-\udcff]", text)


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Files that were joined end to end each bring their header, and maybe a byte-order mark."""
    return len(header) > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == header


def _reader(lines: Iterator[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(line: str, delimiter: str) -> list[str]:
    return next(_reader(iter([line]), delimiter, strict=False), [])


def _find_header(lines: list[str], known: Collection[str]) -> tuple[str, int]:
    """The delimiter and line that give the most known names, else the first full line."""
    choices = []
    for delimiter in _DELIMITERS:
        rows = [_split(line[:20_000], delimiter) for line in lines]
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count > 1)
        width, agreeing = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        for at, row in enumerate(rows):
            names = len({name for name in map(plain, row) if name in known})
            is_full = len(row) >= width and filled[at] >= max(filled[at : at + 2])
            if filled[at]:
                rank = (names if names > 1 else 0, filled[at] > 1, is_full, agreeing, -at)
                choices.append((rank, delimiter, at))
    return max(choices, key=lambda choice: choice[0])[1:]

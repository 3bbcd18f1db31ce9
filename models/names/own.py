"""A shop's own first names: the SSA's yobYYYY.txt files, or a table with a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from statistics import median_low
from typing import Final

from aislewise.models.names.given import table_key
from aislewise.models.names.odds import Odds, odds_of
from aislewise.schemas.answers import declared_gender
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.table import Table, read_table
from aislewise.schemas.tags import FEMALE, MALE

NAME_COLUMNS: Final = ("first_name", "name", "given_name", "forename")
GENDER_COLUMNS: Final = ("gender", "sex")
YEAR_COLUMNS: Final = ("birth_year", "year", "yob")
_COUNT_COLUMNS: Final = ("count", "number", "n", "births", "frequency", "total")
_SHARE_COLUMN: Final = "p_male"
_SSA_FILE: Final = re.compile(r"yob(\d{4})\.txt", re.I)
# A whole number, bare or in groups of three. "1.234" can't be a fraction, as people come whole.
_COUNT: Final = re.compile(r"(\d{1,12}|\d{1,3}(?:[,.' \u00a0\u202f]\d{3}){1,3})(?:[.,]00?)?")
# A row with no count states a fact, so it weighs as much as many bearers.
_STATED: Final = 1_000_000
_PERIOD: Final = 10

# A name, a year of birth, and its male and female bearers.
_Row = tuple[str, int | None, float, float]


def read_tables(tables: tuple[str, ...]) -> dict[str, Odds]:
    """SSA files add up. A shop's own tables come before them, the first listed first."""
    paths = list(dict.fromkeys(path for table in tables for path in _files(Path(table))))
    years = {path: int(named[1]) for path in paths if (named := _SSA_FILE.fullmatch(path.name))}
    odds = _odds(row for path, year in years.items() for row in _named(_ssa_rows(path, year), path))
    for path in reversed(paths):
        if path not in years:
            odds |= _odds(_named(_table_rows(path), path))
    return odds


def whole_number(text: str, what: str) -> int:
    """
    >>> whole_number("56,214", "count"), whole_number("1980.0", "year")
    (56214, 1980)
    """
    if not (found := _COUNT.fullmatch(text)):
        raise ValueError(f"the {what} {text!r} is not a whole number")
    return int(re.sub(r"\D", "", found[1]))


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise AislewiseError(f"Can't find the name table {path}.")
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if _SSA_FILE.fullmatch(file.name))
    if not found:
        raise AislewiseError(f"The folder {path} has no yobYYYY.txt files.")
    return found


def _named(rows: Iterator[_Row], path: Path) -> Iterator[_Row]:
    """The rows that have a name. A table without any is a failed export, not a wish for none."""
    named = (row for row in rows if row[0])
    if (first := next(named, None)) is None:
        raise AislewiseError(f"The name table {path} has no names with a gender.")
    return chain([first], named)


def _odds(rows: Iterator[_Row]) -> dict[str, Odds]:
    key = cache(table_key)
    bearers: dict[str, dict[int | None, list[float]]] = {}
    years: set[int | None] = set()
    for name, year, male, female in rows:
        years.add(year)
        counts = bearers.setdefault(key(name), {}).setdefault(year and year // _PERIOD, [0, 0])
        counts[0] += male
        counts[1] += female
    middles = _middles(year for year in years if year is not None)
    return {
        name: odds_of({middles.get(period): counts for period, counts in periods.items()})
        for name, periods in bearers.items()
    }


def _middles(years: Iterable[int]) -> dict[int | None, int]:
    """A decade stands at the middle of those of its years that the tables have."""
    decades = groupby(sorted(years), key=lambda year: year // _PERIOD)
    return {decade: median_low(own) for decade, own in decades}


def _ssa_rows(path: Path, year: int) -> Iterator[_Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, skipinitialspace=True)
        try:
            for cells in filter(lambda cells: "".join(cells).strip(), reader):
                name, sex, count = cells
                share, bearers = {"M": 1, "F": 0}[sex.strip().upper()], int(count)
                if bearers < 0:
                    raise ValueError
                yield name, year, share * bearers, (1 - share) * bearers
        except (ValueError, KeyError, csv.Error):
            raise AislewiseError(
                f"{path}, line {reader.line_num or 1}: expected UTF-8 text such as Mary,F,7065, "
                "as the SSA publishes it."
            ) from None


def _table_rows(path: Path) -> Iterator[_Row]:
    known = (*NAME_COLUMNS, *GENDER_COLUMNS, *YEAR_COLUMNS, *_COUNT_COLUMNS, _SHARE_COLUMN)
    table = read_table(path, (*known, MALE, FEMALE))
    name, year = table.column(*NAME_COLUMNS), table.column(*YEAR_COLUMNS)
    bearers = _Bearers(table)
    if name is None or not bearers.found:
        raise AislewiseError(
            f"The name table {path} needs a header with name and one of: gender; male and female; "
            f"p_male. It has: {', '.join(table.header)}."
        )
    for cells in table:
        try:
            born = whole_number(cells[year], "year") if year is not None and cells[year] else None
            male, female = bearers.of(cells)
        except ValueError as error:
            raise AislewiseError(f"{path}, line {table.line}: {error}.") from None
        if male or female:
            yield cells[name], born, male, female


class _Bearers:
    """The three ways in which a table can give a name's male and female bearers."""

    def __init__(self, table: Table) -> None:
        self._male, self._female = table.column(MALE), table.column(FEMALE)
        self._gender, self._share = table.column(*GENDER_COLUMNS), table.column(_SHARE_COLUMN)
        self._count = table.column(*_COUNT_COLUMNS)
        has_counts = self._male is not None and self._female is not None
        self.found = has_counts or self._gender is not None or self._share is not None

    def of(self, cells: list[str]) -> tuple[float, float]:
        if self._male is not None and self._female is not None:
            male, female = cells[self._male] or "0", cells[self._female] or "0"
            return whole_number(male, "count"), whole_number(female, "count")
        share = self._male_share(cells)
        if share is None:
            return 0, 0
        count = _STATED if self._count is None else whole_number(cells[self._count], "count")
        return share * count, (1 - share) * count

    def _male_share(self, cells: list[str]) -> float | None:
        if self._share is None:
            tag = None if self._gender is None else declared_gender(cells[self._gender])
            return None if tag is None else {MALE: 1.0, FEMALE: 0.0}.get(tag, 0.5)
        text = cells[self._share]
        with suppress(ValueError):
            share = float(text.rstrip("%").replace(",", ".")) / (100 if "%" in text else 1)
            if 0 <= share <= 1:
                return share
        raise ValueError(f"p_male is {text!r}, and must be from 0 to 1")

"""A whole table to events: its kind, its dates and its mapping are settled before the first row."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Final

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats.columns import KNOWN_COLUMNS, find_columns, find_kind, gender_owner
from aislewise.schemas.formats.dates import needs_order, proven_order, read_time
from aislewise.schemas.formats.footers import Footers
from aislewise.schemas.formats.id_column import IdColumn
from aislewise.schemas.formats.mapping import kind_of
from aislewise.schemas.formats.readers import TABLES
from aislewise.schemas.formats.rows import ID_FIELDS, RowReader, mapped_columns
from aislewise.schemas.formats.source import RECORD_BYTES, Source
from aislewise.schemas.formats.table import Row, Table, plain
from aislewise.schemas.formats.translation import Translation
from aislewise.schemas.settings.input import DateOrder, FieldMapping, InputSettings

_SAMPLE_ROWS: Final = 2_000


class Sheet:
    """Raises Unreadable if the table as a whole can't be understood."""

    def __init__(self, source: Source, format: str | None, settings: InputSettings) -> None:
        self._source, self._settings = source, settings
        paths = (path for own in settings.mappings.values() for path in own.fields.values())
        self._known = KNOWN_COLUMNS | set(map(plain, filter(None, paths)))
        self._table = Table(source, self._known, settings.encoding)
        self._header, self._rows = self._table.header, self._table.rows()
        self._start = _first_rows(self._rows)
        sound = [row.cells for row in self._start if not row.problem]
        sample = [dict(zip(self._header, cells, strict=True)) for cells in sound]

        name = format if format in settings.mappings else self._fitting_mapping()
        mapping = settings.mappings[name] if name else FieldMapping()
        mapped = mapped_columns(self._header, mapping)
        kind = (
            kind_of(mapping)
            or TABLES.get(format or "")
            or find_kind(self._header, mapped, sample, source.path.name)
        )
        columns = find_columns(self._header, kind, mapped)
        self._refuse_twins(columns)
        places = {field: self._header.index(column) for field, column in columns.items()}
        ids = {places[field] for field in ID_FIELDS if field in places}
        self._footers = Footers(sound, ids, {places[f] for f in places if f != "quantity"})
        data = [cells for cells in sound if not self._footers.find(cells)]
        self._ids = {
            at: IdColumn([cells[at] for cells in data if cells[at]], settings.formatted_ids)
            for at in ids
        }
        is_activity = kind in ("purchases", "views", "events") and "gender" not in mapped
        if is_activity and (owner := gender_owner(self._header, mapped, sample)):
            self._header[places["gender"]] = owner
        times = [places[field] for field in ("ts", "expires") if field in places]
        order = settings.date_order or self._date_order(times)
        self._read = RowReader(self._header, kind, mapping, order).read
        self.format = name or kind

    def batches(self, now: int) -> Iterator[Batch]:
        origin = Origin(file=str(self._source.path), format=self.format)
        translation = Translation(origin, self._settings.client_id)
        if self._table.lines_above:
            translation.skip("line above the header", self._table.lines_above)
        for line, cells, problem in chain(self._start, self._rows):
            found = Unreadable(problem) if problem else self._footers.find(cells)
            row = found or self._named(cells)
            if isinstance(row, dict):
                translation.add(self._read, row, line, now)
            elif isinstance(row, str):
                translation.skip(row)
            else:
                # Kept as text, since `resend` would read an object without its table's evidence.
                text = self._table.delimiter.join(cells)
                translation.fault(line, str(row), text.encode(errors="surrogateescape"))
            if translation.is_full():
                yield translation.batch(self._source.progress())
        yield translation.batch(self._source.progress())

    def _named(self, cells: list[str]) -> dict[str, str] | Unreadable:
        named = dict(zip(self._header, cells, strict=False))
        try:
            for at, column in self._ids.items():
                named[self._header[at]] = column.read(cells[at])
        except Unreadable as doubt:
            return doubt.with_traceback(None)
        return named

    def _fitting_mapping(self) -> str | None:
        """The mapping all of whose columns the table has, or all of whose fields if it has none."""
        names = set(map(plain, self._header)) | {""}
        usual = find_columns(self._header, None, {}).keys()
        fitting = [
            name
            for name, mapping in self._settings.mappings.items()
            if names.issuperset(map(plain, mapping.fields.values()))
            and (mapping.fields or (mapping.values and usual >= mapping.values.keys()))
        ]
        if len(fitting) > 1:
            raise Unreadable(f"The mappings {' and '.join(fitting)} both fit. Pass --format.")
        return fitting[0] if fitting else None

    def _refuse_twins(self, columns: dict[str, str]) -> None:
        names = [plain(name) for name in self._header]
        for column in columns.values():
            places = [at for at, name in enumerate(names) if name == plain(column)]
            rows = (row.cells for row in self._start if not row.problem)
            if len(places) > 1 and any(len({cells[at] for at in places}) > 1 for cells in rows):
                raise Unreadable(f"Two columns are called {column!r}. Rename or remove one.")

    def _date_order(self, places: list[int]) -> DateOrder | None:
        """Look as far into the file as it takes to find a date such as 31/01/2024."""
        dates = [
            (row.line, row.cells[at])
            for row in self._start
            for at in places
            if not row.problem and needs_order(row.cells[at])
        ]
        order = proven_order(date for _, date in dates)
        if dates and not order and self._source.can_reopen:
            with Source(self._source.path) as again:
                rows = Table(again, self._known, self._settings.encoding).rows()
                order = proven_order(
                    row.cells[at] for row in rows if not row.problem for at in places
                )
        for line, date in () if order else dates:
            try:
                read_time(date)
            except Unreadable as error:
                raise Unreadable(f"Line {line}: {error}") from None
        return order


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    start, size = [], 0
    for row in islice(rows, _SAMPLE_ROWS):
        start.append(row)
        if (size := size + sum(map(len, row.cells)) + 8 * len(row.cells)) > RECORD_BYTES:
            break
    return start

"""JSON objects of a shop's own design, flattened into rows by the paths of its mapping."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import Any, Final

import msgspec

from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.formats.cells import value_name
from aislewise.schemas.formats.columns import KINDS, find_columns, find_kind
from aislewise.schemas.formats.commerce import Finding, added_up, each
from aislewise.schemas.formats.rows import RowReader, mapped_columns
from aislewise.schemas.settings.input import DateOrder, FieldMapping

_LIST_FIELDS: Final = ("items", "variant_ids", "tags")
_NATIVE_FIELDS: Final = {
    event.__struct_config__.tag: {"type", *event.__struct_fields__}
    for events in INPUT_TOPICS.values()
    for event in events
}
_decode_object: Final = msgspec.json.Decoder(dict[str, Any]).decode


def kind_of(mapping: FieldMapping) -> str | None:
    """The kind of table that the mapping's own `type` makes."""
    if "type" in mapping.fields or "type" in mapping.values:
        return "events"
    if mapping.type is None:
        return None
    return next((kind for kind, type in KINDS.items() if type == mapping.type), "events")


class ObjectReader:
    """Reads a JSON object as one row or, if a path goes through a list, a row for each entry."""

    def __init__(self, kind: str | None, mapping: FieldMapping, order: DateOrder | None) -> None:
        self._kind, self._mapping, self._order = kind or kind_of(mapping), mapping, order
        self._paths = {path for path in mapping.fields.values() if path}
        # By each list that fans out: the paths through it, and what is left of them in an entry.
        self._lists: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for field, path in mapping.fields.items():
            start, through_list, rest = path.partition("[]")
            if through_list and field not in _LIST_FIELDS and (rest or field != "category"):
                self._lists[start][path] = rest.removeprefix(".")
        self._plain_paths = {path: path for path in self._paths.difference(*self._lists.values())}
        self._blank_row = dict.fromkeys(self._paths, "")
        self._row_reader = lru_cache(maxsize=256)(self._new_row_reader)

    def __call__(self, record: bytes) -> list[Finding] | None:
        document = _decode_object(record)
        if self._is_native(document, record):
            return None
        rows = self._rows(document)
        return self._read_row(rows[0]) if len(rows) == 1 else added_up(each(self._read_row, rows))

    def fits(self, documents: list[dict[str, Any]]) -> bool:
        """Whether each path of the mapping leads to a value in one of these objects."""
        paths = self._paths or set(self._mapping.values)
        return bool(paths) and all(
            any(_follow(document, path) not in (None, []) for document in documents)
            for path in paths
        )

    def _read_row(self, row: dict[str, Any]) -> list[Finding]:
        return self._row_reader(tuple(row)).read(row)

    def _new_row_reader(self, header: tuple[str, ...]) -> RowReader:
        """One record is no sample, so a key with a type's name is always taken for the type."""
        mapped = mapped_columns(header, self._mapping)
        kind = self._kind or ("events" if "type" in find_columns(header, None, mapped) else None)
        return RowReader(
            header, kind or find_kind(header, mapped, [], ""), self._mapping, self._order
        )

    def _is_native(self, document: dict[str, Any], record: bytes) -> bool:
        """A sound native event, with no other field and no value that the mapping renames."""
        if not _NATIVE_FIELDS.get(str(document.get("type")), set()).issuperset(document):
            return False
        try:
            decode_event(record)
        except Unreadable:
            return False
        return not any(
            value_name(document.get(field)) in map(value_name, names)
            for field, names in self._mapping.values.items()
        )

    def _rows(self, document: dict[str, Any]) -> list[dict[str, Any]]:
        row = {key: value for key, value in document.items() if type(value) is not dict}
        row |= self._blank_row
        _fill(row, document, self._plain_paths)
        filled = {start: found for start in self._lists if (found := _follow(document, start))}
        if len(filled) > 1:
            raise Unreadable(f"The mapping fans out two lists: {' and '.join(filled)}.")
        return [
            _fill(row.copy(), entry, self._lists[start])
            for start, entries in filled.items()
            for entry in (entries if isinstance(entries, list) else [entries])
        ] or [row]


def _fill(row: dict[str, Any], source: Any, paths: dict[str, str]) -> dict[str, Any]:
    for column, path in paths.items():
        if (value := _follow(source, path) if path else source) is not None:
            row[column] = value
    return row


def _follow(value: Any, path: str) -> Any:
    """
    >>> order = {"a": {"lines": [{"sku": 1}, {"sku": 2}]}}
    >>> _follow(order, "a.lines[].sku"), _follow(order, "a.lines.0.sku"), _follow(order, "a.b.c")
    ([1, 2], 1, None)
    """
    if type(value) is dict and path in value:
        return value[path]
    steps, rest = _steps(path)
    for step in steps:
        if type(value) is dict:
            value = value.get(step)
        elif type(value) is list and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return [_follow(entry, rest) for entry in value] if rest and type(value) is list else value


@cache
def _steps(path: str) -> tuple[list[str], str]:
    start, _, rest = path.partition("[]")
    return start.split("."), rest.removeprefix(".")

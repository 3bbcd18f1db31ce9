"""JSON objects of a shop's own design, flattened into rows by the paths of its mapping."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

import msgspec

from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.formats.columns import KINDS, find_kind
from aislewise.schemas.formats.commerce import Finding
from aislewise.schemas.formats.rows import RowReader, mapped_columns
from aislewise.schemas.settings.input import DateOrder, FieldMapping

_LIST_FIELDS: Final = ("items", "variant_ids")
_NATIVE_FIELDS: Final = {
    event.__struct_config__.tag: {"type", *event.__struct_fields__}
    for events in INPUT_TOPICS.values()
    for event in events
}
_decode_object: Final = msgspec.json.Decoder(dict[str, Any]).decode


def kind_of(mapping: FieldMapping) -> str | None:
    """The kind of table that the mapping's own `type` makes."""
    if "type" in mapping.fields:
        return "events"
    if mapping.type is None:
        return None
    return next((kind for kind, type in KINDS.items() if type == mapping.type), "events")


class ObjectReader:
    """Reads a JSON object as one row or, if a path goes through a list, a row for each entry."""

    def __init__(self, kind: str | None, mapping: FieldMapping, order: DateOrder | None) -> None:
        self._kind, self._mapping, self._order = kind or kind_of(mapping), mapping, order
        self._paths = {path for path in mapping.fields.values() if path}
        self._lists = {
            path.partition("[]")[0]
            for field, path in mapping.fields.items()
            if "[]" in path and field not in _LIST_FIELDS and not path.endswith("[]")
        }
        self._row_reader = lru_cache(maxsize=256)(self._new_row_reader)

    def __call__(self, record: bytes) -> list[Finding] | None:
        document = _decode_object(record)
        if self._is_native(document):
            return None
        found: list[Finding] = []
        for row in self._rows(document):
            header = tuple(row)
            kind = self._kind or find_kind(header, mapped_columns(header, self._mapping), [row], "")
            found += self._row_reader(header, kind).read(row)
        return found

    def fits(self, documents: list[dict[str, Any]]) -> bool:
        """Whether each path of the mapping leads to a value in one of these objects."""
        return bool(self._paths) and all(
            any(_follow(document, path) not in (None, []) for document in documents)
            for path in self._paths
        )

    def _new_row_reader(self, header: tuple[str, ...], kind: str) -> RowReader:
        return RowReader(header, kind, self._mapping, self._order)

    def _is_native(self, document: dict[str, Any]) -> bool:
        fields = _NATIVE_FIELDS.get(str(document.get("type")), set())
        return fields.issuperset(document) and not any(
            str(document.get(field)).casefold() in map(str.casefold, names)
            for field, names in self._mapping.values.items()
        )

    def _rows(self, document: dict[str, Any]) -> Iterator[dict[str, Any]]:
        row = {key: value for key, value in document.items() if not isinstance(value, dict)}
        for path in self._paths:
            row[path] = _cell(document, path)
        fanned = [start for start in self._lists if _follow(document, start)]
        if len(fanned) > 1:
            raise Unreadable(f"The mapping fans out two lists: {' and '.join(sorted(fanned))}.")
        row |= {path: "" for path in self._paths if path.partition("[].")[0] in self._lists}
        if not fanned:
            yield row
            return
        inner = {
            path: path.partition("[].")[2]
            for path in self._paths
            if path.startswith(f"{fanned[0]}[].")
        }
        entries = _follow(document, fanned[0])
        for entry in entries if isinstance(entries, list) else [entries]:
            yield row | {path: _cell(entry, rest) for path, rest in inner.items()}


def _cell(document: Any, path: str) -> Any:
    value = _follow(document, path)
    return "" if value is None else value


def _follow(value: Any, path: str) -> Any:
    """
    >>> order = {"a": {"lines": [{"sku": 1}, {"sku": 2}]}}
    >>> _follow(order, "a.lines[].sku"), _follow(order, "a.lines.0.sku"), _follow(order, "a.b.c")
    ([1, 2], 1, None)
    """
    if isinstance(value, dict) and path in value:
        return value[path]
    start, through_list, rest = path.partition("[]")
    for step in start.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    if through_list and rest and isinstance(value, list):
        return [_follow(entry, rest.removeprefix(".")) for entry in value]
    return value

"""JSON objects of a shop's own design, flattened into rows by the paths of its mapping."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

import msgspec

from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.formats.columns import KINDS, find_kind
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
        # By each list that fans out: the paths through it, and what is left of them in an entry.
        self._lists: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for field, path in mapping.fields.items():
            start, through_list, rest = path.partition("[]")
            if through_list and field not in _LIST_FIELDS and (rest or field != "category"):
                self._lists[start][path] = rest.removeprefix(".")
        self._plain_paths = self._paths.difference(*self._lists.values())
        self._row_reader = lru_cache(maxsize=256)(self._new_row_reader)

    def __call__(self, record: bytes) -> list[Finding] | None:
        document = _decode_object(record)
        if self._is_native(document, record):
            return None
        return added_up(each(self._read_row, self._rows(document)))

    def fits(self, documents: list[dict[str, Any]]) -> bool:
        """Whether each path of the mapping leads to a value in one of these objects."""
        return bool(self._paths) and all(
            any(_follow(document, path) not in (None, []) for document in documents)
            for path in self._paths
        )

    def _read_row(self, row: dict[str, Any]) -> list[Finding]:
        header = tuple(row)
        kind = self._kind or find_kind(header, mapped_columns(header, self._mapping), [row], "")
        return self._row_reader(header, kind).read(row)

    def _new_row_reader(self, header: tuple[str, ...], kind: str) -> RowReader:
        return RowReader(header, kind, self._mapping, self._order)

    def _is_native(self, document: dict[str, Any], record: bytes) -> bool:
        """A sound native event, with no other field and no value that the mapping renames."""
        if not _NATIVE_FIELDS.get(str(document.get("type")), set()).issuperset(document):
            return False
        try:
            decode_event(record)
        except Unreadable:
            return False
        return not any(
            str(document.get(field)).casefold() in map(str.casefold, names)
            for field, names in self._mapping.values.items()
        )

    def _rows(self, document: dict[str, Any]) -> Iterator[dict[str, Any]]:
        row = {key: value for key, value in document.items() if not isinstance(value, dict)}
        row |= dict.fromkeys(self._paths, "")
        for path in self._plain_paths:
            row[path] = _cell(document, path)
        filled = {start: found for start in self._lists if (found := _follow(document, start))}
        if len(filled) > 1:
            raise Unreadable(f"The mapping fans out two lists: {' and '.join(filled)}.")
        if not filled:
            yield row
        for start, entries in filled.items():
            for entry in entries if isinstance(entries, list) else [entries]:
                yield row | {path: _cell(entry, rest) for path, rest in self._lists[start].items()}


def _cell(document: Any, path: str) -> Any:
    value = _follow(document, path) if path else document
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

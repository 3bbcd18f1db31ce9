"""Rows of named cells to events, given their kind and the shop's mapping."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Final

from aislewise.schemas.answers import catalog_audience
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.formats import cells
from aislewise.schemas.formats.columns import CATEGORY_COLUMNS, EVENT_NAMES, KINDS, find_columns
from aislewise.schemas.formats.commerce import Finding
from aislewise.schemas.formats.dates import read_expiry, read_time
from aislewise.schemas.formats.fields import Fields, events_of, levels_of
from aislewise.schemas.formats.table import plain
from aislewise.schemas.settings.input import DateOrder, FieldMapping
from aislewise.schemas.tags import NEUTRAL, Tag

ID_FIELDS: Final = (
    *("user_id", "anonymous_id", "session_id", "order_id", "request_id"),
    *("item_id", "product_id", "sku", "context_item_id"),
)
READERS: Final[dict[str, Callable[[Any], Any]]] = {
    **dict.fromkeys(ID_FIELDS, cells.read_id),
    **dict.fromkeys(("items", "variant_ids"), cells.read_ids),
    **dict.fromkeys(("quantity", "limit"), cells.read_number),
    **dict.fromkeys(("gift", "consent"), cells.read_answer),
    "birth_year": cells.read_year,
    "description": cells.read_prose,
}
_EMPTY: Final = frozenset(("", "\\N"))
_AS_TYPED: Final = frozenset((*ID_FIELDS, "client_id", "first_name", "name", "title", "author"))
_ITEM_COLUMNS: Final = ("item_id", "product_id", "sku")
_VARIANT: Final = ("item_id", "sku")
_PRODUCTS_REMEMBERED: Final = 200_000
_VISITOR_COLUMNS: Final = ("user_id", "anonymous_id", "session_id")
# Each kind needs one column of each of its groups.
_NEEDS: Final[dict[str, tuple[tuple[str, ...], ...]]] = {
    "users": (("user_id",),),
    "items": (_ITEM_COLUMNS,),
    "purchases": (_ITEM_COLUMNS, ("user_id", "anonymous_id")),
    "refunds": (("user_id",), ("order_id", *_ITEM_COLUMNS)),
    "views": (_ITEM_COLUMNS, _VISITOR_COLUMNS),
    "overrides": (_ITEM_COLUMNS, ("tag",)),
    "events": (("type",),),
}
# The fields of each kind. A column that looks like another is left unread, so it can't be at fault.
_PROFILE: Final = (
    "user_id anonymous_id gender user_gender first_name name birth_year shops_for consent"
)
_LISTING: Final = "item_id product_id sku title description tags gender item_gender age_group"
_FIELDS: Final = {
    "users": _PROFILE,
    "items": f"{_LISTING} variant_ids",
    "purchases": f"{_PROFILE} {_LISTING} order_id quantity gift status",
    "refunds": "user_id item_id product_id sku order_id quantity",
    "views": f"{_PROFILE} {_LISTING} session_id",
    "overrides": "item_id product_id sku tag author reason expires",
}


class RowReader:
    """Reads rows that have this `header`. Raises Unreadable if it lacks a column that is needed."""

    def __init__(
        self, header: Sequence[str], kind: str, mapping: FieldMapping, order: DateOrder | None
    ) -> None:
        mapped = mapped_columns(header, mapping)
        self._type: str | None = mapping.type or KINDS[kind]
        is_typed = bool(self._type) and "type" not in mapping.values
        self._columns = _columns_in_use(header, kind, mapped, is_typed)
        free = {plain(name): name for name in header if name not in self._columns.values()}
        self._clock = free.get("time") if "date" in plain(self._columns.get("ts", "")) else None
        self._categories = [] if "category" in mapped else _category_columns(free)
        readers = READERS | {
            "ts": partial(read_time, order=order),
            "expires": partial(read_expiry, order=order),
        }
        renames = {
            str(field): {cells.value_name(old): new for old, new in names.items()}
            for field, names in mapping.values.items()
        }
        self._type_column, self._type_names = self._columns.get("type"), renames.get("type", {})
        self._genders: dict[tuple[Any, Any], Tag] = {}
        self._plan = [
            (field, column, _blanks(field), renames.get(field), readers.get(field))
            for field, column in self._columns.items()
            if field != "type"
        ]

    def read(self, row: Mapping[str, Any]) -> list[Finding]:
        type = self._type
        if self._type_column and (name := row[self._type_column]) not in ("", None):
            name = str(self._type_names.get(cells.value_name(name), name))
            if not (type := EVENT_NAMES.get(plain(name))):
                return [name or "mapped to nothing"]
        if type is None:
            raise Unreadable("The row has no event type.")
        if self._clock and row[self._clock] and ":" not in str(date := row[self._columns["ts"]]):
            row = {**row, self._columns["ts"]: f"{date} {row[self._clock]}"}
        fields = self._fields(row)
        if type == "item" and "product_id" in fields:
            self._reconcile_genders(fields)
        return events_of(type, fields)

    def _reconcile_genders(self, fields: Fields) -> None:
        """A product with variants for men and for women is for both, not for the last row's."""
        field = "item_gender" if "item_gender" in fields else "gender"
        if isinstance(gender := fields.get(field), str) and not fields.keys().isdisjoint(_VARIANT):
            if len(self._genders) > _PRODUCTS_REMEMBERED:
                self._genders.clear()
            product = fields.get("client_id"), fields["product_id"]
            audience = catalog_audience(gender)
            if audience and self._genders.setdefault(product, audience) != audience:
                self._genders[product], fields[field] = NEUTRAL, "unisex"

    def _fields(self, row: Mapping[str, Any]) -> Fields:
        fields = {}
        for field, column, empty, renames, read in self._plan:
            value = row[column]
            if renames:
                value = renames.get(cells.value_name(value), value)
            if not (isinstance(value, str) and value in empty):
                fields[field] = read(value) if read else value
        for columns, is_dotted in self._categories:
            if given := [row[column] for column in columns if row[column]]:
                if len(given) > 1:
                    fields["category"] = [level for cell in given for level in levels_of(cell)]
                else:
                    fields["category"] = str(given[0]).split(".") if is_dotted else given[0]
                break
        return fields


def mapped_columns(header: Sequence[str], mapping: FieldMapping) -> dict[str, str]:
    """The mapping's fields, with their columns as the header spells them."""
    spelled = {plain(column): column for column in header} | {column: column for column in header}
    mapped = {}
    for field, path in mapping.fields.items():
        column = spelled.get(path) or spelled.get(plain(path)) if path else ""
        if column is None:
            raise Unreadable(f"The mapping takes {field} from {path!r}, which is not a column.")
        mapped[str(field)] = column
    return mapped


def _columns_in_use(
    header: Sequence[str], kind: str, mapped: dict[str, str], is_typed: bool
) -> dict[str, str]:
    columns = find_columns(header, kind, mapped)
    for group in _NEEDS[kind] if kind != "events" or not is_typed else ():
        if columns.keys().isdisjoint(group):
            raise Unreadable(
                f"No column gives the {group[0]} of {kind}. Call one so, or map it "
                "(see docs/formats.md)."
            )
    if is_typed and "type" not in mapped:
        columns.pop("type", None)
    wanted = {"client_id", "ts", *mapped, *(_FIELDS[kind].split() if kind in _FIELDS else columns)}
    return {field: column for field, column in columns.items() if field in wanted}


def _blanks(field: str) -> frozenset[str]:
    return _EMPTY if field in _AS_TYPED else _EMPTY | cells.MISSING


def _category_columns(free: Mapping[str, str]) -> list[tuple[list[str], bool]]:
    """Each choice of columns, and whether dots part its levels, as in REES46's category_code."""
    return [
        ([free[name] for name in names if name in free], names == ("categorycode",))
        for names in CATEGORY_COLUMNS
        if names[0] in free
    ]

"""A catalogue or a name list with the right answers, and how a tagger did on it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from aislewise.models.names.own import GENDER_COLUMNS, NAME_COLUMNS, YEAR_COLUMNS, whole_number
from aislewise.schemas.answers import catalog_audience, declared_gender, is_for_children
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.table import Table, read_table
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

_TITLE: Final = ("title", "productDisplayName", "prod_name", "product_name", "name")
_LABEL: Final = ("gender", "Google Shopping / Gender", "audience", "index_group_name", "tag")
_DESCRIPTION: Final = ("description", "detail_desc", "Body (HTML)")
_CATEGORY: Final = ("category", "product_type", "product_type_name", "articleType", "Type")
_AGE_GROUP: Final = ("age_group", "Google Shopping / Age Group")
_PRODUCT: Final = ("product_id", "product_code", "item_group_id", "Handle", "item_id", "id")


class LabelledItem(NamedTuple):
    product: str
    title: str
    description: str
    category: str
    label: Tag


class LabelledName(NamedTuple):
    first_name: str
    birth_year: int | None
    label: Tag


class Tally:
    """Counts of (label, tag). Only a tag of male or female is an answer."""

    def __init__(self, pairs: Iterable[tuple[Tag, Tag | None]]) -> None:
        self._counts = Counter(pairs)

    def labelled(self, *labels: Tag) -> int:
        return sum(count for (label, _), count in self._counts.items() if label in labels)

    def tagged(self, *tags: Tag) -> int:
        return sum(count for (_, tag), count in self._counts.items() if tag in tags)

    def right(self, *tags: Tag) -> int:
        return sum(self._counts[tag, tag] for tag in tags)

    def answered(self, *labels: Tag) -> int:
        return sum(self._counts[label, tag] for label in labels for tag in (MALE, FEMALE))


def read_catalog(path: Path, label_column: str | None = None) -> list[LabelledItem]:
    """The items for adults that have a title and whose label names an audience."""
    labels = (label_column,) if label_column else _LABEL
    table = read_table(path, (*_TITLE, *labels, *_DESCRIPTION, *_CATEGORY, *_PRODUCT))
    places = [
        _required(table, _TITLE),
        _required(table, labels),
        *(table.column(*names) for names in (_PRODUCT, _DESCRIPTION, _CATEGORY, _AGE_GROUP)),
    ]
    items = []
    for cells in table:
        # A label that is also a column to read from would be scored against itself.
        title, answer, product, description, category, age_group = (
            "" if at is None or (index > 1 and at == places[1]) else cells[at]
            for index, at in enumerate(places)
        )
        label = catalog_audience(answer)
        if title and label and not is_for_children(answer, age_group):
            category = category.replace(">", "/")
            items.append(LabelledItem(product or title, title, description, category, label))
    if not any(item.label in (MALE, FEMALE) for item in items):
        raise _no_labels(table, places[1])
    return items


def read_names(path: Path, label_column: str | None = None) -> list[LabelledName]:
    """The rows that have a name and are labelled male or female."""
    labels = (label_column,) if label_column else GENDER_COLUMNS
    table = read_table(path, (*NAME_COLUMNS, *labels, *YEAR_COLUMNS))
    name, answer = _required(table, NAME_COLUMNS), _required(table, labels)
    year = table.column(*YEAR_COLUMNS)
    names = []
    for cells in table:
        label = declared_gender(cells[answer])
        if cells[name] and label and label != NEUTRAL:
            born = None if year is None else _year(cells[year], table)
            names.append(LabelledName(cells[name], born, label))
    if not names:
        raise _no_labels(table, answer)
    return names


def _year(text: str, table: Table) -> int | None:
    try:
        return whole_number(text, "year") if text else None
    except ValueError as error:
        raise AislewiseError(f"{table.name}, line {table.line}: {error}.") from None


def _required(table: Table, names: Sequence[str]) -> int:
    if (place := table.column(*names)) is None:
        raise AislewiseError(
            f"{table.name} has no column named {' or '.join(names)}. "
            f"It has: {', '.join(table.header)}."
        )
    return place


def _no_labels(table: Table, place: int | None) -> AislewiseError:
    return AislewiseError(
        f"No row of {table.name} is labelled male or female in its column "
        f"{table.header[place or 0]}. Name another with --label."
    )

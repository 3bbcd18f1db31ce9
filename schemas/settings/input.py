"""The [input] section: how to read what isn't written as native events."""

from typing import Literal

from msgspec import Struct

from aislewise.schemas.events import INPUT_TOPICS

EventType = Literal[
    "view", "purchase", "refund", "user", "erase", "item", "override", "recommendation"
]
DateOrder = Literal["day-first", "month-first"]
FormattedIds = Literal["numbers", "text"]
Field = Literal[
    "type", "client_id", "ts", "user_id", "anonymous_id", "session_id",
    "order_id", "quantity", "gift", "status",
    "gender", "user_gender", "first_name", "name", "birth_year", "shops_for", "consent",
    "item_id", "product_id", "sku", "variant_ids",
    "title", "description", "category", "tags", "item_gender", "age_group",
    "tag", "author", "reason", "expires",
    "request_id", "items", "limit", "context_item_id",
]  # fmt: skip


class FieldMapping(Struct, frozen=True, forbid_unknown_fields=True):
    """A shop's own layout, usable wherever a format is named.

    `fields` gives a field's column or dotted path, where `[]` stands for each entry of a list.
    An empty path leaves the field out. `values` renames a field's values, and `type` is the type
    of records that name none.
    """

    type: EventType | None = None
    fields: dict[Field, str] = {}
    values: dict[Field, dict[str, str | bool]] = {}

    def __post_init__(self) -> None:
        for field, path in self.fields.items():
            if path.count("[]") > 1:
                raise ValueError(f"the path of {field} may go through one list only")


class InputSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # The format of each input topic that doesn't carry native events.
    topics: dict[str, str] = {}
    mappings: dict[str, FieldMapping] = {}
    # The shop of records that name none. Native events are never changed.
    client_id: str | None = None
    # None: as the file's own dates prove it.
    date_order: DateOrder | None = None
    # What an id such as 262.799 is in a table. None: text if its column proves it, else a fault.
    formatted_ids: FormattedIds | None = None
    encoding: str = "utf-8-sig"
    prefer_sku: bool = False

    def __post_init__(self) -> None:
        if unknown := self.topics.keys() - INPUT_TOPICS.keys():
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(INPUT_TOPICS)}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"there is no encoding {self.encoding!r}") from None

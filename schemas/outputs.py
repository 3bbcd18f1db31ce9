"""The output events. A field that is None is left out of the JSON."""

from typing import Final

from msgspec import Struct

from aislewise.schemas.tags import FilterMode, ItemSource, Tag, UserSource


class Evidence(Struct, frozen=True, gc=False):
    """What one source says about an item."""

    source: ItemSource
    tag: Tag
    reason: str


class ItemTag(Struct, omit_defaults=True, gc=False):
    """Whom an item is for. `disagreeing` lists the sources that name the other gender."""

    client_id: str
    item_id: str
    tag: Tag
    source: ItemSource
    score: float
    male_buyers: int
    female_buyers: int
    male_viewers: int
    female_viewers: int
    children: bool
    reason: str
    title: str | None = None
    disagreeing: list[Evidence] | None = None
    variant_ids: list[str] | None = None
    product_id: str | None = None


class UserTag(Struct, omit_defaults=True, gc=False):
    """Whom a visitor shops for. It has a `user_id` or an `anonymous_id`."""

    client_id: str
    tag: Tag
    source: UserSource
    p_male: float
    reason: str
    user_id: str | None = None
    anonymous_id: str | None = None


class SessionTag(Struct, omit_defaults=True, gc=False):
    """One revision of a session's tag.

    The last revision is `withdrawn` when the session's views moved into another session or to
    the user who logged in, or when the visitor was erased or took back consent.
    """

    client_id: str
    session_id: str
    tag: Tag
    p_male: float
    revision: int
    user_id: str | None = None
    anonymous_id: str | None = None
    withdrawn: bool = False


class Balance(Struct, frozen=True, gc=False):
    """A client's users by gender, and the factor A that evens them out."""

    client_id: str
    male_users: int
    female_users: int
    factor: float


class Removed(Struct, gc=False):
    item_id: str
    reason: str


class FilteredRecommendation(Struct, omit_defaults=True, gc=False):
    """The answer to one request.

    `removed` names the items of the opposite tag. By `mode` they were dropped from `items`,
    moved to its end (demote) or left in place (shadow, as for a visitor in the `holdout`).
    """

    client_id: str
    request_id: str
    items: list[str]
    removed: list[Removed]
    mode: FilterMode
    holdout: bool
    reason: str
    user_id: str | None = None
    anonymous_id: str | None = None


class DeadLetter(Struct, omit_defaults=True, gc=False):
    """A record that couldn't be read, from a topic's partition and offset or a file's line.

    `record` is its text. When that isn't the whole of it, `record_base64` holds the exact bytes
    of a record that is not UTF-8, and `truncated` marks one that was too large to keep.
    """

    client_id: str
    reason: str
    record: str
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    line: int | None = None
    format: str | None = None
    record_base64: str | None = None
    truncated: bool = False


COMPACTED_TOPICS: Final = ("item-tags", "user-tags", "balance")
OUTPUT_TOPICS: Final = (
    *COMPACTED_TOPICS,
    "session-tags",
    "filtered-recommendations",
    "drift",
    "dead-letters",
)

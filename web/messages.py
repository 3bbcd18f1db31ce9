"""What the API takes and gives, beyond the output events. Docstrings here go into OpenAPI."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from aislewise.schemas import limits
from aislewise.schemas.drift import Drift
from aislewise.schemas.events import Id, Ids, OptionalId, Text, Time
from aislewise.schemas.outputs import Balance, ItemTag, Removed
from aislewise.schemas.settings.serve import Access
from aislewise.schemas.tags import DEFAULT_CLIENT, FilterMode, Tag
from aislewise.web.board import WINDOWS_KEPT
from aislewise.web.catalogue import Flip
from aislewise.web.traffic import Sample

QueryId = Annotated[str, Meta(min_length=1, max_length=limits.ID_LENGTH)]
Limit = Annotated[int, Meta(ge=1, le=200)]


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """Unlike an event, it refuses unknown fields: a misspelt `client_id` would hit another shop."""


class Query(Request, kw_only=True):
    client_id: QueryId = DEFAULT_CLIENT


class Body(Request, kw_only=True):
    client_id: Id = DEFAULT_CLIENT


class FilterRequest(Body, kw_only=True):
    """A recommender's ranked list, for a `user_id` or an `anonymous_id`."""

    items: Ids
    user_id: OptionalId = None
    anonymous_id: OptionalId = None
    limit: Annotated[int, Meta(ge=0)] | None = None
    context_item_id: OptionalId = None
    mode: FilterMode | None = None


class OverrideRequest(Body, kw_only=True):
    """A null `tag` lifts the override. `expires` is ISO 8601, or epoch seconds or milliseconds."""

    item_id: Id
    tag: Tag | None
    author: Text | None = None
    reason: Text | None = None
    expires: Time | None = None


class EraseRequest(Body, kw_only=True):
    """The user to forget."""

    user_id: Id


class ItemQuery(Query, kw_only=True):
    item_id: QueryId


class UserQuery(Query, kw_only=True):
    user_id: QueryId | None = None
    anonymous_id: QueryId | None = None


class SearchQuery(Query, kw_only=True):
    q: Annotated[str, Meta(max_length=limits.ID_LENGTH, description="Words, or an id.")] = ""
    tag: Tag | Literal["undecided"] | None = None
    limit: Limit = 20


class DriftQuery(Query, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=WINDOWS_KEPT)] = 30


class OverviewQuery(Query, kw_only=True):
    after: Annotated[
        int, Meta(description="While `version` is this, wait up to a second for a change.")
    ] = -1


class FilterAnswer(Struct):
    """`removed` names the items of the opposite tag, and `mode` says what was done with them."""

    items: list[str]
    removed: list[Removed]
    mode: FilterMode
    holdout: bool
    reason: str


class Receipt(Struct):
    """The change is stored. One that is `queued` takes effect once a worker has read it."""

    status: Literal["applied", "queued"]


class ItemList(Struct):
    """`total` counts all that match, and `items` are the busiest of them."""

    total: int
    items: list[ItemTag]


class DriftHistory(Struct):
    """The latest windows, oldest first, and the titles of the items in their `moves`."""

    windows: list[Drift]
    titles: dict[str, str]


class ClientList(Struct):
    """The clients that the caller may see, and what the caller may do."""

    clients: list[str]
    access: Access


class Overview(Struct):
    """A client at a glance.

    `traffic` has a sample a second, oldest first. It covers all clients, so it is null for a
    token that is limited to some. `simulated` marks the demo.
    """

    version: int
    drift_version: int
    simulated: bool
    staleness_seconds: float
    threshold: float
    usual_removal: tuple[float, float]
    female_items: int
    male_items: int
    neutral_items: int
    undecided_items: int
    visitors: int
    balance: Balance | None
    flips: list[Flip]
    traffic: list[Sample] | None

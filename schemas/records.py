"""The records that stages send each other.

`ts` is epoch milliseconds. `micros` is epoch microseconds, used where order decides something:
events that came without a `ts` then keep the order of their lines. An absent id is "".
"""

from typing import Final

from msgspec import Struct

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.state import Activity, Listing, Profile, Session
from aislewise.schemas.tags import FilterMode

# Of these records and of everything in state.py.
FORMAT_VERSION: Final = 2


class Record(Struct, array_like=True, gc=False):
    key: bytes


class Run(Record):
    """Events of one kind and one shopper that followed each other, from `ts` to `end`.

    They are a line of text each, in the form in which they are stored. `device` is the anonymous
    id that came with a user id.
    """

    ts: int
    end: int
    device: str
    lines: str


class Viewed(Run, tag=18):
    """Different views of one session, written by models.sessions.timeline."""

    session_id: str


class Bought(Run, tag=19):
    """Facts for models.ledger. `pooling` is the digest of the variants that they are filed by."""

    pooling: int


class Refunded(Record, tag=3):
    item_id: str
    order_id: str
    micros: int
    quantity: float | None


class ProfileChanged(Record, tag=4):
    ts: int
    device: str
    profile: Profile


class Erased(Record, tag=5):
    pass


class Requested(Record, tag=6):
    ts: int
    device: str
    request_id: str
    items: list[str]
    limit: int | None
    context_item_id: str
    mode: FilterMode | None


class LoggedIn(Record, tag=7):
    """To an anonymous visitor: what you did up to `ts` is this user's."""

    ts: int
    user_id: str


class Unlinked(Record, tag=8):
    """To an anonymous visitor: this user no longer lists you, so keep nothing of them."""

    user_id: str


class HandedOver(Record, tag=9):
    """To a user: what they did before they logged in."""

    sessions: list[Session]
    purchases: list[str]
    revision: int


class Listed(Record, tag=10):
    listing: Listing


class CountsChanged(Record, tag=20):
    """Keyed by the client: how many men and how many women each item gained.

    They are buyers in the drift window that starts at `window`, or with None, viewers.
    """

    window: int | None
    men: dict[str, int]
    women: dict[str, int]


class UsersChanged(Record, tag=12):
    """Keyed by the client."""

    male_users: int
    female_users: int


class WindowChanged(Record, tag=13):
    """Keyed by the client. `window` is the start of a drift window, here and below."""

    window: int
    activity: Activity


class SurveyAsked(Record, tag=14):
    """To every item partition: describe the `wanted` ones of these windows, which are in order."""

    windows: list[int]
    wanted: list[int]


class Surveyed(Record, tag=15):
    """One item partition's part of a window's report.

    `buyers` holds little-endian 32-bit counts: for each of `item_ids`, the men and the women of
    each of `models.sides.SPANS`. `cost` is the CPU seconds that the survey has taken so far.
    """

    window: int
    partition: int
    histogram: list[int]
    items: int
    decided: int
    flips: int
    item_ids: list[str]
    buyers: bytes
    cost: float


class WindowsDropped(Record, tag=16):
    """To every item partition: keep nothing of these windows."""

    windows: list[int]


class Asked(Record, tag=17):
    """To a shopper: a request of theirs, which has been answered already."""

    ts: int
    device: str


LoginRecord = LoggedIn | Unlinked | HandedOver
ShopperRecord = (
    Viewed | Bought | Refunded | ProfileChanged | Erased | Requested | Asked | LoginRecord
)
ItemRecord = Listed | CountsChanged | SurveyAsked | WindowsDropped
ClientRecord = UsersChanged | WindowChanged | Surveyed


def check_version(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise AislewiseError(
            f"{what} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Aislewise."
        )

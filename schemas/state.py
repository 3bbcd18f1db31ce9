"""What the stages store. Each is a MessagePack array, so new fields go last, with a default.

Any other change needs a new `records.FORMAT_VERSION` and a migration.
"""

from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import astuple

from aislewise.schemas.outputs import Evidence
from aislewise.schemas.tags import Tag


class Stored(Struct, array_like=True, gc=False):
    pass


class Profile(Stored):
    """Each field is its time in microseconds and its value, which is empty once cleared."""

    gender: tuple[int, str] | None = None
    name_odds: tuple[int, tuple[int, ...]] | None = None
    birth_year: tuple[int, int] | None = None
    shops_for: tuple[int, str] | None = None
    # Not `consent`, so that a refusal is the greater value and wins a tie.
    refused: tuple[int, bool] | None = None


class Listing(Stored):
    """An item's catalogue fields and override, timed as a profile's are."""

    title: tuple[int, str] | None = None
    description: tuple[int, str] | None = None
    category: tuple[int, str] | None = None
    gender: tuple[int, str] | None = None
    age_group: tuple[int, str] | None = None
    variant_ids: tuple[int, list[str]] | None = None
    product_id: tuple[int, str] | None = None
    # Then the tag, the author, the reason, and the expiry in milliseconds or 0.
    override: tuple[int, str, str, str, int] | None = None


Timed = TypeVar("Timed", Profile, Listing)


def latest(old: Timed | None, new: Timed) -> Timed:
    """Field by field the later value wins, and at equal times the greater.

    >>> latest(Profile(gender=(2, "male")), Profile(gender=(1, "female"))).gender
    (2, 'male')
    """
    if old is None:
        return new
    pairs: Any = zip(astuple(old), astuple(new), strict=True)
    return type(new)(*[max(a, b) if a and b else a or b for a, b in pairs])


class Session(Stored):
    """`named` tells a shop's own id from ours. models.sessions.timeline keeps `views`."""

    session_id: str
    named: bool
    start: int
    end: int
    views: str = ""
    # In the model's own units, and as log-odds of male for the user tag.
    score: float = 0.0
    odds: float = 0.0
    # As last published; `revision` is 0 before that.
    p_male: float = 0.0
    revision: int = 0


class Card(Stored):
    """All that is known of an item without its counts, read once from its listing and the model.

    `stated` outranks the counts and `guessed` yields to them. Each is in order of rank.
    """

    stated: list[Evidence] = []
    guessed: list[Evidence] = []
    title: str | None = None
    children: bool = False
    variant_ids: list[str] | None = None
    product_id: str | None = None
    category: str = ""
    lean: float = 0.0
    # When the override in `stated` ends; 0 for never.
    expires: int = 0


class ItemState(Stored):
    male_buyers: int = 0
    female_buyers: int = 0
    male_viewers: int = 0
    female_viewers: int = 0
    # As last published; `source` is "" before that.
    tag: Tag = "neutral"
    source: str = ""
    score: float = 0.0
    listed: bool = False
    card: Card | None = None
    # The digest of the keywords and the model that wrote the card.
    reader: int = 0


class ShelfEntry(Struct, omit_defaults=True, gc=False):
    """What every worker knows of an item. `tag` is None while nothing has decided it."""

    tag: Tag | None = None
    children: bool = False
    variant_ids: list[str] | None = None
    product_id: str | None = None
    category: str = ""
    lean: float = 0.0
    # The shop itself set the tag, so as a variant it keeps it.
    firm: bool = False


class Activity(Stored):
    """What happened in one drift window, or a part of it. Buyers and users are net changes."""

    views: int = 0
    purchases: int = 0
    requests: int = 0
    items_offered: int = 0
    items_removed: int = 0
    male_buyers: int = 0
    female_buyers: int = 0
    # Buyers gained and buyers lost, added up.
    buyer_changes: int = 0
    male_users: int = 0
    female_users: int = 0
    # 0 for none, -1 for several, and else one byte of a hash of the only one.
    visitors: int = 0


class Window(Stored):
    """A client's drift window, stored under its start."""

    end: int
    activity: Activity = field(default_factory=Activity)
    # The size of `activity` at the last report, and whether the window was open then.
    reported: int = 0
    open: bool = False
    # Its alert is waiting for the window to end, or has gone out.
    held: bool = False
    alerted: bool = False


class Marks(Stored):
    """A stage's bookkeeping for one client in one partition."""

    # The digest of what all of the client's records were last checked against; 0 for none.
    swept: int = 0
    # The clock time at which they need checking anyway; 0 for never.
    due: int = 0
    # The latest event times of different shoppers, each with a hash of whose it is.
    latest: list[tuple[int, int]] = field(default_factory=list)
    # Whether it has had anonymous visitors, who expire as the days pass.
    anonymous: bool = False

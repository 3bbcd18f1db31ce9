"""The event on the drift topic: one report on one client's window of event time."""

from typing import Final, Literal

from msgspec import Struct

# Equal bins of the score, from -1 to 1.
SCORE_BINS: Final = 20
# The share of recommended items that the filter usually removes, according to the article.
USUAL_REMOVAL: Final = (0.02, 0.10)

Removal = Literal["low", "usual", "high", "unknown"]


class Move(Struct, frozen=True, gc=False):
    """An item whose buyers changed sides.

    `before` and `now` run from -1 (women) to 1 (men), each against the whole shop's buyers at
    the time. `confidence` is the estimated chance that the move is real.
    """

    item_id: str
    before: float
    now: float
    male_before: int
    female_before: int
    male_now: int
    female_now: int
    confidence: float


class Drift(Struct, kw_only=True, gc=False):
    """A report on a window. A later `revision` replaces it, and one with `alert` is the last.

    `open` marks a window that was the newest when it was reported. `movers` are item ids with the
    largest move first, and `moves` has their details. `histogram` counts the items that have
    buyers by score, and `reference` is the mean histogram of the windows before. A measure that
    has nothing to rest on is null.
    """

    client_id: str
    window_start: str
    window_end: str
    revision: int = 1
    open: bool = False
    alert: bool = False
    reason: str = ""

    movers: list[str] = []
    moves: list[Move] = []
    items_compared: int = 0
    share_moved: float = 0.0

    histogram: list[int] = []
    reference: list[float] | None = None
    score_distance: float | None = None
    balance_factor: float = 1.0
    tag_flips: int = 0
    items: int = 0
    coverage: float | None = None

    views: int = 0
    purchases: int = 0
    male_buyers: int = 0
    female_buyers: int = 0
    requests: int = 0
    items_offered: int = 0
    items_removed: int = 0
    share_removed: float | None = None
    removal: Removal = "unknown"

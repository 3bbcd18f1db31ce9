"""The switches of the session classifier."""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

MAX_REACH: Final = 8

Design = Literal["leanings", "paper"]
Weighting = Literal["binary", "cosine", "tf"]


class SessionOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """`window` counts as the paper does: 3 is the session and two either side, 1 is no window.

    None takes the design's own window. The switches below it belong to the paper's design.
    """

    design: Design = "leanings"
    window: Annotated[int, Meta(ge=1, le=MAX_REACH + 1)] | None = None
    unigrams: bool = True
    bigrams: bool = True
    label_features: bool = True
    identical_hierarchy: bool = True
    weighting: Weighting = "cosine"

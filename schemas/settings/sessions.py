"""The switches of the session classifier, which `train` and `evaluate` read."""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

MAX_REACH: Final = 8

Design = Literal["leanings", "paper"]
Weighting = Literal["binary", "cosine", "tf"]


class SessionOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """`window` counts as the paper does: 3 is the session and two either side, 1 is no window.

    None takes the design's own: 9 for the leanings and 3 for the paper.
    """

    design: Design = "leanings"
    window: Annotated[int, Meta(ge=1, le=MAX_REACH + 1)] | None = None

    # The leanings only.
    neighbour_weight: Annotated[float, Meta(gt=0, le=1)] = 0.2

    # The paper only.
    unigrams: bool = True
    bigrams: bool = True
    label_features: bool = True
    identical_hierarchy: bool = True
    weighting: Weighting = "cosine"

    def __post_init__(self) -> None:
        if not (self.unigrams or self.bigrams):
            raise ValueError("unigrams and bigrams can't both be off")

    @property
    def reach(self) -> int:
        """How many sessions either side the window reads."""
        if self.window:
            return self.window - 1
        return 2 if self.design == "paper" else MAX_REACH

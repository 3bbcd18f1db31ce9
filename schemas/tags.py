"""The words that every part of the pipeline shares."""

from typing import Final, Literal

Tag = Literal["male", "female", "neutral"]
ItemSource = Literal[
    "override", "catalog", "keywords", "buyers", "viewers", "inferred", "learned", "none"
]
UserSource = Literal["preference", "declared", "name", "behaviour", "session", "consent", "none"]
FilterMode = Literal["drop", "demote", "shadow"]

MALE: Final = "male"
FEMALE: Final = "female"
NEUTRAL: Final = "neutral"
FIRM_SOURCES: Final = ("override", "catalog")
DEFAULT_CLIENT: Final = "default"

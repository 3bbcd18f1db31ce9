"""The settings that can differ from client to client."""

from typing import Annotated

from msgspec import Meta, Struct, field

from aislewise.schemas.settings.sessions import SessionOptions
from aislewise.schemas.tags import FilterMode

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]


class ShopSettings(Struct, frozen=True, forbid_unknown_fields=True):
    threshold: Share = 0.6
    pseudo_count: Annotated[float, Meta(ge=0, le=1e9)] = 10.0
    # None: female users / male users, as counted.
    balance_factor: Positive | None = None
    significance: Share = 0.001

    keyword_languages: tuple[str, ...] = ("en", "de", "fr", "es", "it", "pt", "nl")
    keyword_files: tuple[str, ...] = ()

    infer_from_names: bool = True
    name_tables: tuple[str, ...] = ()
    name_confidence: Annotated[float, Meta(gt=0.5, le=1)] = 0.9

    filter_mode: FilterMode = "drop"
    holdout: Share = 0.0

    session_idle_minutes: Positive = 30.0
    session_model: SessionOptions = field(default_factory=SessionOptions)
    anonymous_idle_days: Positive = 60.0
    drift_window_hours: Positive = 24.0

    max_items_per_shopper: Annotated[int, Meta(ge=1)] = 10_000
    max_order_lines_per_shopper: Annotated[int, Meta(ge=1)] = 25_000
    max_views_per_session: Annotated[int, Meta(ge=1, le=1_000)] = 200

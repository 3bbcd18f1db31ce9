"""`aislewise evaluate thresholds`: what another threshold would do to a shop."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Final

from msgspec.structs import replace
from typer import Option

from aislewise.cli.evaluate.events import ShopEvents, read_shop
from aislewise.cli.evaluate.options import OneClient
from aislewise.cli.evaluate.replay import Replay
from aislewise.cli.evaluate.tables import print_table, share
from aislewise.cli.options import Config, Files, Format, Model
from aislewise.models.model import ShopModel, load_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Purchase, Recommendation
from aislewise.schemas.settings import load_settings
from aislewise.schemas.tags import FEMALE, MALE

_USUAL: Final = (0.4, 0.6, 0.8)
_BEST_SELLERS: Final = 100

Thresholds = Annotated[
    list[float] | None,
    Option("--threshold", help="From 0 to 1; repeatable. Default: 0.4, 0.6 and 0.8."),
]


def command(
    files: Files,
    thresholds: Thresholds = None,
    model: Model = None,
    client: OneClient = None,
    format: Format = None,
    config: Config = None,
) -> None:
    """Replay a shop's history at its own threshold and at others."""
    if not all(0 <= threshold <= 1 for threshold in thresholds or ()):
        raise AislewiseError("A threshold is a number from 0 to 1.")
    models = load_models(model) if model else None
    shop = read_shop(files, format, load_settings(config), client)
    own = shop.settings.shop(shop.client_id).threshold
    print_table(
        "Men's and women's: the items so tagged at the end.\n"
        "Recommended: the share removed from the shop's own requests.\n"
        f"Best sellers: the share of the top {_BEST_SELLERS} removed for an average user.\n"
        "Hidden: purchases that the filter would have removed, knowing only earlier days.",
        ("Men's", "Women's", "Recommended", "Best sellers", "Hidden", "Of purchases"),
        {
            f"{threshold:g}{' (now)' if threshold == own else ''}": _row(shop, threshold, models)
            for threshold in sorted({own, *(thresholds or _USUAL)})
        },
    )


def _row(shop: ShopEvents, threshold: float, models: Mapping[str, ShopModel] | None) -> list[str]:
    changed = replace(shop.settings.shop(shop.client_id), threshold=threshold)
    settings = replace(shop.settings, clients={shop.client_id: changed})
    replay = Replay(shop._replace(settings=settings), models)
    hidden = [replay.would_remove([str(p.item_id)], tag) for _, p, tag in replay.purchases()]
    shelf = replay.runner.context.shop(shop.client_id).shelf
    tags = Counter(tag for item_id, tag in shelf.audience.items() if item_id not in shelf.products)
    requests = (event for event in shop.events if isinstance(event, Recommendation))
    sales = Counter(str(event.item_id) for event in shop.events if isinstance(event, Purchase))
    top = [item_id for item_id, _ in sales.most_common(_BEST_SELLERS)]
    visitors = Counter(replay.user_tags.values())
    from_top = sum(replay.would_remove(top, tag) * count for tag, count in visitors.items())
    return [
        f"{tags[MALE]:,}",
        f"{tags[FEMALE]:,}",
        share(replay.removed, sum(len(request.items) for request in requests)),
        share(from_top, len(top) * visitors.total()),
        f"{sum(hidden):,}",
        share(sum(hidden), len(hidden)),
    ]

"""`aislewise evaluate em`: what Expectation-Maximization adds to the item tags."""

from pathlib import Path
from random import Random
from typing import Annotated, Final, NamedTuple

from typer import Argument

from aislewise.cli.evaluate.events import ShopEvents, read_shop
from aislewise.cli.evaluate.options import OneClient, Seed
from aislewise.cli.evaluate.tables import print_table, share
from aislewise.cli.options import Config, Format
from aislewise.models.evaluation.simulated import Recipe
from aislewise.schemas.events import Purchase
from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT, MALE, NEUTRAL

_SHOPS: Final = {
    "Standard": Recipe(),
    "Strong tastes": Recipe(tastes=10, loyalty=50),
    "Nine women to a man": Recipe(share_male=0.1),
    "Few gendered items": Recipe(share_gendered=0.2),
    "More buying for others": Recipe(crossing=0.15),
    "Three purchases a user": Recipe(purchases_per_user=3),
    "Tastes, and no gender": Recipe(share_gendered=0, tastes=2, loyalty=50),
}
_SHARES_KNOWN: Final = (1.0, 0.5, 0.1)

Sources = Annotated[
    list[Path] | None,
    Argument(help="A shop's events. With none, simulated shops are used.", allow_dash=True),
]


class Gain(NamedTuple):
    """Gendered items, those of them with no gendered tag before and after, and EM's tags."""

    gendered: int
    before: int
    after: int
    tagged: int
    right: int


def command(
    files: Sources = None,
    seed: Seed = 0,
    client: OneClient = None,
    format: Format = None,
    config: Config = None,
) -> None:
    """Train and run on simulated shops with known truth, or on a shop's own purchases."""
    settings = load_settings(config)
    if files:
        shop = read_shop(files, format, settings, client)
        print_table(
            "Items tagged male or female after train, with some users' gender withheld.\n"
            "Agreeing: of withheld users' purchases of EM's items, those that match their gender.",
            ("By buyers", "By EM", "Withheld purchases", "Agreeing"),
            {f"{known:.0%} of the known": _own_row(shop, known, seed) for known in _SHARES_KNOWN},
        )
        return
    settings = Settings(defaults=settings.shop(client or DEFAULT_CLIENT))
    gains = {name: simulated_gain(settings, recipe, seed) for name, recipe in _SHOPS.items()}
    print_table(
        "Simulated shops in which one user in ten is known. Untagged counts gendered items.",
        ("Gendered", "Untagged before", "Untagged after", "By EM", "Precision"),
        {
            name: [*(f"{count:,}" for count in gain[:4]), share(gain.right, gain.tagged)]
            for name, gain in gains.items()
        },
    )


def simulated_gain(settings: Settings, recipe: Recipe, seed: int) -> Gain:
    simulated = recipe.simulate(seed)
    shop = ShopEvents(DEFAULT_CLIENT, settings, list(simulated.events()))
    before, after = shop.before_and_after_training("item-tags")
    truth = {str(item): tag for item, tag in enumerate(simulated.truth)}
    gendered = {item_id for item_id, tag in truth.items() if tag != NEUTRAL}
    right = [item.tag == truth[item.item_id] for item in after if item.source == "inferred"]
    untagged = [len(gendered - _tagged(tags)) for tags in (before, after)]
    return Gain(len(gendered), untagged[0], untagged[1], len(right), sum(right))


def _tagged(tags: list[ItemTag]) -> set[str]:
    return {item.item_id for item in tags if item.tag != NEUTRAL}


def _own_row(shop: ShopEvents, share_known: float, seed: int) -> list[str]:
    known = shop.known_users()
    withheld = set(Random(seed).sample(sorted(known), round(len(known) * (1 - share_known))))
    _, tags = shop.withholding(withheld).before_and_after_training("item-tags")
    inferred = {
        item_id: item.tag
        for item in tags
        if item.source == "inferred"
        for item_id in (item.item_id, *(item.variant_ids or ()))
    }
    bought = {(str(e.user_id), str(e.item_id)) for e in shop.events if isinstance(e, Purchase)}
    agreeing = [
        (inferred[item_id] == MALE) == known[user_id]
        for user_id, item_id in bought
        if user_id in withheld and item_id in inferred
    ]
    return [
        f"{sum(item.source == 'buyers' and item.tag != NEUTRAL for item in tags):,}",
        f"{sum(item.source == 'inferred' for item in tags):,}",
        f"{len(agreeing):,}",
        share(sum(agreeing), len(agreeing)),
    ]

"""`aislewise evaluate chance`: items tagged in simulated shops where gender has no bearing."""

from typing import Annotated, Final

from typer import Option

from aislewise.cli.evaluate.events import ShopEvents
from aislewise.cli.evaluate.options import Seed
from aislewise.cli.evaluate.tables import print_table
from aislewise.cli.options import Client, Config
from aislewise.models.evaluation.simulated import indifferent_shop
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT, NEUTRAL

_WOMEN_PER_MAN: Final = (1, 3, 10, 50, 200)
_BUYERS: Final = (10, 30, 100, 500, 2_000)
_USERS: Final = 10_050

Items = Annotated[int, Option("--items", min=1, max=5_000, help="The items in each shop.")]


def command(
    items: Items = 200, seed: Seed = 0, client: Client = DEFAULT_CLIENT, config: Config = None
) -> None:
    """Count the items tagged male or female in simulated shops where buyers come at random."""
    settings = Settings(defaults=load_settings(config).shop(client))
    counts = {
        (mix, buyers): tagged_by_chance(settings, mix, buyers, items, seed)
        for mix in _WOMEN_PER_MAN
        for buyers in _BUYERS
    }
    print_table(
        f"Items tagged male or female, of {items:,} in each simulated shop: with no model / after "
        "train.\nRows are women to men, and columns are buyers for each item.",
        [f"{buyers:,}" for buyers in _BUYERS],
        {
            f"{mix}:1": ["{} / {}".format(*counts[mix, buyers]) for buyers in _BUYERS]
            for mix in _WOMEN_PER_MAN
        },
    )
    most = [max(pair) for pair in counts.values()]
    print(f"Worst shop: {max(most) / items:.2%}. All shops: {sum(most) / len(most) / items:.2%}.")


def tagged_by_chance(
    settings: Settings, women_per_man: int, buyers: int, items: int, seed: int
) -> list[int]:
    """With no model, and after training."""
    events = list(indifferent_shop(women_per_man, buyers, items, _USERS, seed).events())
    runs = ShopEvents(DEFAULT_CLIENT, settings, events).before_and_after_training("item-tags")
    return [sum(item.tag != NEUTRAL for item in tags) for tags in runs]

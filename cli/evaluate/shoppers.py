"""`aislewise evaluate shoppers`: how well purchases tell a gender that was withheld."""

from collections import Counter
from collections.abc import Mapping
from random import Random
from typing import Annotated

from sklearn.metrics import roc_auc_score
from typer import Option

from aislewise.cli.evaluate.events import read_shop
from aislewise.cli.evaluate.options import OneClient, Seed
from aislewise.cli.evaluate.tables import print_table, share
from aislewise.cli.options import Config, Files, Format
from aislewise.models.evaluation.halves import is_even
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Purchase, View
from aislewise.schemas.outputs import UserTag
from aislewise.schemas.settings import load_settings
from aislewise.schemas.tags import MALE, NEUTRAL

Folds = Annotated[int, Option("--folds", min=2, max=20, help="Folds by user.")]
Fewest = Annotated[int, Option("--purchases", min=1, help="Score users with at least this many.")]
Tags = dict[str, UserTag]


def command(
    files: Files,
    folds: Folds = 5,
    purchases: Fewest = 20,
    seed: Seed = 0,
    client: OneClient = None,
    format: Format = None,
    config: Config = None,
) -> None:
    """Withhold each fold's gender, train on the rest, and score the p_male that is published."""
    shop = read_shop(files, format, load_settings(config), client)
    shop = shop._replace(events=[event for event in shop.events if not isinstance(event, View)])
    known = shop.known_users()
    bought = Counter(str(event.user_id) for event in shop.events if isinstance(event, Purchase))
    scored = {user_id: male for user_id, male in known.items() if bought[user_id] >= purchases}
    if len(set(scored.values())) < 2:
        raise AislewiseError(
            f"This needs known men and women with {purchases} purchases. Try a lower --purchases."
        )
    order = Random(seed).sample(sorted(known), len(known))
    untrained: Tags = {}
    trained: Tags = {}
    for fold in range(folds):
        withheld = set(order[fold::folds])
        before, after = shop.withholding(withheld).before_and_after_training("user-tags")
        untrained |= {tag.user_id: tag for tag in before if tag.user_id in withheld}
        trained |= {tag.user_id: tag for tag in after if tag.user_id in withheld}
    even = {user_id: male for user_id, male in scored.items() if is_even(user_id)}
    odd = {user_id: male for user_id, male in scored.items() if user_id not in even}
    print_table(
        f"Users with {purchases} purchases or more, their gender withheld, in {folds} folds.\n"
        "Agreeing: of those tagged male or female, the share whose tag is their gender.",
        ("Users", "AUC", "Tagged", "Agreeing"),
        {
            "With no model": _cells(scored, untrained),
            "After train": _cells(scored, trained),
            "  even checksums": _cells(even, trained),
            "  odd checksums": _cells(odd, trained),
        },
    )


def _cells(genders: Mapping[str, bool], tags: Tags) -> list[str]:
    pairs = [(male, tags[user_id]) for user_id, male in genders.items() if user_id in tags]
    male, p_male = [male for male, _ in pairs], [tag.p_male for _, tag in pairs]
    agreeing = [(tag.tag == MALE) == male for male, tag in pairs if tag.tag != NEUTRAL]
    return [
        f"{len(pairs):,}",
        f"{roc_auc_score(male, p_male):.4f}" if len(set(male)) == 2 else "-",
        share(len(agreeing), len(pairs)),
        share(sum(agreeing), len(agreeing)),
    ]

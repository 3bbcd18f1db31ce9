"""`aislewise evaluate names`: how well first names are read."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from aislewise.cli.evaluate.options import Label, Mistakes
from aislewise.cli.evaluate.tables import print_table, share
from aislewise.cli.options import Client, Config
from aislewise.models.evaluation.halves import is_even
from aislewise.models.evaluation.labelled import Tally, read_names
from aislewise.models.names.odds import name_tag, p_male
from aislewise.models.names.table import load_names
from aislewise.schemas.settings import load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT, FEMALE, MALE


def command(
    path: Annotated[Path, Argument(help="A CSV or TSV with first_name and gender columns.")],
    label: Label = None,
    mistakes: Mistakes = 0,
    client: Client = DEFAULT_CLIENT,
    config: Config = None,
) -> None:
    """Infer the gender of labelled first names, with the shop's name tables and confidence."""
    shop = load_settings(config).shop(client)
    names = load_names(shop.name_tables)
    verdicts = [
        (row, name_tag(p_male(names.odds(row.first_name), row.birth_year), shop.name_confidence))
        for row in read_names(path, label)
    ]
    parts = {
        "All": verdicts,
        "  men": [one for one in verdicts if one[0].label == MALE],
        "  women": [one for one in verdicts if one[0].label == FEMALE],
        "  even checksums": [one for one in verdicts if is_even(one[0].first_name)],
        "  odd checksums": [one for one in verdicts if not is_even(one[0].first_name)],
    }
    print_table(
        f"First names at a confidence of {shop.name_confidence:g}. Wrong is a share of answered.",
        ("Names", "Answered", "Wrong"),
        {
            name: _cells(Tally((row.label, tag) for row, tag in part))
            for name, part in parts.items()
        },
    )
    for row in [row for row, tag in verdicts if tag and tag != row.label][:mistakes]:
        print(f"Labelled {row.label}: {row.first_name!r}")


def _cells(tally: Tally) -> list[str]:
    names, answered = tally.labelled(MALE, FEMALE), tally.answered(MALE, FEMALE)
    wrong = answered - tally.right(MALE, FEMALE)
    return [f"{names:,}", share(answered, names), share(wrong, answered)]

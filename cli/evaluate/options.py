"""The arguments and options that several reports take."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aislewise.schemas.errors import AislewiseError

Catalog = Annotated[Path, Argument(help="A CSV or TSV catalogue with a title and a gender column.")]
Label = Annotated[str | None, Option("--label", help="The column with the right answers.")]
Mistakes = Annotated[int, Option("--mistakes", min=0, help="List up to this many wrong tags.")]
Seed = Annotated[
    int, Option("--seed", min=0, help="Chooses the folds, samples or simulated shops.")
]
OneClient = Annotated[
    str | None,
    Option("--client", envvar="AISLEWISE_CLIENT", help="Which shop, if the files hold several."),
]


def only_client(found: Collection[str]) -> str | None:
    """The shop to report on when `--client` names none."""
    if len(found) > 1:
        raise AislewiseError(f"Choose a shop with --client: {', '.join(sorted(found))}.")
    return next(iter(found), None)

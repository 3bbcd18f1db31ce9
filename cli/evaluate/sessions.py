"""`aislewise evaluate sessions`: cross-validate the session classifier."""

from pathlib import Path
from typing import Annotated, Final

import msgspec
from typer import Option, echo

from aislewise.cli.evaluate.options import OneClient, Seed, only_client
from aislewise.cli.evaluate.session_tables import report_lines
from aislewise.cli.histories import read_histories
from aislewise.cli.options import Config, Files, Format
from aislewise.models.evaluation.session_folds import By
from aislewise.models.evaluation.session_report import Plan, evaluate_sessions, pakdd_examples
from aislewise.models.training.session_examples import Examples
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.pakdd import read_rows
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT

_FOLDS: Final = 3

Bys = Annotated[
    list[By] | None, Option("--by", help="What the folds keep apart; repeatable. Default: each.")
]
Folds = Annotated[
    list[int] | None,
    Option("--folds", min=2, max=20, help="Such as 3, 5 or 10; repeatable. Default: 3."),
]
Shuffle = Annotated[
    bool, Option("--shuffle-labels", help="A control: every figure should fall to chance.")
]
Ablation = Annotated[bool, Option(help="With folds by row, add the paper's parts one by one.")]
Json = Annotated[bool, Option("--json", help="Print every measure as JSON.")]


def command(
    files: Files,
    by: Bys = None,
    folds: Folds = None,
    seed: Seed = 0,
    shuffle_labels: Shuffle = False,
    ablation: Ablation = True,
    client: OneClient = None,
    as_json: Json = False,
    format: Format = None,
    config: Config = None,
) -> None:
    """Cross-validate the session classifier on a shop's events, or on --format pakdd files."""
    settings = load_settings(config)
    is_pakdd = (format or "").lower() == "pakdd"
    if is_pakdd:
        examples = _from_pakdd(files)
    else:
        client, examples = _from_events(files, format, settings, client)
    plan = Plan(by or list(By), folds or [_FOLDS], seed, shuffle_labels, ablation, is_pakdd)
    options = settings.shop(client or DEFAULT_CLIENT).session_model
    report = evaluate_sessions(examples, options, plan)
    if as_json:
        echo(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        echo("\n".join(report_lines(report)))


def _from_pakdd(files: list[Path]) -> Examples:
    path, rows = read_rows(files, find_labels=True)
    if rows[0].gender is None:
        raise AislewiseError(f"{path} has no labels. Name the file of labels too.")
    return pakdd_examples(rows)


def _from_events(
    files: list[Path], format: str | None, settings: Settings, client: str | None
) -> tuple[str, Examples]:
    """The very sessions that `train` would learn from."""
    histories = read_histories(files, format, settings)
    shops = {
        name: visitors
        for name, history in histories.items()
        if client in (None, name) and (visitors := history.visitors())
    }
    if (name := only_client(shops)) is None:
        whose = f" for the client {client!r}" if client else ""
        raise AislewiseError(f"The files hold no views by users of known gender{whose}.")
    return name, Examples.of(shops[name])

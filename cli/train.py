"""`aislewise train`: fit each client's model, from files or from the input topics."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aislewise.cli.histories import cluster_histories, read_histories
from aislewise.cli.options import Config, Format
from aislewise.models.model import ShopModel, encode_models, looks_like_model, save_models
from aislewise.models.training.history import History
from aislewise.models.training.shop import fit_shop
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings, load_settings

Sources = Annotated[
    list[Path] | None,
    Argument(help="Input files. With none, Kafka is read.", allow_dash=True),
]
Target = Annotated[
    Path | None, Option("--model", envvar="AISLEWISE_MODEL", help="The model file to write.")
]
Workers = Annotated[
    str | None, Option("--broker", help="Kafka's HOST:PORT. Running workers get the new model.")
]


def command(
    files: Sources = None,
    model: Target = None,
    broker: Workers = None,
    format: Format = None,
    config: Config = None,
) -> None:
    """Fit each client's session model, learned words, EM tags and leans."""
    settings = load_settings(config)
    # A variable left in the shell must not send a trial on files to the live workers.
    broker = broker or (None if files else os.environ.get("AISLEWISE_BROKER"))
    if not (files or broker):
        raise AislewiseError("Name the files to learn from, or the --broker whose topics to read.")
    if not (model or broker):
        raise AislewiseError("Say where the model goes: --model PATH, --broker HOST:PORT or both.")
    if model:
        _check_target(model)
    if files:
        histories = read_histories(files, format, settings)
    else:
        histories = cluster_histories(str(broker), settings)
    models = _fit(histories, settings)
    if not models and (broker or (model and model.exists())):
        raise AislewiseError("Nothing could be fitted, so any model in use stays as it is.")
    if model:
        save_models(models, model)
        echo(f"Wrote {model}." if models else f"Wrote {model}, which is empty and changes nothing.")
    if broker:
        _publish(models, broker, settings)


def _check_target(path: Path) -> None:
    """`train --model *.csv`, with the model's name forgotten, must not destroy an input."""
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a device or pipe"
        raise AislewiseError(f"--model takes the name of a file, and {path} is {what}.")
    if path.exists() and path.stat().st_size and not looks_like_model(path):
        raise AislewiseError(f"{path} exists and is not a model. Remove it, or name another file.")


def _fit(histories: Mapping[str, History], settings: Settings) -> dict[str, ShopModel]:
    """A client for which nothing could be fitted is left out."""
    models = {}
    for client_id, history in sorted(histories.items()):
        known = sum(customer.male is not None for customer in history.customers)
        echo(
            f"Client {client_id}: {len(history.customers):,} users, {known:,} of known gender; "
            f"{len(history.products):,} products"
        )
        model, outcomes = fit_shop(history, settings.shop(client_id))
        for part, fitted, detail in outcomes:
            echo(f"  {part:14} {'fitted' if fitted else 'not fitted':11} {detail}")
        if any(outcome.fitted for outcome in outcomes):
            models[client_id] = model
    return models


def _publish(models: Mapping[str, ShopModel], broker: str, settings: Settings) -> None:
    from aislewise.streams.kafka.published_models import publish_model

    for client_id, model in models.items():
        asyncio.run(publish_model(broker, settings, client_id, encode_models({client_id: model})))
        echo(f"Published the model of client {client_id} to {broker}.")

"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from aislewise.schemas.errors import AislewiseError

DEFAULT_BROKER = "127.0.0.1:9092"

Files = Annotated[list[Path], Argument(help="Input files; - is standard input.", allow_dash=True)]
Config = Annotated[
    Path | None, Option("--config", envvar="AISLEWISE_CONFIG", help="A TOML file of settings.")
]
Format = Annotated[
    str | None,
    Option("--format", envvar="AISLEWISE_FORMAT", help="The files' format, if it isn't evident."),
]
Broker = Annotated[
    str, Option("--broker", envvar="AISLEWISE_BROKER", help="Kafka's HOST:PORT, or several.")
]
State = Annotated[Path, Option("--state", envvar="AISLEWISE_STATE", help="The state folder.")]
Out = Annotated[Path, Option("--out", envvar="AISLEWISE_OUT", help="The folder to write to.")]
Model = Annotated[
    Path | None, Option("--model", envvar="AISLEWISE_MODEL", help="A model file from `train`.")
]
Client = Annotated[str, Option("--client", envvar="AISLEWISE_CLIENT", help="The shop's client_id.")]
Csv = Annotated[bool, Option("--csv", help="Also write each output as CSV.")]
MerchantFeed = Annotated[
    bool, Option("--merchant-feed", help="Also write a Google Merchant supplemental feed.")
]
# For the commands that work from either the state folder of `run` or Kafka.
RunState = Annotated[
    Path | None,
    Option("--state", envvar="AISLEWISE_STATE", help="The state folder of `run`, not Kafka."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]


def chosen_state(command: Context, state: Path | None) -> Path | None:
    """None means Kafka. What was typed wins over a variable."""
    broker_from, state_from = (
        getattr(command.get_parameter_source(name), "name", "") for name in ("broker", "state")
    )
    if state and broker_from == state_from:
        raise AislewiseError("Give --state or --broker, not both.")
    return None if broker_from == "COMMANDLINE" else state

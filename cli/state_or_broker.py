"""For the commands that work from either the embedded runner's state folder or Kafka."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from aislewise.schemas.errors import AislewiseError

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

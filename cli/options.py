"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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

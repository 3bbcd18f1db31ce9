"""The list of commands. Only the one that was asked for is imported."""

import sys
from importlib import import_module
from typing import Final

import typer

from aislewise.schemas.errors import AislewiseError

COMMANDS: Final = {
    "demo": "Run a simulated shop through the whole pipeline, with no broker.",
    "validate": "Say what is in input files, and what is wrong with them.",
    "run": "Run the pipeline over files, with no broker.",
    "worker": "Run one Faust worker. Start more to scale out.",
    "send": "Put files onto the input topics.",
    "export": "Write the output topics to files.",
    "resend": "Send dead letters again.",
    "serve": "Serve the HTTP API and the dashboard.",
    "train": "Fit a shop's models.",
    "evaluate": "Measure accuracy.",
    "explain": "Say why an item or a user has its tag.",
    "conflicts": "List items whose catalogue field, words and buyers disagree.",
    "schema": "Write a JSON Schema for every event.",
}


def main() -> None:
    app = typer.Typer(
        help="Streaming gender tags and filtered recommendations for online shops.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    asked = sys.argv[1] if len(sys.argv) > 1 else None
    for name, summary in COMMANDS.items():
        command = import_module(f"aislewise.cli.{name}").command if name == asked else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=summary)(command)
    try:
        app(prog_name="aislewise")
    except (AislewiseError, OSError) as error:
        sys.exit(f"aislewise: {error}")


if __name__ == "__main__":
    main()

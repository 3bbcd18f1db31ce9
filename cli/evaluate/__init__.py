"""Accuracy reports. Only the one that was asked for is imported."""

from importlib import import_module
from pathlib import Path
from typing import Any, Final

import typer
from typer.core import TyperGroup

from aislewise.schemas.settings import load_settings

REPORTS: Final = {
    "sessions": "How well sessions are classified.",
    "filter": "Which purchases the filter would have hidden, replayed day by day.",
    "thresholds": "What other thresholds would tag, remove and hide.",
    "shoppers": "How well purchases tell a gender that was withheld.",
    "em": "What Expectation-Maximization adds to the item tags.",
    "chance": "How many items are tagged where gender has no bearing.",
    "titles": "How well keywords read a labelled catalogue.",
    "words": "How well learned words tag half of a labelled catalogue.",
    "names": "How well first names are read.",
}


class _Reports(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(REPORTS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in REPORTS:
            return None
        app = typer.Typer(add_completion=False)
        report = import_module(f"aislewise.cli.evaluate.{cmd_name}").command
        app.command(cmd_name, short_help=REPORTS[cmd_name])(report)
        return typer.main.get_command(app)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*REPORTS, "--help"):
            args = [self._report_for(ctx, args), *args]
        return super().parse_args(ctx, args)

    def _report_for(self, ctx: Any, args: list[str]) -> str:
        # Of the two reports, only the filter's takes a model.
        if any(arg.partition("=")[0] == "--model" for arg in args):
            return "filter"
        return _evident_report(
            self.get_command(ctx, "sessions").make_context("sessions", list(args)).params
        )


def _evident_report(asked: dict[str, Any]) -> str:
    """Sessions if the files hold any views, and otherwise the filter."""
    from aislewise.cli.evaluate.events import has_views

    files = [Path(file) for file in asked["files"]]
    # A pipe can't be read twice.
    if not all(file.is_file() for file in files) or str(asked["format"]).lower() == "pakdd":
        return "sessions"
    settings = load_settings(asked["config"] and Path(asked["config"]))
    return "sessions" if has_views(files, asked["format"], settings) else "filter"


command = typer.Typer(
    cls=_Reports,
    no_args_is_help=True,
    help="Measure accuracy. With files and no report named: sessions, or with no views, filter.",
)

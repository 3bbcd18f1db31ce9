"""The tables that the reports print."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table

from aislewise.models.evaluation.labelled import Tally
from aislewise.models.evaluation.wording import Verdict
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2%}" if whole else "-"


def print_table(title: str, header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> None:
    table = Table("", box=None, pad_edge=False)
    for name in header:
        table.add_column(name, justify="right")
    for name, cells in rows.items():
        table.add_row(name, *cells)
    print(title)
    Console(width=100).print(table)


def print_tags(title: str, tallies: Mapping[str, Tally]) -> None:
    """A unisex item that is tagged male or female counts against precision."""
    header = ("Items", "Tagged", "Precision", "Recall", "Men's found", "Women's found")
    print_table(title, header, {name: _tag_cells(tally) for name, tally in tallies.items()})


def _tag_cells(tally: Tally) -> list[str]:
    gendered = tally.labelled(MALE, FEMALE)
    return [
        f"{gendered + tally.labelled(NEUTRAL):,}",
        share(tally.answered(MALE, FEMALE), gendered),
        share(tally.right(MALE, FEMALE), tally.tagged(MALE, FEMALE)),
        share(tally.right(MALE, FEMALE), gendered),
        share(tally.right(MALE), tally.labelled(MALE)),
        share(tally.right(FEMALE), tally.labelled(FEMALE)),
    ]


def print_mistakes(verdicts: Sequence[Verdict], most: int) -> None:
    for item, evidence in [verdict for verdict in verdicts if verdict.is_wrong][:most]:
        print(f"Labelled {item.label}: {item.title!r}. {evidence.reason if evidence else ''}")

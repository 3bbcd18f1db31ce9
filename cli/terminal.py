"""Printing a shop's own text, which may hold anything."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from msgspec import json
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from aislewise.schemas.tags import FEMALE, MALE

# Control characters, line separators, marks that turn text around, and bytes that were not text.
_UNSAFE: Final = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES: Final = {FEMALE: "bold magenta", MALE: "bold cyan"}


def plain(text: str, style: str = "") -> Text:
    r"""Neither markup nor escapes take effect.

    >>> print(plain("[red]Tee\x1b[2J"))
    [red]Tee\u001b[2J
    """
    return Text(escaped(text), style)


def tag_text(tag: str) -> Text:
    return Text(tag, _STYLES.get(tag, "bold"))


def table(*headings: str, numbers: Sequence[int] = ()) -> Table:
    """`numbers` are the indexes of the columns to align right."""
    made = Table(box=None, pad_edge=False, header_style="dim")
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="right" if index in numbers else "left", overflow="fold")
    return made


def show(parts: Iterable[RenderableType]) -> None:
    console = Console(highlight=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    # Tables pad every line to their width.
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def show_json(value: object) -> None:
    """On one line. The escapes are JSON's own, so it reads back the same."""
    print(escaped(json.encode(value).decode()))


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)

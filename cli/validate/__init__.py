"""`aislewise validate`: what is in input files, and what is wrong with them."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import msgspec
from typer import Exit, Option

from aislewise.cli import options
from aislewise.cli.terminal import escaped
from aislewise.cli.validate.survey import Report, survey
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import load_settings

AsJson = Annotated[bool, Option("--json", help="Print the report as JSON.")]


def command(
    files: options.Files,
    format: options.Format = None,
    as_json: AsJson = False,
    config: options.Config = None,
) -> None:
    """Say what is in input files, and what is wrong with them. Exits 1 if there are faults."""
    settings = load_settings(config)
    report = survey(read_files(files, format, settings), settings)
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        print("\n".join(map(escaped, _lines(report))))
    if report.faults:
        raise Exit(1)


def _lines(report: Report) -> Iterator[str]:
    for file, format in report.formats.items():
        yield f"{file}: read as {format}"
    yield ""
    rows = {
        "Events": _counts(report.events) or "none",
        "In passing": report.described and f"{report.described:,} descriptions of items",
        "Skipped": _counts(report.skipped),
        "Times": report.first_time and f"{report.first_time} to {report.last_time}",
        "Buyers": _buyers(report),
        "Anonymous": report.anonymous_purchases
        and f"{report.anonymous_purchases:,} purchases have no user_id, so they count for no tag",
        "Catalogue": _catalogue(report),
        "Faults": f"{sum(kind.count for kind in report.faults):,}",
    }
    yield from (f"{name:<11} {text}" for name, text in rows.items() if text)
    for kind in report.faults:
        yield ""
        yield f"{kind.count:,} like this: {kind.examples[0].reason}"
        for letter in kind.examples:
            yield f"  {letter.file} line {letter.line}: {' '.join(letter.record[:160].split())}"


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def _buyers(report: Report) -> str | None:
    if not report.buyers:
        return None
    known = (report.male_buyers + report.female_buyers) / report.buyers
    return (
        f"{report.buyers:,}, {known:.1%} with a known gender "
        f"({report.female_buyers:,} female, {report.male_buyers:,} male)"
    )


def _catalogue(report: Report) -> str | None:
    if not report.items:
        return None
    text = f"lacks {report.missing_items:,} of the {report.items:,} items viewed or bought"
    return f"{text}, such as {', '.join(report.missing_examples)}" if report.missing_items else text

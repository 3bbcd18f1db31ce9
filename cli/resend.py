"""`aislewise resend`: dead letters, sent again once the mapping or the record is mended."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from aislewise.cli.options import DEFAULT_BROKER, Broker, Config, Format
from aislewise.cli.terminal import escaped
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.source import Source
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.times import now
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.resending import Letters, Resender
from aislewise.streams.kafka.topics import Topics

File = Annotated[
    Path | None,
    Argument(help="A dead-letters.jsonl. By default the topic is read.", allow_dash=True),
]
DryRun = Annotated[bool, Option("--dry-run", help="Only say what would be sent.")]


def command(
    file: File = None,
    broker: Broker = DEFAULT_BROKER,
    format: Format = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Send the dead letters that can now be read. None is sent twice, and the rest stay."""
    settings = load_settings(config)
    resender = Resender(broker, settings, format)
    resender.resend(_from_file(file) if file else _from_topic(broker, settings), dry_run)
    report = resender.report
    verb = "Would send" if dry_run else "Sent"
    print(f"{verb} {report.letters:,} dead letters, as {report.events:,} events.")
    if report.before:
        print(f"Sent before, and left out: {report.before:,}")
    if report.skipped:
        print(f"Of no concern to the pipeline: {report.skipped:,}")
    if report.unreadable:
        print(f"Still unreadable: {report.unreadable.total():,}")
        for reason, count in report.unreadable.most_common(5):
            print(f"  {count:,}: {escaped(reason)}")


def _from_topic(broker: str, settings: Settings) -> Iterator[Letters]:
    for topic, records in read_to_end(broker, settings, [Topics(settings).outputs["dead-letters"]]):
        yield [
            (_letter(record.value or b"", f"Offset {record.offset} of {topic}"), record.timestamp)
            for record in records
        ]


def _from_file(path: Path) -> Iterator[Letters]:
    with Source(path) as source:
        written = path.stat().st_mtime_ns // 10**6 if source.can_reopen else now()
        for numbers, lines in source.lines():
            yield [
                (_letter(line, f"Line {number} of {source.name}"), written)
                for number, line in zip(numbers, lines, strict=True)
            ]


def _letter(raw: bytes, place: str) -> DeadLetter:
    try:
        return msgspec.json.decode(raw, type=DeadLetter, strict=False)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise AislewiseError(f"{place} is not a dead letter in JSON: {error}.") from None

"""`aislewise send`: files onto the input topics."""

import asyncio
import gc
import time
from collections.abc import Iterable

from aislewise.cli.file_report import FileReport
from aislewise.cli.options import DEFAULT_BROKER, Broker, Config, Files, Format
from aislewise.schemas.batch import Batch
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import Settings, load_settings
from aislewise.streams.kafka.backfill import Backfill
from aislewise.streams.kafka.sending import Sender


def command(
    files: Files,
    broker: Broker = DEFAULT_BROKER,
    format: Format = None,
    config: Config = None,
) -> None:
    """Put files onto the input topics. A line that can't be read goes to dead letters."""
    began = time.monotonic()
    settings = load_settings(config)
    report = FileReport()
    # A batch is many short-lived objects with no cycles, not worth searching one by one.
    gc.set_threshold(1_000_000)
    batches = report.watch(read_files(files, format, settings), files)
    by_type = _send(batches, broker, settings, report)
    heading = f"Sent {report.events:,} events to {broker} in {time.monotonic() - began:.1f} s."
    print(report.text(heading, {"Events": by_type}))
    report.check_each_file_was_read()


def _send(batches: Iterable[Batch], broker: str, settings: Settings, report: FileReport) -> str:
    sender = Sender(broker, settings)
    backfill = Backfill(sender)
    # Files are read outside the event loop, where Ctrl-C can interrupt a wait for a pipe.
    with asyncio.Runner() as runner:
        try:
            runner.run(sender.start())
            for batch in batches:
                report.note_dead(runner.run(backfill.send(batch)))
        except AislewiseError as error:
            if sent := backfill.sent.total():
                raise AislewiseError(
                    f"{error}\nAt least {sent:,} events had been sent. Repeats count once, so "
                    "the files can be sent again, but a repeated request is answered again."
                ) from None
            raise
        finally:
            runner.run(sender.stop())
    return ", ".join(f"{count:,} {kind}" for kind, count in backfill.sent.most_common())

"""Files in any format to batches of native events, whatever their size."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Final

from aislewise.schemas import times
from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import AislewiseError, Unreadable
from aislewise.schemas.formats import documents, merchant, shopify, snowplow
from aislewise.schemas.formats.pakdd import read_pakdd
from aislewise.schemas.formats.readers import NATIVE, format_named, recognise, record_reader
from aislewise.schemas.formats.sheet import Sheet
from aislewise.schemas.formats.shopify_buyers import OrderBuyers
from aislewise.schemas.formats.source import BOM, Run, Source, as_run
from aislewise.schemas.formats.translation import Translation
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.input import InputSettings

_SAMPLE_RECORDS: Final = 50
_JSON_NAME: Final = re.compile(r"(?i)\.(nd)?jsonl?(\.gz)?$")
_TABLE_NAME: Final = re.compile(r"(?i)\.[ct]sv(\.gz)?$")


def read_files(paths: Sequence[Path], format: str | None, settings: Settings) -> Iterator[Batch]:
    """Every file is opened and understood before the first batch. `-` is standard input.

    All of a file's records arrive at one instant, later than the file before it, so the result
    doesn't depend on where batches end. Those of a pipe arrive when they are read.
    """
    format = format and format_named(format, settings.input)
    if format == "pakdd":
        yield from read_pakdd(paths)
        return
    with ExitStack() as stack:
        buyers = stack.enter_context(closing(OrderBuyers()))
        pipes: dict[Path, _File] = {}
        for path in dict.fromkeys(paths):
            file = stack.enter_context(closing(_File(path, format, settings.input)))
            if not file.source.can_reopen:
                pipes[path] = file
                continue
            file.close()
            if file.format == "shopify":
                buyers.paths.append(path)
        now = 0
        for path in paths:
            now = max(now + 1, times.now())
            file = pipes.pop(path) if path in pipes else _File(path, format, settings.input)
            with closing(file):
                yield from file.batches(now, buyers.find)


class _File:
    def __init__(self, path: Path, format: str | None, settings: InputSettings) -> None:
        self.source, self._settings = Source(path), settings
        self._sheet: Sheet | None = None
        self._runs: Iterator[Run] = iter(())
        try:
            self.format = self._open(format)
        except AislewiseError as error:
            self.source.close()
            named = f"{self.source.name}: {error}" if isinstance(error, Unreadable) else error
            raise AislewiseError(named) from None

    def close(self) -> None:
        self.source.close()
        self._sheet, self._runs = None, iter(())

    def batches(self, now: int, buyer_of: shopify.BuyerOf) -> Iterator[Batch]:
        if self._sheet:
            yield from self._sheet.batches(now)
            return
        origin = Origin(file=str(self.source.path), format=self.format)
        translation = Translation(origin, self._settings.client_id)
        read = record_reader(self.format, self._settings, buyer_of)
        for numbers, records in self._runs:
            if not self.source.can_reopen:
                now = max(now, times.now())
            if self.format == NATIVE:
                arrivals = [now] * len(records)
                yield Batch(origin, records, numbers, arrivals, bytes_read=self.source.progress())
                continue
            for number, record in zip(numbers, records, strict=True):
                translation.add(read, record, number, now)
            if self.source.is_pipe or translation.is_full():
                yield translation.batch(self.source.progress())
        if self.format != NATIVE:
            yield translation.batch(self.source.progress())

    def _open(self, format: str | None) -> str:
        """Tell the layout from the content, and the format too unless one was asked for."""
        source, settings = self.source, self._settings
        start = source.head.removeprefix(BOM).lstrip()
        first_line = source.head.removeprefix(BOM).lstrip(b"\r\n").partition(b"\n")[0]
        format = format or ("snowplow" if snowplow.is_tsv(first_line) else None)
        is_xml = re.match(rb"<[?!A-Za-z]", start) and not _JSON_NAME.search(source.path.name)
        if is_xml and format in (None, "merchant", "items"):
            self._runs = map(as_run, merchant.entries(source))
            return "merchant"
        if self._is_table(start, format):
            self._sheet = Sheet(source, format, settings)
            return self._sheet.format
        if start.startswith((b"\xff\xfe{\0", b"\xff\xfe[\0", b"\xfe\xff\0", b"{\0", b"[\0")):
            raise Unreadable("The file is not UTF-8. If it is UTF-16, save it again as UTF-8.")
        runs = documents.runs(source, documents.WRAPPERS - _mapped_keys(settings))
        first: Run = next((run for run in runs if run[1]), ([], []))
        self._runs = chain([first], runs)
        if format in (None, "csv"):
            return recognise(first[1][:_SAMPLE_RECORDS], settings, source.path.name)
        return str(format)

    def _is_table(self, start: bytes, format: str | None) -> bool:
        name = self.source.path.name
        if _JSON_NAME.search(name) or format in (NATIVE, "segment", "ga4", "snowplow"):
            return False
        if _TABLE_NAME.search(name) or not start:
            return bool(_TABLE_NAME.search(name))
        # A line that isn't JSON may stand before those that are.
        return not re.search(rb'\A\[\s*[{\]]|^\s*\{\s*"', start[:4096], re.MULTILINE)


def _mapped_keys(settings: InputSettings) -> set[str]:
    """Where the mappings' paths begin. An object with such a list is a record, not a wrapper."""
    paths = (path for mapping in settings.mappings.values() for path in mapping.fields.values())
    return {re.split(r"[.\[]", path)[0] for path in paths}

"""JSON that isn't one record a line: an indented object, a list, or an API's wrapper of a list."""

import codecs
import json
import re
from collections.abc import Collection, Iterator
from typing import Final

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.source import BOM, RECORD_BYTES, Run, Source, as_run

WRAPPERS: Final = frozenset(
    ("orders", "refunds", "customers", "products", "users", "data", "results")
)
_OPENING: Final = re.compile(r'\[|\{\s*"(\w+)"\s*:\s*\[')
_CLOSING: Final = re.compile(r"\]\s*\}")
_DOCUMENT: Final = re.compile(r'\[\s*(\{|\]\s*$)|\{[ \t\r]*\n\s*"')
_WHOLE_LINES: Final = re.compile(r'^\{".*\}\s*(\n\{|\Z)', re.MULTILINE)
_BETWEEN: Final = re.compile(r"[\s,]*")
_decode_start: Final = json.JSONDecoder(strict=False).raw_decode


def runs(source: Source, wrappers: Collection[str]) -> Iterator[Run]:
    """The records of a JSON file, whether it is such a document or has one on each line."""
    if _is_document(source.head, wrappers):
        return map(as_run, _records(source, wrappers))
    return source.lines()


def _is_document(head: bytes, wrappers: Collection[str]) -> bool:
    text = head.removeprefix(BOM).decode(errors="replace").strip()
    opening = _OPENING.match(text)
    is_list = bool(_DOCUMENT.match(text) or (opening and opening[1] in wrappers))
    try:
        end = _decode_start(text)[1]
    except (ValueError, RecursionError):
        # It is either longer than the head, or a broken line with sound ones after it.
        return is_list and not _WHOLE_LINES.search(text)
    if "\n" in text[:end]:
        return is_list or text.startswith("{")
    # A list on the first line of many objects is just a bad line.
    return is_list and text[end:].lstrip()[:1] in ("", text[0])


def _records(source: Source, wrappers: Collection[str]) -> Iterator[list[tuple[int, bytes]]]:
    """Runs of records with their lines. Only one block of the file is in memory at a time.

    An object is a wrapper if its first key is one of `wrappers` and holds a list.
    """
    splitter = _Splitter(source.name, wrappers)
    decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
    for block in source.blocks():
        yield splitter.feed(decode(block))
        splitter.check(is_last=False)
    splitter.check(is_last=True)


class _Splitter:
    def __init__(self, name: str, wrappers: Collection[str]) -> None:
        self._name, self._wrappers = name, {None, *wrappers}
        self._rest, self._line = "", 1
        self._opening = ""
        self._problem = "the list is not closed"

    def feed(self, more: str) -> list[tuple[int, bytes]]:
        text, at, found = self._rest + more, 0, []
        while True:
            start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            self._line += text.count("\n", at, start)
            at = start
            if at == len(text):
                break
            try:
                end, is_record = self._step(text, at)
            except (ValueError, RecursionError) as error:
                self._problem = self._describe(error, text, at)
                break
            if is_record:
                found.append((self._line, text[at:end].encode(errors="surrogateescape")))
            self._line += text.count("\n", at, end)
            at = end
        self._rest = text[at:]
        return found

    def check(self, is_last: bool) -> None:
        """What didn't parse may just be cut off by the block's end, unless it is too long."""
        if len(self._rest) > RECORD_BYTES or (is_last and (self._rest or self._opening)):
            problem = self._problem if self._rest else "the list is not closed"
            raise AislewiseError(
                f"{self._name} is not valid JSON from line {self._line} on, or has a record of "
                f"over {RECORD_BYTES:,} bytes there: {problem}. The rest was not read."
            )

    def _step(self, text: str, at: int) -> tuple[int, bool]:
        """The end of the next piece, and whether that is a record or a list's punctuation."""
        opening = None if self._opening else _OPENING.match(text, at)
        if opening and opening[1] in self._wrappers:
            self._opening = text[at]
            return opening.end(), False
        if not (self._opening and text[at] == "]"):
            return _decode_start(text, at)[1], True
        if self._opening == "[":
            end = at + 1
        elif closing := _CLOSING.match(text, at):
            end = closing.end()
        else:
            # What follows a wrapper's list, such as a cursor, is read as the end of an object.
            stand_in = '{"":['
            end = at + _decode_start(stand_in + text[at:])[1] - len(stand_in)
        self._opening = ""
        return end, False

    def _describe(self, error: Exception, text: str, at: int) -> str:
        if isinstance(error, json.JSONDecodeError) and error.doc is text:
            return f"{error.msg.lower()} (line {self._line + text.count(chr(10), at, error.pos)})"
        return "it is cut short or nested too deeply"

"""A file or standard input as a stream of bytes, unpacked, whose start can be looked at."""

import gzip
import io
import os
import select
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from aislewise.schemas.errors import AislewiseError

# A vendor's record may hold many events, so it may be larger than one of them.
RECORD_BYTES: Final = 4 * 1024 * 1024
TOO_LONG: Final = f"The record is longer than {RECORD_BYTES:,} bytes."
BOM: Final = b"\xef\xbb\xbf"
_HEAD_BYTES: Final = 256 * 1024

# Some records, after the numbers of the lines where they start.
Run = tuple[Sequence[int], list[bytes]]


class Source(io.RawIOBase):
    """`head` is the start of the content, which reading then gives again.

    From a pipe, `head` and `blocks` hold what has arrived so far, so events don't wait for others.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        is_input = str(path) == "-"
        self.name = "standard input" if is_input else str(path)
        try:
            raw = io.FileIO(sys.stdin.fileno() if is_input else path, closefd=not is_input)
        except OSError as error:
            raise AislewiseError(f"Can't read {path}: {error.strerror}.") from None
        self._file = io.BufferedReader(raw)
        self.is_pipe = not stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
        self.can_reopen = not (is_input or self.is_pipe)
        is_gzip = self._file.peek(2).startswith(b"\x1f\x8b")
        self._content = gzip.GzipFile(fileobj=self._file) if is_gzip else self._file
        self._unpacked = self._reported = 0
        self.head = self._arrived(_HEAD_BYTES)
        while len(self.head) < _HEAD_BYTES and b"\n" not in self.head.lstrip():
            if not (more := self._arrived(_HEAD_BYTES)):
                break
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread or self._arrived(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size], self._unread = data[:size], data[size:]
        return size

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()

    def progress(self) -> int:
        """The bytes on disk that were read since the last call."""
        before, self._reported = (
            self._reported,
            self._unpacked if self.is_pipe else self._file.tell(),
        )
        return self._reported - before

    def blocks(self) -> Iterator[bytes]:
        """The content without its byte-order mark, a few megabytes at a time."""
        yield self.head.removeprefix(BOM)
        while block := self._arrived(RECORD_BYTES):
            yield block

    def lines(self) -> Iterator[Run]:
        """Runs of lines that aren't blank, with their numbers.

        A line past `RECORD_BYTES` is cut short, but stays longer than that.
        """
        first, rest = 1, b""
        for block in self.blocks():
            lines = block.split(b"\n")
            lines[0] = rest if len(rest) > RECORD_BYTES else rest + lines[0]
            rest = lines.pop()
            yield _filled(first, lines)
            first += len(lines)
        yield _filled(first, [rest])

    def _arrived(self, size: int) -> bytes:
        try:
            data = self._waiting(size) if self.is_pipe else self._content.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise AislewiseError(f"{self.name} is a damaged gzip file: {error}.") from None
        self._unpacked += len(data)
        return data

    def _waiting(self, size: int) -> bytes:
        data = bytearray(self._content.read1(size))
        # A writer that keeps up refills the pipe within this wait, so its batches stay large.
        while data and len(data) < size and select.select([self._file], [], [], 0.002)[0]:
            if not (more := self._content.read1(size - len(data))):
                break
            data += more
        return bytes(data)


def as_run(records: list[tuple[int, bytes]]) -> Run:
    return [number for number, _ in records], [record for _, record in records]


def _filled(first: int, lines: list[bytes]) -> Run:
    if all(lines) and not any(map(bytes.isspace, lines)):
        return range(first, first + len(lines)), lines
    numbers = [number for number, line in enumerate(lines, first) if line.strip()]
    return numbers, [lines[number - first] for number in numbers]

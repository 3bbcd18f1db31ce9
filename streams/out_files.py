"""The folder of outputs that `run` and `export` write."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Final, Self

from msgspec import Struct, json

from aislewise.schemas.outputs import OUTPUT_TOPICS
from aislewise.streams.rocks import RocksStore
from aislewise.streams.spreadsheets import write_csv, write_merchant_feed
from aislewise.streams.stage import entries_of

_SESSIONS_IN_MEMORY: Final = 500_000
# The last field of a session tag, and left out unless it is true.
_WITHDRAWN: Final = b'"withdrawn":true}'

_encoder: Final = json.Encoder()


class OutFiles:
    """`<topic>.jsonl` for each output topic, with the last word on each session and window.

    The files appear when the `with` block ends without an error. `lines` then counts them.
    """

    def __init__(self, folder: Path, csv: bool = False, merchant_feed: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._csv, self._merchant_feed = folder, csv, merchant_feed
        self._draft = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
        self._files = {
            topic: (self._draft / f"{topic}.jsonl").open("wb") for topic in OUTPUT_TOPICS
        }
        self._sessions: dict[bytes, bytes] = {}
        self._windows: dict[bytes, bytes] = {}
        self._spilled: RocksStore | None = None
        self.lines: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self._finish()
        finally:
            for file in self._files.values():
                file.close()
            if self._spilled:
                self._spilled.close()
            shutil.rmtree(self._draft)

    def write(self, topic: str, key: bytes, value: bytes) -> None:
        if topic == "session-tags":
            self._sessions[key] = value
            self._spill(_SESSIONS_IN_MEMORY)
        elif topic == "drift":
            self._windows[key] = value
        else:
            self._files[topic].write(value + b"\n")
            self.lines[topic] += 1

    def write_events(self, topic: str, records: Sequence[tuple[bytes, Struct | None]]) -> None:
        if topic == "session-tags":
            encode = _encoder.encode
            self._sessions.update([(key, encode(tag)) for key, tag in records])
            self._spill(_SESSIONS_IN_MEMORY)
        else:
            self.write_values(topic, [value for _, value in records if value])

    def write_values(self, topic: str, values: Iterable[Struct]) -> None:
        remaining = iter(values)
        while some := list(islice(remaining, 5_000)):
            self._files[topic].write(_encoder.encode_lines(some))
            self.lines[topic] += len(some)

    def _spill(self, above: int) -> None:
        if len(self._sessions) > above:
            self._spilled = self._spilled or RocksStore(self._draft / "sessions")
            self._spilled.write(self._sessions)
            self._sessions.clear()

    def _last_revisions(self) -> Iterator[bytes]:
        if self._spilled is None:
            return iter(self._sessions.values())
        self._spill(0)
        return (value for _, value in entries_of(self._spilled, b""))

    def _finish(self) -> None:
        sessions = self._files["session-tags"]
        for value in self._last_revisions():
            if not value.endswith(_WITHDRAWN):
                sessions.write(value + b"\n")
                self.lines["session-tags"] += 1
        self._files["drift"].writelines(self._windows[key] + b"\n" for key in sorted(self._windows))
        self.lines["drift"] += len(self._windows)
        for topic, file in self._files.items():
            file.close()
            path = Path(file.name).replace(self._folder / f"{topic}.jsonl")
            if self._csv:
                write_csv(path)
        if self._merchant_feed:
            write_merchant_feed(self._folder / "item-tags.jsonl")

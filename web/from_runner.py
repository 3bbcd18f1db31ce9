"""The server with the embedded runner inside it."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Final

from msgspec import Struct, json

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Event
from aislewise.schemas.keys import ANONYMOUS, ITEM, USER, make_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.times import now
from aislewise.streams.embedded import Runner, Sink
from aislewise.web.board import FOLLOWED, Board
from aislewise.web.tasks import first_to_end
from aislewise.web.traffic import SAMPLE_SECONDS

_SLICE: Final = 2_000
_IDLE_SECONDS: Final = 0.2
# Between two slices of background work, so that requests get their turn.
_REST_SECONDS: Final = 0.02


@dataclass(slots=True)
class _Record:
    key: bytes
    value: bytes | None


def batch_of(events: Iterable[Event]) -> Batch:
    values = list(map(json.encode, events))
    return Batch(Origin(), values, range(len(values)), [now()] * len(values))


def sink_to(board: Board) -> Sink:
    """The board gets the same records as it would from Kafka."""

    def sink(topic: str, outputs: Sequence[tuple[bytes, Struct | None]]) -> None:
        if topic in FOLLOWED:
            board.follow(topic, [_Record(key, json.encode(v) if v else None) for key, v in outputs])

    return sink


class RunnerSource:
    """The runner's sink must be `sink_to(board)`. It runs on the event loop, in short steps."""

    staleness = 0.0

    def __init__(self, board: Board, runner: Runner) -> None:
        self.board, self._runner = board, runner
        self._waiting: list[Event] = []
        self._handled = 0
        self._failure: AislewiseError | None = None

    def offer(self, events: Iterable[Event]) -> None:
        """Queue events that needn't be durable."""
        self._waiting += events

    async def run(self) -> None:
        await self._load()
        self.board.ready = True
        await first_to_end(self._work(), self._sample())

    async def submit(self, event: Event) -> bool:
        try:
            self._feed([event])
            self._runner.save()
        except AislewiseError as error:
            # The board may now show what the folder lacks, so the server must not go on.
            self._failure, self.board.ready = error, False
            raise
        return True

    async def _load(self) -> None:
        for topic in FOLLOWED:
            outputs = self._runner.current(topic)
            while some := list(islice(outputs, _SLICE)):
                self.board.follow(topic, [_Record(_key(v), json.encode(v)) for v in some])
                await asyncio.sleep(0)

    async def _work(self) -> None:
        while self._failure is None:
            events, self._waiting = self._waiting, []
            self._feed(events)
            await asyncio.sleep(
                _REST_SECONDS if self._runner.do_chore() or events else _IDLE_SECONDS
            )
        raise self._failure

    def _feed(self, events: list[Event]) -> None:
        self._runner.feed(batch_of(events))
        self._handled += len(events)

    async def _sample(self) -> None:
        while True:
            self.board.traffic.note(self._handled, len(self._waiting))
            await asyncio.sleep(SAMPLE_SECONDS)


def _key(output: Struct) -> bytes:
    """The board reads the keys of tags only."""
    if isinstance(output, ItemTag):
        return make_key(output.client_id, ITEM, output.item_id)
    if isinstance(output, UserTag):
        kind = ANONYMOUS if output.user_id is None else USER
        return make_key(output.client_id, kind, output.user_id or output.anonymous_id or "")
    return b""

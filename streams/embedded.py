"""The same stages in one process, with no broker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final, Self

from msgspec import Struct, json

from aislewise.models.model import ShopModel, decode_models, encode_models
from aislewise.schemas.batch import Batch
from aislewise.schemas.settings import Settings
from aislewise.schemas.times import now
from aislewise.streams.buffered import MemoryStore, Table
from aislewise.streams.context import Context
from aislewise.streams.embedded_state import embedded_state, read_only_state
from aislewise.streams.rocks import RocksStore
from aislewise.streams.stage import Effects, entries_of
from aislewise.streams.stages.drift.reports import stored_reports
from aislewise.streams.stages.intake import Intake
from aislewise.streams.topology import BROADCASTS, STAGES

Sink = Callable[[str, Sequence[tuple[bytes, Struct | None]]], None]

_PUBLISHED_BY: Final = {"user-tags": "shoppers", "item-tags": "items", "balance": "clients"}
# The prefixes are stored, so they never change.
_PREFIXES: Final = {
    "shoppers": b"s",
    "items": b"i",
    "clients": b"c",
    "shelf": b"h",
    "balance": b"b",
    "models": b"m",
}
_REQUEST: Final = b'"recommendation"'
_STEP_BYTES: Final = 24 * 2**20
_PENDING_KEYS: Final = 400_000
# Catching up before each request would rescore every item each time. It is paid for from a
# credit, counted in records checked, that each event adds a little to.
_FIRST_CREDIT: Final = 500_000
_CREDIT_PER_EVENT: Final = 0.25
_COST_OF_CATCHING_UP: Final = 100


class Runner:
    """Without a state folder, everything stays in memory.

    The folder keeps each client's last model, since its tags rest on it. `sink` gets each step's
    outputs, a topic at a time. With `draft`, the folder changes only if the `with` block ends
    without an error; otherwise `settle` stores everything so far. Without `drift`, `settle` makes
    no drift reports, which survey every item. Without `fresh_answers`, tags are not brought up to
    date for a request.
    """

    def __init__(
        self,
        settings: Settings,
        state: Path | None = None,
        models: Mapping[str, ShopModel] | None = None,
        sink: Sink = lambda topic, records: None,
        clock: Callable[[], int] = now,
        draft: bool = False,
        read_only: bool = False,
        drift: bool = True,
        fresh_answers: bool = True,
    ) -> None:
        self.context = Context(settings, 1, clock, restate_sessions=True)
        self._sink, self._drift, self._fresh_answers = sink, drift, fresh_answers
        self._open = ExitStack()
        self._store: MemoryStore | RocksStore = MemoryStore()
        if state:
            opening = read_only_state(state) if read_only else embedded_state(state, draft)
            self._store = self._open.enter_context(opening)
        self.tables = {name: Table(self._store, prefix) for name, prefix in _PREFIXES.items()}
        for _, stored in entries_of(self.tables["models"]):
            self.context.set_models(decode_models(stored))
        for client_id, model in (models or {}).items():
            self.context.set_models({client_id: model})
            if state and not read_only:
                self.tables["models"].pending[client_id.encode()] = encode_models(
                    {client_id: model}
                )
        for topic in BROADCASTS:
            for key, value in entries_of(self.tables[topic]):
                self.context.follow(topic, key, value)
        self._intake = Intake(self.context)
        self._stages = {
            name: build(self.context, self.tables[name], 0) for name, build in STAGES.items()
        }
        self._waiting: defaultdict[str, list[Any]] = defaultdict(list)
        self._gathered = 0
        self._credit: float = _FIRST_CREDIT

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0] is None:
            self.close()
        else:
            self._open.__exit__(*error)

    def feed(self, batch: Batch) -> None:
        self.feed_all([batch])

    def feed_all(self, batches: Iterable[Batch]) -> None:
        """Batches are gathered into larger steps, which cost less for each event."""
        for batch in batches:
            self._gather(batch)
            if self._gathered >= _STEP_BYTES:
                self._end_step()
        self._end_step()

    def settle(self) -> None:
        """Finish the background work, as a worker does once its input is idle, and store all."""
        self._do_chores()
        self.context.settling = self._drift
        self._do_chores()
        self.context.settling = False
        self._flush()

    def do_chore(self) -> bool:
        """Do one slice of the background work that is due, and say whether there was any."""
        return self._do_slice(hurry=False) is not None

    def save(self) -> None:
        """Store everything so far, safe from a loss of power."""
        self._flush()
        if isinstance(self._store, RocksStore):
            self._store.sync()

    def current(self, topic: str) -> Iterator[Struct]:
        """The present value of every key of a compacted topic, or the stored drift reports."""
        self._flush()
        if topic == "drift":
            return stored_reports(self.tables["clients"])
        return self._stages[_PUBLISHED_BY[topic]].current()

    def close(self) -> None:
        with self._open:
            self._flush()

    def _gather(self, batch: Batch) -> None:
        """A request is answered from the events before it, as far as the credit lasts."""
        start, joined = 0, b"".join(batch.values)
        self._gathered += len(joined)
        has_requests = self._fresh_answers and _REQUEST in joined
        self._credit = min(_FIRST_CREDIT, self._credit + _CREDIT_PER_EVENT * len(batch.values))
        for edge, is_request in _edges_of_requests(batch.values) if has_requests else ():
            if self._credit > 0:
                self._take_in(batch, start, edge)
                self._drain()
                start = edge
                self._credit -= _COST_OF_CATCHING_UP + (self._do_chores() if is_request else 0)
        self._take_in(batch, start, len(batch.values))
        if batch.faults:
            self._intake.add(Batch(batch.origin, (), (), (), batch.faults))
        if has_requests:
            self._end_step()

    def _take_in(self, batch: Batch, start: int, end: int) -> None:
        part = (batch.values[start:end], batch.positions[start:end], batch.times[start:end])
        self._intake.add(Batch(batch.origin, *part))

    def _end_step(self) -> None:
        self._drain()
        self._gathered = 0
        if sum(len(table.pending) for table in self.tables.values()) > _PENDING_KEYS:
            self._flush()

    def _drain(self) -> None:
        """Later stages go first, so that the catalogue is known before the views beside it."""
        self._apply("", self._intake.finish())
        while self._waiting:
            name = next(name for name in reversed(self._stages) if name in self._waiting)
            self._apply(name, self._stages[name].process(self._waiting.pop(name)))

    def _do_chores(self) -> int:
        """Returns how many records were checked."""
        cost = 0
        while (checked := self._do_slice(hurry=True)) is not None:
            cost += checked
        return cost

    def _do_slice(self, hurry: bool) -> int | None:
        for name, stage in reversed(self._stages.items()):
            # Drift is reported once the input has ended, so that no window is half read.
            if name == "clients" and hurry and not self.context.settling:
                continue
            if stage.has_chores(hurry):
                self._flush()
                effects = stage.do_chores()
                self._apply(name, effects)
                self._drain()
                return effects.checked
        return None

    def _apply(self, name: str, effects: Effects) -> None:
        if effects.changes:
            self.tables[name].pending.update(effects.changes)
        for (stage, _), records in effects.routed.items():
            self._waiting[stage] += records
        for topic, outputs in effects.outputs.items():
            if topic in BROADCASTS:
                for key, output in outputs:
                    value = None if output is None else json.encode(output)
                    self.tables[topic].pending[key] = value
                    self.context.follow(topic, key, value)
            if topic != "shelf":
                self._sink(topic, outputs)

    def _flush(self) -> None:
        """Only between drains, when no record is on its way from one stage to another."""
        changes: dict[bytes, bytes | None] = {}
        for table in self.tables.values():
            changes |= table.take_pending()
        if changes:
            self._store.write(changes)


def _edges_of_requests(values: Sequence[bytes]) -> Iterator[tuple[int, bool]]:
    """Where each run of requests starts (True) and ends (False)."""
    was_request = False
    for index, value in enumerate(values):
        if (_REQUEST in value) != was_request:
            was_request = not was_request
            yield index, was_request

"""One shop's events in memory, for the reports that put them through the pipeline repeatedly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace
from typer import echo

from aislewise.cli.evaluate.options import only_client
from aislewise.cli.file_report import FileReport
from aislewise.models.training.history import History
from aislewise.models.training.shop import fit_shop
from aislewise.schemas.batch import Batch
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import AislewiseError, Unreadable
from aislewise.schemas.events import Erase, Event, Purchase, User, View
from aislewise.schemas.formats.files import read_files
from aislewise.schemas.settings import Settings
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.streams.embedded import Runner
from aislewise.streams.history import feed, histories
from aislewise.streams.stages.dead_letters import dead_letter


class ShopEvents(NamedTuple):
    client_id: str
    settings: Settings
    events: list[Event]

    def before_and_after_training(self, topic: str) -> tuple[list[Any], list[Any]]:
        """A compacted topic's values with no model, and with one trained on these events."""
        runner, history = self._run(self.events)
        before = list(runner.current(topic))
        model, _ = fit_shop(history, self.settings.shop(self.client_id))
        runner.context.set_models({self.client_id: model})
        runner.settle()
        return before, list(runner.current(topic))

    def known_users(self) -> dict[str, bool]:
        """Whether each user who counts as male or female is male."""
        profiles = (event for event in self.events if isinstance(event, User | Erase))
        users = self._run(profiles)[1].customers
        return {user.user_id: user.male for user in users if user.male is not None}

    def withholding(self, user_ids: set[str]) -> "ShopEvents":
        """The same shop, less all that those users said about their gender."""
        return self._replace(
            events=[
                replace(event, gender=UNSET, first_name=UNSET, shops_for=UNSET)
                if isinstance(event, User) and str(event.user_id) in user_ids
                else event
                for event in self.events
            ]
        )

    def _run(self, events: Iterable[Event]) -> tuple[Runner, History]:
        runner = Runner(self.settings, drift=False, fresh_answers=False)
        feed(runner, events)
        return runner, histories(runner).get(self.client_id) or History()


def read_shop(
    files: list[Path], format: str | None, settings: Settings, client: str | None
) -> ShopEvents:
    report = FileReport()
    shops: defaultdict[str, list[Event]] = defaultdict(list)
    for batch in report.watch(read_files(files, format, settings), files):
        for event in _decoded(batch, report):
            named = event.client_id not in (None, "")
            shops[str(event.client_id) if named else DEFAULT_CLIENT].append(event)
    report.check_each_file_was_read()
    echo(report.text(f"Read {report.events:,} events.", {}), err=True)
    client = client or only_client(shops) or DEFAULT_CLIENT
    if not any(isinstance(event, Purchase) for event in shops[client]):
        raise AislewiseError(f"The files hold no purchases for the client {client!r}.")
    return ShopEvents(client, settings, shops[client])


def has_views(files: list[Path], format: str | None, settings: Settings) -> bool:
    events = (_decoded(batch, FileReport()) for batch in read_files(files, format, settings))
    return any(isinstance(event, View) for some in events for event in some)


def _decoded(batch: Batch, report: FileReport) -> Iterator[Event]:
    faults = [(fault.position, fault.reason, fault.record) for fault in batch.faults]
    for raw, position in zip(batch.values, batch.positions, strict=True):
        try:
            yield decode_event(raw, batch.origin.role)
        except Unreadable as error:
            faults.append((position, str(error), raw))
    report.note_dead(dead_letter(batch.origin, *fault) for fault in sorted(faults))

"""All that the server knows, built from the output topics' records."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from msgspec import json

from aislewise.schemas.drift import Drift
from aislewise.schemas.keys import split_key
from aislewise.schemas.outputs import Balance
from aislewise.schemas.settings import Settings
from aislewise.streams.tag_view import TAG_TOPICS, Keyed, TagView
from aislewise.web.catalogue import Catalogue
from aislewise.web.traffic import Traffic

FOLLOWED: Final = (*TAG_TOPICS, "balance", "drift")
WINDOWS_KEPT: Final = 100

_decode_balance: Final = json.Decoder(Balance).decode
_decode_drift: Final = json.Decoder(Drift).decode


class ClientBoard:
    """`version` moves with each change of an item, the balance or a drift report."""

    def __init__(self) -> None:
        self.catalogue = Catalogue()
        self.balance: Balance | None = None
        # Oldest first, each in its latest revision.
        self.windows: list[Drift] = []
        self.version = self.drift_version = 0
        self._changed = asyncio.Event()

    @property
    def has_alert(self) -> bool:
        """In one of the two newest windows, since the newest may have only just begun."""
        return any(window.alert for window in self.windows[-2:])

    def note_change(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed.clear()

    def add_report(self, report: Drift) -> None:
        others = [each for each in self.windows if each.window_start != report.window_start]
        self.windows = sorted([*others, report], key=lambda each: each.window_start)[-WINDOWS_KEPT:]
        self.drift_version += 1

    async def wait_for_change(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()


class Board:
    """`ready` is for the source to set, once it has handed over all that came before."""

    def __init__(self, settings: Settings, simulated: bool = False) -> None:
        self.settings, self.simulated = settings, simulated
        self.tags = TagView(settings)
        self.traffic = Traffic()
        self.ready = False
        self.clients: defaultdict[str, ClientBoard] = defaultdict(ClientBoard)

    def client(self, client_id: str) -> ClientBoard:
        """Asking about a client that doesn't exist leaves nothing behind."""
        return self.clients.get(client_id) or ClientBoard()

    def follow(self, topic: str, records: Sequence[Keyed]) -> None:
        if topic == "user-tags":
            self.tags.follow(topic, records)
        elif topic == "item-tags":
            self._follow_items(records)
        else:
            for value in filter(None, (record.value for record in records)):
                output = _decode_drift(value) if topic == "drift" else _decode_balance(value)
                client = self.clients[output.client_id]
                if isinstance(output, Drift):
                    client.add_report(output)
                else:
                    client.balance = output
                client.note_change()

    def _follow_items(self, records: Sequence[Keyed]) -> None:
        before = [
            (client_id, item_id, self.tags.items(client_id).get(item_id))
            for client_id, _, item_id in map(split_key, {record.key: 0 for record in records})
        ]
        self.tags.follow("item-tags", records)
        for client_id, item_id, old in before:
            new = self.tags.items(client_id).get(item_id)
            self.clients[client_id].catalogue.replace(old, new, is_news=self.ready)
        for client_id in {client_id for client_id, _, _ in before}:
            self.clients[client_id].note_change()

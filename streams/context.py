"""What all of a process's stages share: settings, models, and the broadcast topics' contents."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Final

from msgspec import json

from aislewise.models.counts import CountRule
from aislewise.models.digest import digest
from aislewise.models.keywords.reader import Keywords, load_keywords
from aislewise.models.model import ShopModel
from aislewise.models.names.table import Names, load_names
from aislewise.models.shelf import Shelf
from aislewise.schemas.keys import ANONYMOUS, ITEM, USER, make_key, split_key
from aislewise.schemas.outputs import Balance
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.state import ShelfEntry
from aislewise.schemas.times import now
from aislewise.streams.quiet_clock import QuietClock

_decode_entry: Final = json.Decoder(ShelfEntry).decode
_decode_balance: Final = json.Decoder(Balance).decode


class Shop:
    """One client. Its digests tell a stage whether stored conclusions still hold."""

    def __init__(self, client_id: str, settings: ShopSettings) -> None:
        self.client_id = client_id
        self.settings = settings
        self.settings_digest = digest(settings)
        self.idle_millis = round(settings.session_idle_minutes * 60_000)
        self.window_millis = max(1, round(settings.drift_window_hours * 3_600_000))
        self.key_prefix = {kind: make_key(client_id, kind, "") for kind in (USER, ANONYMOUS, ITEM)}
        self.shelf = Shelf()
        self.shelf_digest = 0
        self.model: ShopModel | None = None
        self.model_digest = 0
        self.set_balance(Balance(client_id, 0, 0, 1.0))

    @cached_property
    def keywords(self) -> Keywords:
        return load_keywords(self.settings.keyword_languages, self.settings.keyword_files)

    @cached_property
    def names(self) -> Names:
        return load_names(self.settings.name_tables)

    def set_balance(self, balance: Balance) -> None:
        self.balance = balance
        self.rule = CountRule(self.settings, balance)

    def set_model(self, model: ShopModel) -> None:
        self.model = model
        self.model_digest = digest(model.digest)

    def shelve(self, item_id: str, entry: ShelfEntry | None) -> None:
        if old := self.shelf.entries.get(item_id):
            self.shelf_digest ^= digest(item_id, old)
        self.shelf.put(item_id, entry)
        if new := self.shelf.entries.get(item_id):
            self.shelf_digest ^= digest(item_id, new)


class Context:
    """With `restate_sessions`, a view publishes its session's tag even when that is unchanged."""

    def __init__(
        self,
        settings: Settings,
        partitions: int,
        clock: Callable[[], int] = now,
        restate_sessions: bool = False,
    ) -> None:
        self.settings = settings
        self.partitions = partitions
        self.clock = clock
        self.quiet_clock = QuietClock()
        self.restate_sessions = restate_sessions
        # True while the input is known to be complete, so that drift waits for nothing more.
        self.settling = False
        self.shops: dict[str, Shop] = {}
        # A bad keyword file or name table stops the start, not the stream.
        for own in (settings.defaults, *settings.clients.values()):
            load_keywords(own.keyword_languages, own.keyword_files)
            if own.name_tables:
                load_names(own.name_tables)

    def shop(self, client_id: str) -> Shop:
        shop = self.shops.get(client_id)
        if shop is None:
            # Both of a worker's threads may meet a client for the first time.
            shop = self.shops.setdefault(client_id, Shop(client_id, self.settings.shop(client_id)))
        return shop

    def set_models(self, models: Mapping[str, ShopModel]) -> None:
        for client_id, model in models.items():
            self.shop(client_id).set_model(model)

    def follow(self, topic: str, key: bytes, value: bytes | None) -> None:
        """Take in one record of a broadcast topic."""
        if topic == "shelf":
            client_id, _, item_id = split_key(key)
            self.shop(client_id).shelve(item_id, _decode_entry(value) if value else None)
        else:
            client_id = key.decode()
            balance = _decode_balance(value) if value else Balance(client_id, 0, 0, 1.0)
            self.shop(client_id).set_balance(balance)

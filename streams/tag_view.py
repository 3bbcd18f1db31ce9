"""The published tags in memory, and the workers' filter over them."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Final, Protocol

from msgspec import Struct, json

from aislewise.models.filter import Filtered, filter_items
from aislewise.models.shelf import Shelf
from aislewise.schemas.keys import ANONYMOUS, SEPARATOR, USER, make_key, split_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.settings import Settings
from aislewise.schemas.state import ShelfEntry
from aislewise.schemas.tags import (
    DEFAULT_CLIENT,
    FIRM_SOURCES,
    NEUTRAL,
    FilterMode,
    Tag,
    UserSource,
)

TAG_TOPICS: Final = ("item-tags", "user-tags")

Id = str | int


class Keyed(Protocol):
    """A record of a compacted topic. A value of None is a tombstone."""

    key: bytes
    value: bytes | None


class _Verdict(Struct, frozen=True, gc=False):
    """A user's tag without their ids, so that all users with the same one can share it."""

    tag: Tag
    source: UserSource
    p_male: float
    reason: str


_decode_item: Final = json.Decoder(ItemTag).decode
_decode_verdict: Final = json.Decoder(_Verdict).decode
_SEPARATOR: Final = SEPARATOR.encode()


class _Tags:
    def __init__(self) -> None:
        self.shelf = Shelf()
        self.items: dict[str, ItemTag] = {}
        self.visitors: dict[bytes, _Verdict] = {}


_NO_TAGS: Final = _Tags()


class TagView:
    """With `clients`, it keeps only theirs. It is for one thread at a time."""

    def __init__(self, settings: Settings, clients: Collection[str] | None = None) -> None:
        self._settings = settings
        if isinstance(clients, str):
            clients = [clients]
        self._only = None if clients is None else frozenset(clients)
        self._clients: dict[str, _Tags] = {}
        self._shared = lru_cache(maxsize=1 << 16)(lambda verdict: verdict)
        self._shared_text = lru_cache(maxsize=1 << 14)(lambda text: text)

    def follow(self, topic: str, records: Iterable[Keyed]) -> None:
        """Take in records of one of `TAG_TOPICS`."""
        if topic == "item-tags":
            for record in records:
                client_id, _, item_id = split_key(record.key)
                if tags := self._kept(client_id):
                    tag = _decode_item(record.value) if record.value else None
                    self._put_item(tags, item_id, tag)
            return
        prefix, tags = None, None
        for record in records:
            key = record.key
            if not (prefix and key.startswith(prefix)):
                client = key.partition(_SEPARATOR)[0]
                prefix, tags = client + _SEPARATOR, self._kept(client.decode())
            if tags and record.value:
                tags.visitors[key] = self._shared(_decode_verdict(record.value))
            elif tags:
                tags.visitors.pop(key, None)

    def filter(
        self,
        items: Iterable[Id],
        user_id: Id | None = None,
        *,
        anonymous_id: Id | None = None,
        client_id: str = DEFAULT_CLIENT,
        limit: int | None = None,
        context_item_id: Id | None = None,
        mode: FilterMode | None = None,
    ) -> Filtered:
        """What a worker would answer. As there, every id comes back as a string."""
        tags, key = self._of(client_id), _visitor_key(client_id, user_id, anonymous_id)
        verdict = tags.visitors.get(key)
        if isinstance(items, str) or (limit is not None and limit < 0):
            raise ValueError("Give a list of item ids, and no negative limit.")
        return filter_items(
            [f"{item}" for item in items],
            verdict.tag if verdict else NEUTRAL,
            key,
            tags.shelf,
            self._settings.shop(client_id),
            limit,
            None if context_item_id is None else str(context_item_id),
            mode,
        )

    def user(
        self,
        user_id: Id | None = None,
        *,
        anonymous_id: Id | None = None,
        client_id: str = DEFAULT_CLIENT,
    ) -> UserTag | None:
        key = _visitor_key(client_id, user_id, anonymous_id)
        if (verdict := self._of(client_id).visitors.get(key)) is None:
            return None
        _, kind, own_id = split_key(key)
        ids = (own_id, None) if kind == USER else (None, own_id)
        return UserTag(client_id, verdict.tag, verdict.source, verdict.p_male, verdict.reason, *ids)

    def item(self, item_id: Id, *, client_id: str = DEFAULT_CLIENT) -> ItemTag | None:
        """The tag that the filter goes by, which for most variants is their product's."""
        tags, item_id = self._of(client_id), str(item_id)
        return tags.items.get(tags.shelf.deciding_id(item_id)) or tags.items.get(item_id)

    def items(self, client_id: str = DEFAULT_CLIENT) -> Mapping[str, ItemTag]:
        """Each item's tag as published."""
        return self._of(client_id).items

    def count_visitors(self, client_id: str = DEFAULT_CLIENT) -> int:
        return len(self._of(client_id).visitors)

    def _of(self, client_id: str) -> _Tags:
        tags = self._clients.get(client_id)
        if tags is None and self._only is not None and client_id not in self._only:
            raise ValueError(f"The client {client_id!r} is not among those followed.")
        return tags or _NO_TAGS

    def _kept(self, client_id: str) -> _Tags | None:
        if client_id not in self._clients and (self._only is None or client_id in self._only):
            self._clients[client_id] = _Tags()
        return self._clients.get(client_id)

    def _put_item(self, tags: _Tags, item_id: str, tag: ItemTag | None) -> None:
        if tag is None:
            tags.items.pop(item_id, None)
            tags.shelf.put(item_id, None)
            return
        tag.client_id, tag.reason = self._shared_text(tag.client_id), self._shared_text(tag.reason)
        old = tags.items.get(item_id)
        tags.items[tag.item_id] = tag
        # Most records only bring new counts.
        if old is None or _entry(old) != _entry(tag):
            tags.shelf.put(tag.item_id, _entry(tag))


def _entry(tag: ItemTag) -> ShelfEntry:
    decided = None if tag.source == "none" else tag.tag
    firm = tag.source in FIRM_SOURCES
    return ShelfEntry(decided, tag.children, tag.variant_ids, tag.product_id, firm=firm)


def _visitor_key(client_id: str, user_id: Id | None, anonymous_id: Id | None) -> bytes:
    if user_id is not None and user_id != "":
        return make_key(client_id, USER, str(user_id))
    return make_key(client_id, ANONYMOUS, "" if anonymous_id is None else str(anonymous_id))

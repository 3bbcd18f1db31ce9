"""Putting native events on their input topics."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final, Self

import msgspec

from aislewise.schemas.events import INPUT_TOPICS, Event, Item, Override
from aislewise.schemas.keys import ANONYMOUS, ITEM, USER, make_key, partition_of
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.settings import Settings
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.streams.kafka.connection import check_connection
from aislewise.streams.kafka.producing import Message, Producer
from aislewise.streams.kafka.topics import Topics, ensure_topics

# Marks an event that is already native, on a topic that may be set to a vendor's format.
NATIVE_HEADER: Final = ("aislewise-format", b"native")

# An event, its JSON, and its record's timestamp or None for now.
Outgoing = tuple[Event, bytes, int | None]


class Sender:
    """Every send returns once Kafka has acknowledged all of it, or raises AislewiseError.

    A topic is created when it is first needed. Use `start` and `stop`, or `async with`.
    """

    def __init__(self, broker: str, settings: Settings, transactional_id: str | None = None):
        self._broker, self._settings = broker, settings
        self._topics = Topics(settings)
        self._topic_of = {
            kind: self._topics.inputs[role]
            for role, kinds in INPUT_TOPICS.items()
            for kind in kinds
        }
        self._counts: dict[str, int] = {}
        self.producer = Producer(broker, settings, transactional_id)

    async def start(self) -> None:
        await check_connection(self._broker, self._settings)
        await self.producer.start()

    async def stop(self) -> None:
        await self.producer.stop()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def send_events(self, events: Iterable[Event]) -> None:
        await self.send_encoded([(event, msgspec.json.encode(event), None) for event in events])

    async def send_encoded(self, outgoing: list[Outgoing]) -> None:
        """One visitor's or item's events share a partition, so they keep their order.

        Records have no key, or a compacted input topic would quietly drop all but the last.
        """
        kinds = {type(event) for event, _, _ in outgoing}
        await self._ensure({self._topic_of[kind] for kind in kinds})
        messages: defaultdict[tuple[str, int], list[Message]] = defaultdict(list)
        for event, raw, time in outgoing:
            topic = self._topic_of[type(event)]
            partition = partition_of(_owner(event), self._counts[topic])
            messages[topic, partition].append((None, raw, time))
        await self.producer.write(messages, [NATIVE_HEADER])

    async def send_dead_letters(self, letters: Iterable[DeadLetter]) -> None:
        topic = self._topics.outputs["dead-letters"]
        await self._ensure({topic})
        messages: list[Message] = [
            (one.client_id.encode(), msgspec.json.encode(one), None) for one in letters
        ]
        await self.producer.write({(topic, 0): messages})

    async def _ensure(self, topics: set[str]) -> None:
        if unknown := topics - self._counts.keys():
            self._counts |= await ensure_topics(self._broker, self._settings, unknown)


def _owner(event: Event) -> bytes:
    client_id = str(event.client_id or DEFAULT_CLIENT)
    if isinstance(event, (Item, Override)):
        return make_key(client_id, ITEM, str(event.item_id))
    if event.user_id is None or event.user_id == "":
        return make_key(client_id, ANONYMOUS, str(getattr(event, "anonymous_id", "")))
    return make_key(client_id, USER, str(event.user_id))

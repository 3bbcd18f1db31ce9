"""What the workers know, brought into an embedded runner for training. Kafka is only read.

The input topics keep a few days, and a user's gender, refusal or erasure is usually older. So the
workers' changelogs go in first, and the input topics on top for whatever the workers haven't
reached. That is safe because repeats don't matter.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import msgpack

from aislewise.schemas.events import Erase, Event, Item, User
from aislewise.schemas.keys import USER, partition_of, split_key
from aislewise.schemas.records import ProfileChanged, check_version
from aislewise.schemas.settings import Settings
from aislewise.schemas.state import ItemState, Profile
from aislewise.streams.buffered import MemoryStore
from aislewise.streams.context import Context
from aislewise.streams.embedded import Runner
from aislewise.streams.history import feed
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.tables import OFFSETS_KEY
from aislewise.streams.kafka.topics import Topics, existing_topics
from aislewise.streams.stage import Store, entries_of
from aislewise.streams.stages.shopper import decode_shopper
from aislewise.streams.stages.shoppers import Shoppers
from aislewise.streams.stages.tagging import LISTING


@contextmanager
def workers_state(broker: str, runner: Runner) -> Iterator[None]:
    """Fill an empty runner from the changelogs, if there are any. Feed it the inputs inside.

    Only facts are copied. Counts and tags are worked out afresh, so they agree with each other
    whatever was on its way between stages, and owe nothing to the workers' present model.
    """
    settings = runner.context.settings
    counts = asyncio.run(existing_topics(broker, settings))
    changelogs = Topics(settings).changelogs
    shoppers, items = (
        _read_changelog(broker, settings, changelogs[stage], counts.get(changelogs[stage], 0))
        for stage in ("shoppers", "items")
    )
    # An event with no fields changes nothing, but has its stage go over that client's records.
    feed(runner, [*_copy_listings(items, runner), *_copy_shoppers(shoppers, runner)])
    runner.settle()
    yield
    runner.settle()
    feed(runner, list(_erasures(shoppers, runner)))


def _read_changelog(broker: str, settings: Settings, topic: str, partitions: int) -> list[Store]:
    stores = [MemoryStore() for _ in range(partitions)]
    for _, records in read_to_end(broker, settings, [topic]) if partitions else ():
        changes = {record.key: record.value for record in records}
        if offsets := changes.get(OFFSETS_KEY):
            check_version(offsets[0], f"The state in {topic}")
        stores[records[0].partition].write(changes)
    return list(stores)


def _copy_listings(stores: Sequence[Store], runner: Runner) -> Iterable[Event]:
    table, unread = runner.tables["items"].pending, msgpack.encode(ItemState(listed=True))
    nudges = {}
    for key, value in _entries(stores):
        client_id, _, item_id, *suffix = split_key(key)
        if suffix and key.endswith(LISTING):
            table[key], table[key.removesuffix(LISTING)] = value, unread
            nudges[client_id] = Item(client_id=client_id, item_id=item_id)
    runner.save()
    return nudges.values()


def _copy_shoppers(stores: Sequence[Store], runner: Runner) -> Iterable[Event]:
    table, nudges = runner.tables["shoppers"].pending, {}
    for key, value in _entries(stores):
        client_id, kind, user_id, *suffix = split_key(key)
        if suffix:
            table[key] = value
            continue
        shopper = decode_shopper(value)
        shopper.counted = ""
        table[key] = msgpack.encode(shopper)
        if kind == USER:
            nudges[client_id] = User(client_id=client_id, user_id=user_id)
    runner.save()
    return nudges.values()


def _erasures(stores: Sequence[Store], runner: Runner) -> Iterator[Event]:
    """Only a keyed hash is left of an erased user, so their partition's stage is asked."""
    asked: defaultdict[int, list[ProfileChanged]] = defaultdict(list)
    for key, _ in entries_of(runner.tables["shoppers"]) if stores else ():
        _, kind, _, *suffix = split_key(key)
        partition = partition_of(key, len(stores))
        if kind == USER and not suffix and stores[partition].get_many([key]) == [None]:
            asked[partition].append(ProfileChanged(key, 0, "", Profile(birth_year=(1, 1))))
    context = Context(runner.context.settings, len(stores))
    for partition, records in asked.items():
        accepted = Shoppers(context, stores[partition], partition).process(records).changes
        for client_id, _, user_id in (split_key(r.key) for r in records if r.key not in accepted):
            yield Erase(client_id=client_id, user_id=user_id)


def _entries(stores: Sequence[Store]) -> Iterator[tuple[bytes, bytes]]:
    return (entry for store in stores for entry in entries_of(store))

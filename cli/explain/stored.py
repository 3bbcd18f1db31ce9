"""What the stages have stored, read from outside and left as it is."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aislewise.models.model import ShopModel, decode_models
from aislewise.schemas.records import check_version
from aislewise.schemas.settings import Settings
from aislewise.streams.context import Context, Shop
from aislewise.streams.embedded import Runner
from aislewise.streams.topology import BROADCASTS


class Stored(NamedTuple):
    """`get(stage, keys)` gives the values in a stage's table."""

    shop: Shop
    get: Callable[[str, list[bytes]], list[bytes | None]]


@contextmanager
def in_folder(
    state: Path, client_id: str, settings: Settings, models: Mapping[str, ShopModel]
) -> Iterator[Stored]:
    with Runner(settings, state, models, read_only=True) as runner:
        yield Stored(
            runner.context.shop(client_id), lambda stage, keys: runner.tables[stage].get_many(keys)
        )


@contextmanager
def in_kafka(
    broker: str, client_id: str, settings: Settings, models: Mapping[str, ShopModel]
) -> Iterator[Stored]:
    """Without a model of the caller's, it is the one that was published to the workers."""
    from aislewise.streams.kafka.follower import read_to_end
    from aislewise.streams.kafka.published_models import ModelAssembler
    from aislewise.streams.kafka.topics import Topics

    topics, context, assembler = Topics(settings), Context(settings, 1), ModelAssembler()
    kinds = {topics.outputs[kind]: kind for kind in BROADCASTS}
    published: dict[str, bytes] = {}
    for topic, records in read_to_end(broker, settings, [*kinds, topics.models]):
        for record in records:
            if topic == topics.models:
                published |= assembler.add(record.key, record.value)
            elif record.key:
                context.follow(kinds[topic], record.key, record.value)
    if client_id in published:
        context.set_models(decode_models(published[client_id], f"The model in {topics.models}"))
    context.set_models(models)
    yield Stored(context.shop(client_id), partial(_from_changelog, broker, settings))


def _from_changelog(
    broker: str, settings: Settings, stage: str, keys: list[bytes]
) -> list[bytes | None]:
    from aislewise.streams.kafka.follower import read_to_end
    from aislewise.streams.kafka.tables import OFFSETS_KEY
    from aislewise.streams.kafka.topics import Topics

    changelog = Topics(settings).changelogs[stage]
    found: dict[bytes, bytes | None] = dict.fromkeys(keys)
    for _, records in read_to_end(broker, settings, [changelog]):
        for record in records:
            if record.key in found:
                found[record.key] = record.value
            elif record.key == OFFSETS_KEY:
                check_version(record.value[0], f"The state in {changelog}")
    return [found[key] for key in keys]

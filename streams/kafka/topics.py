"""Every topic's name and configuration, and creating or checking them."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Final

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import INPUT_TOPICS
from aislewise.schemas.outputs import COMPACTED_TOPICS, OUTPUT_TOPICS
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.kafka import DEFAULT_PARTITIONS
from aislewise.schemas.times import DAY
from aislewise.streams.kafka.connection import open_admin

log = logging.getLogger(__name__)

ANSWERS: Final = "answers"
STAGE_NAMES: Final = ("shoppers", "items", "clients", ANSWERS)
# Producers fill a record batch up to here, which is under Kafka's default limit.
BATCH_BYTES: Final = 1_000_000
# The limit on topics made here. It leaves room for one record that is larger than a batch.
MESSAGE_BYTES: Final = 4 * 2**20
_HISTORY_DAYS: Final = 90


class Topics:
    """The names in use. Dictionaries are keyed by the name without its prefix, or by stage.

    `roles` gives each input topic's key in `INPUT_TOPICS`. Inputs may share a topic: its role is
    then one that names a vendor's format, or else None, so that no type goes without saying.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.inputs = {role: self._name(role) for role in INPUT_TOPICS}
        self.shelf, self.models, self.resent = map(self._name, ("shelf", "models", "resent"))
        # Everything that `Effects.outputs` can name.
        self.outputs = {kind: self._name(kind) for kind in (*OUTPUT_TOPICS, "shelf")}
        self.repartitions = {stage: self._name(f"{stage}-repartition") for stage in STAGE_NAMES}
        self.changelogs = {stage: self._name(f"{stage}-changelog") for stage in STAGE_NAMES}
        self.staged = [*self.repartitions.values(), *self.changelogs.values()]
        self.roles = {name: self._role(name) for name in self.inputs.values()}
        self.of_workers = [*self.roles, *self.outputs.values(), *self.staged, self.models]
        self.group_id = self.scoped("workers")
        # Also how long a tombstone is kept: local state that is older may have missed one.
        self.retention_ms = round(settings.kafka.retention_days * DAY)
        for name, count in Counter([*self.of_workers, self.resent]).items():
            if count > 1:
                raise AislewiseError(f"Bad setting (topics): only inputs can share {name}.")

    def scoped(self, name: str) -> str:
        """A group id or a transactional id, apart from those of another prefix."""
        return self._settings.topics.prefix + name

    def first_stage(self, topic: str) -> str:
        """The stage that takes an input topic's requests and keeps its offsets.

        Requests that share a topic with other events keep their place among them.
        """
        roles = [role for role, name in self.inputs.items() if name == topic]
        return ANSWERS if roles == ["recommendations"] else "shoppers"

    def _name(self, kind: str) -> str:
        return getattr(self._settings.topics, kind.replace("-", "_")) or self.scoped(kind)

    def _role(self, name: str) -> str | None:
        roles = [role for role, own in self.inputs.items() if own == name]
        formats = {f: role for role, f in self._settings.input.topics.items() if role in roles}
        if len(formats) > 1:
            raise AislewiseError(f"Bad setting (input): the topic {name} has two formats.")
        formats.pop("native", None)
        return roles[0] if len(roles) == 1 else next(iter(formats.values()), None)

    def config(self, name: str) -> dict[str, str]:
        """What a topic is created with."""
        # Neither retention nor compaction touches a segment until it is closed.
        config: dict[str, object] = {"max.message.bytes": MESSAGE_BYTES, "segment.ms": DAY}
        if name not in self.roles:
            # Both go by record timestamps, so a worker's clock must have no say in them.
            config["message.timestamp.type"] = "LogAppendTime"
        compacted = [self.outputs[kind] for kind in COMPACTED_TOPICS]
        if name in (*compacted, *self.changelogs.values(), self.shelf, self.models):
            config["cleanup.policy"] = "compact"
            config["max.compaction.lag.ms"] = DAY
            config["delete.retention.ms"] = self.retention_ms
            # Small segments are compacted sooner, which keeps a restore short.
            config["segment.bytes"] = 64 * 2**20
        else:
            names_nobody = name in (self.outputs["drift"], self.resent)
            config["cleanup.policy"] = "delete"
            config["retention.ms"] = max(self.retention_ms, names_nobody * _HISTORY_DAYS * DAY)
        return {key: str(value) for key, value in config.items()}

    def partitions(self, name: str, usual: int) -> int:
        small = (self.outputs["balance"], self.outputs["drift"], self.models, self.resent)
        return 1 if name in small else usual


async def ensure_topics(
    broker: str, settings: Settings, only: Collection[str] | None = None
) -> dict[str, int]:
    """Create the missing topics, check the others, and give each one's partition count.

    That is for every topic that a worker uses, or `only` for some. Processes may race to do it.
    """
    topics = Topics(settings)
    names = list(only or topics.of_workers)
    async with open_admin(broker, settings) as admin:
        counts = await partition_counts(admin)
        if missing := [name for name in names if name not in counts]:
            present = next((counts[name] for name in topics.staged if name in counts), None)
            usual = present or settings.kafka.partitions or DEFAULT_PARTITIONS
            await _create(admin, settings, {n: topics.partitions(n, usual) for n in missing})
            counts = await _await_topics(admin, missing, settings.kafka.request_timeout_seconds)
        configs = await _configs(admin, [name for name in names if name not in topics.roles])
    staged = {name: counts[name] for name in topics.staged if name in names}
    problems = list(_partition_problems(staged, settings.kafka.partitions))
    for name, config in configs.items():
        problems += _config_problems(name, config, topics.config(name))
    if problems:
        raise AislewiseError("\n  ".join(["The topics can't be used as they are:", *problems]))
    _warn_of_retention(topics, configs)
    return {name: counts[name] for name in names}


async def existing_topics(broker: str, settings: Settings) -> dict[str, int]:
    """The partition count of every topic that this login can see."""
    async with open_admin(broker, settings) as admin:
        return await partition_counts(admin)


async def partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    # Asking for a topic by name would make the broker create it, with the wrong configuration.
    described = await admin.describe_topics()
    return {each["topic"]: len(each["partitions"]) for each in described if each["partitions"]}


async def _create(admin: AIOKafkaAdminClient, settings: Settings, counts: dict[str, int]) -> None:
    topics = Topics(settings)
    copies = settings.kafka.replication or min(3, len((await admin.describe_cluster())["brokers"]))
    in_sync = {"min.insync.replicas": "2" if copies > 2 else "1"}
    response = await admin.create_topics(
        [
            NewTopic(name, count, copies, topic_configs=topics.config(name) | in_sync)
            for name, count in counts.items()
        ]
    )
    refused = [
        f"{name}: {message or errors.for_code(code).__name__}"
        for name, code, message in response.topic_errors
        if code not in (0, errors.TopicAlreadyExistsError.errno)
    ]
    if refused:
        heading = "These topics are missing or hidden from this login, and can't be created:"
        raise AislewiseError("\n  ".join([heading, *refused]))


async def _await_topics(
    admin: AIOKafkaAdminClient, names: list[str], seconds: float
) -> dict[str, int]:
    """Brokers hear of a new topic a moment after it is created."""
    async with asyncio.timeout(seconds):
        while not (counts := await partition_counts(admin)).keys() >= set(names):
            await asyncio.sleep(0.05)
    return counts


async def _configs(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, dict[str, str]]:
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    configs = {}
    for response in await admin.describe_configs(resources):
        for code, _, _, name, entries in response.resources:
            if code == errors.TopicAuthorizationFailedError.errno:
                raise AislewiseError(f"This login needs the DescribeConfigs right on {name}.")
            # Otherwise only a broker that hasn't yet heard of a new topic fails.
            if not code:
                configs[name] = {entry[0]: entry[1] for entry in entries}
    return configs


def _partition_problems(staged: Mapping[str, int], setting: int | None) -> Iterable[str]:
    counts = set(staged.values())
    if len(counts) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in staged.items())
        yield f"The stage topics must have one partition count, but {listed}."
    elif setting and counts - {setting}:
        yield (
            f"The setting partitions is {setting}, but the stage topics have {counts.pop()}. "
            "State is divided by that count, so it can't change: use a new prefix for another."
        )


def _config_problems(name: str, found: dict[str, str], wanted: dict[str, str]) -> Iterable[str]:
    if (policy := found["cleanup.policy"]) != wanted["cleanup.policy"]:
        yield (
            f"{name} has cleanup.policy={policy}, which would lose records. "
            f"Set cleanup.policy={wanted['cleanup.policy']}."
        )
    if int(limit := found.get("max.message.bytes", MESSAGE_BYTES)) < BATCH_BYTES:
        yield f"{name} has max.message.bytes={limit}. Set max.message.bytes={MESSAGE_BYTES}."


def _warn_of_retention(topics: Topics, configs: dict[str, dict[str, str]]) -> None:
    """Whoever made a topic by hand may have chosen its retention, so this is no refusal."""
    for name, found in configs.items():
        wanted = topics.config(name)
        differing = [
            f"{key}={found[key]} (not {value})"
            for key, value in wanted.items()
            if key.endswith(".ms") and found.get(key, value) != value
        ]
        if differing:
            log.warning(
                "%s has %s, which changes how long an erased user's traces stay.",
                name,
                ", ".join(differing),
            )

"""What lasts from one of a worker's terms to the next."""

from collections.abc import Mapping
from dataclasses import dataclass

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.context import Context
from aislewise.streams.kafka.broadcasts import Broadcasts
from aislewise.streams.kafka.faust_internals.batch_app import BatchApp
from aislewise.streams.kafka.health import Health
from aislewise.streams.kafka.tables import StageTable
from aislewise.streams.kafka.topics import Topics


@dataclass
class Workplace:
    app: BatchApp
    context: Context
    topics: Topics
    # Each topic's number of partitions.
    counts: Mapping[str, int]
    broadcasts: Broadcasts
    health: Health
    topic_ids: Mapping[str, str] | None = None

    @property
    def tables(self) -> list[StageTable]:
        return [table for table in self.app.tables.values() if isinstance(table, StageTable)]

    def note_topic_ids(self, ids: Mapping[str, str]) -> None:
        """A broker may bring a deleted topic back by itself, and only a start checks its config."""
        for topic, known in (self.topic_ids or {}).items():
            if ids[topic] != known and topic not in self.topics.roles:
                raise AislewiseError(f"{topic} was deleted and made anew. Start the worker again.")
        self.topic_ids = ids

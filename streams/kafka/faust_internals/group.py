"""Faust's consumer as a member of the group that fetches nothing, and who gets which partition."""

from typing import Any, Final

from aiokafka import AIOKafkaConsumer
from faust.assignor.partition_assignor import PartitionAssignor
from faust.transport.drivers import aiokafka as driver
from mode import Service

from aislewise.streams.kafka.faust_internals.transactions import Membership

_METADATA_AGE_MS: Final = 30_000
_REBALANCE_MS: Final = 60_000


class Assignor(PartitionAssignor):
    """Gives partition n of any input to the owner of stage partition n modulo their number.

    Faust would deal out each partition count by itself, but an input's offset is kept in a
    stage's table. The stage topics keep Faust's sticky assignment.
    """

    def _get_copartitioned_groups(self, topics: Any, cluster: Any, subscriptions: Any) -> Any:  # type: ignore[override]
        self._changelog = min(self.app.tables.changelog_topics)
        self._counts = {topic: len(cluster.partitions_for_topic(topic) or ()) for topic in topics}
        return super()._get_copartitioned_groups({self._changelog}, cluster, subscriptions)

    def _global_table_standby_assignments(self, assignments: Any, counts: Any) -> Any:
        for assignment in assignments.values():
            owned = set(assignment.actives.get(self._changelog, ()))
            assignment.actives = {
                topic: [n for n in range(count) if owned and n % counts[self._changelog] in owned]
                for topic, count in self._counts.items()
            }
        return assignments


class _Listener(driver.ConsumerRebalanceListener):
    async def on_partitions_assigned(self, assigned: Any) -> None:
        consumer = self._thread._ensure_consumer()
        consumer.pause(*assigned)
        group = consumer._coordinator
        membership = Membership(group.group_id, group.generation, group.member_id)
        self._thread.app.membership = membership  # type: ignore[attr-defined]
        await super().on_partitions_assigned(assigned)


class _Thread(driver.AIOKafkaConsumerThread):
    """Heartbeats come from this thread, so a long step of a stage doesn't miss them."""

    def _create_worker_consumer(self, transport: Any) -> Any:
        """Faust's own would not share the connection options of every other client."""
        app: Any = self.app
        session_ms = round(app.conf.broker_session_timeout * 1000)
        # A join is answered when the slowest member has finished its turn.
        options = app.client_options | {"request_timeout_ms": _REBALANCE_MS + 5000}
        return AIOKafkaConsumer(
            **options,
            group_id=app.conf.id,
            partition_assignment_strategy=[app.assignor],
            enable_auto_commit=False,
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 10),
            rebalance_timeout_ms=_REBALANCE_MS,
            metadata_max_age_ms=_METADATA_AGE_MS,
            consumer_timeout_ms=_METADATA_AGE_MS,
        )

    @Service.task
    async def _raise_group_errors(self) -> None:
        """aiokafka reports them only to a poll, and leaves the group if none comes."""
        while not self.should_stop:
            await self.sleep(1)
            if not self.should_stop:
                await self._ensure_consumer().getmany()


class _Consumer(driver.Consumer):
    RebalanceListener = _Listener

    def _new_consumer_thread(self) -> Any:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def verify_all_partitions_active(self) -> None:
        """Faust would log that no fetch was ever sent."""


class Transport(driver.Transport):
    Consumer = _Consumer

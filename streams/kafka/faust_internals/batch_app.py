"""A Faust app whose agents are handed whole fetches, and whose commits are left to its owner.

Faust's fetcher makes four tasks for each record. Its recovery drops or repeats input when it
ends, and waits for ever for an offset that is a transaction's marker. Neither runs here.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import faust
from aiokafka import TopicPartition
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.types import TP, TopicT
from faust.types.tuples import Message

from aislewise.streams.kafka.faust_internals.group import Assignor, Transport
from aislewise.streams.kafka.faust_internals.transactions import Membership

Handler = Callable[[Any], Awaitable[None]]


class Owner(Protocol):
    """Whoever fetches, restores and commits in Faust's stead."""

    def on_assigned(self, membership: Membership, partitions: set[TopicPartition]) -> None: ...

    async def on_revoked(self) -> None:
        """Return once the partitions are no longer worked on."""


class _Delivery:
    """What an agent's stream yields."""

    def __init__(self, work: object) -> None:
        self._work = work
        # Set by the agent, or by a sender that has given up.
        self.done = asyncio.Event()
        self.error: Exception | None = None

    async def handle(self, function: Handler) -> None:
        """An error goes to the sender. Faust would acknowledge the event and restart the agent."""
        try:
            if not self.done.is_set():
                await function(self._work)
        except Exception as error:
            self.error = error
        self.done.set()
        # An idle agent holds on to its last event.
        del self._work


class _Tables(TableManager):
    """Faust's, without its recovery and without a second's sleep at the start."""

    async def on_start(self) -> None:
        await self._update_channels()

    def on_partitions_revoked(self, revoked: set[TP]) -> None:
        pass

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        for table in self.values():
            await table.on_rebalance(assigned, revoked, newly_assigned, generation_id)


class _Boot(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class BatchApp(faust.App):
    BootStrategy = _Boot
    owner: Owner
    membership: Membership

    def __init__(
        self, group: str, folder: Path, options: Mapping[str, Any], session_seconds: float
    ) -> None:
        self.client_options = options
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            # Faust takes the first for a template, and would put a relative second inside it.
            datadir=str(folder).replace("{", "{{").replace("}", "}}"),
            tabledir=folder.absolute(),
            broker_session_timeout=session_seconds,
            canonical_url="aislewise://worker",
            key_serializer="raw",
            value_serializer="raw",
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            PartitionAssignor=Assignor,
            TableManager=_Tables,
        )

    def batch_topic(self, name: str) -> TopicT:
        return self.topic(name, key_type=bytes, value_type=bytes, acks=False)

    def batch_agent(self, name: str, topic: str, function: Handler) -> None:
        """An agent that calls `function` with whatever is delivered for its topic."""

        async def agent(deliveries: Any) -> None:
            async for delivery in deliveries:
                await delivery.handle(function)

        self.agent(self.batch_topic(topic), name=name)(agent)

    async def deliver(self, partition: TopicPartition, work: object) -> None:
        """Hand `work` to the agent of an assigned partition's topic, and wait until it is done."""
        delivery: Any = _Delivery(work)
        generation = self.consumer_generation_id
        message = Message(*partition, 0, 0, 0, None, None, delivery, None, 0, 0)  # type: ignore[call-arg]
        message.generation_id = generation
        route: Callable[[Message], Awaitable[None]] = self.topics.on_message
        try:
            await route(message)
            await delivery.done.wait()
        finally:
            delivery.done.set()
        if delivery.error:
            raise delivery.error

    def _new_transport(self) -> Any:
        return Transport(self.conf.broker_consumer, self)

    async def _on_partitions_revoked(self, revoked: set[TP]) -> None:
        """Faust's signal comes only after it has emptied the agents' queues, in mid-turn."""
        await self.owner.on_revoked()
        await super()._on_partitions_revoked(revoked)

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await super()._on_partitions_assigned(assigned, generation_id)
        if not self.should_stop:
            self.flow_control.resume()
            self.owner.on_assigned(self.membership, {TopicPartition(*each) for each in assigned})

    def on_rebalance_return(self) -> None:
        """Faust's recovery would end the rebalance."""
        super().on_rebalance_return()
        self.on_rebalance_end()

    def _on_rebalance_when_stopped(self) -> None:
        """Faust would close the consumer from the wrong thread, without leaving the group."""

"""Reading whole topics from their beginning, and then keeping up with them."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack
from typing import Any, Final, Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.connection import client_options
from aislewise.streams.kafka.topics import existing_topics

Records = list[ConsumerRecord]

_POLL_MS: Final = 250
_CHECK_SECONDS: Final = 1.0
# Kafka's default for a producer, in seconds.
_LONGEST_TRANSACTION: Final = 60
# Keeps one call of the callback short, since it holds up the event loop.
_MOST_RECORDS: Final = 10_000


class Follower:
    """Hands every committed record of some topics to `on_records(topic, records)`.

    It joins no group and commits nothing. Each call has records of one partition, in order, and
    runs on the event loop. The topics must exist. It waits out a broker that is away; an error
    that waiting won't mend, or one from the callback, ends it, and `wait` and `catch_up` raise
    that. Use `start` and `stop`, or `async with`.
    """

    def __init__(
        self,
        broker: str,
        settings: Settings,
        topics: Iterable[str],
        on_records: Callable[[str, Records], object],
    ) -> None:
        self._broker, self._settings = broker, settings
        self._topics = list(topics)
        self._on_records = on_records
        self._handed: dict[TopicPartition, int] = {}
        self._polled = asyncio.Event()
        self._complete_at = -math.inf
        self._moved_at = time.monotonic()
        self._cleanup = AsyncExitStack()

    @property
    def caught_up(self) -> bool:
        """Whether it has reached the end at least once."""
        return self._complete_at > -math.inf

    @property
    def staleness(self) -> float:
        """All that was committed this many seconds ago has been handed over.

        About a second at most when all is well, and infinite until it has caught up.
        """
        return time.monotonic() - self._complete_at

    async def start(self) -> None:
        counts = await existing_topics(self._broker, self._settings)
        if missing := [topic for topic in self._topics if topic not in counts]:
            raise AislewiseError(
                f"Kafka at {self._broker} shows no topic {', '.join(missing)}. A worker creates "
                "the topics: check that one has run, the prefix, and this login's rights."
            )
        async with AsyncExitStack() as cleanup:
            self._reader = await self._consumer(cleanup, "read_committed")
            # The committed end stops at the oldest open transaction, and later ones may have
            # committed behind it. Only a consumer of uncommitted records is told the true end.
            self._gauge = await self._consumer(cleanup, "read_uncommitted")
            self._assign(counts)
            self._task = asyncio.create_task(self._run())
            cleanup.push_async_callback(_cancel, self._task)
            self._cleanup = cleanup.pop_all()

    async def stop(self) -> None:
        await self._cleanup.aclose()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def wait(self) -> None:
        """Never returns, but raises the error that ends the follower."""
        await asyncio.shield(self._task)

    async def catch_up(self, patience: float = math.inf) -> None:
        """Return once all that was committed before this call has been handed over.

        That includes waiting for the transactions now open to end. It raises AislewiseError
        after `patience` seconds without progress.
        """
        began = time.monotonic()
        reached = asyncio.create_task(self._reach_end())
        try:
            while not reached.done():
                if self._task.done():
                    self._task.result()
                if time.monotonic() - max(began, self._moved_at) > patience:
                    raise AislewiseError(
                        f"Kafka at {self._broker} gave nothing for {patience:g} seconds before "
                        "the end of the topics. It is down, or a transaction was left open."
                    )
                await asyncio.wait(
                    [reached, self._task], timeout=1, return_when=asyncio.FIRST_COMPLETED
                )
            reached.result()
        finally:
            await _cancel(reached)

    async def _consumer(self, cleanup: AsyncExitStack, isolation: str) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(
            **client_options(self._broker, self._settings),
            isolation_level=isolation,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            fetch_max_bytes=8 * 2**20,
            metadata_max_age_ms=30_000,
        )
        cleanup.push_async_callback(_close, consumer)
        try:
            await consumer.start()
        except errors.KafkaError as error:
            raise AislewiseError(f"Kafka at {self._broker} went away: {error}") from None
        return consumer

    def _assign(self, counts: dict[str, int]) -> None:
        """Take on any partitions that are new."""
        known = {TopicPartition(topic, n) for topic in self._topics for n in range(counts[topic])}
        if not known <= self._handed.keys():
            self._handed = dict.fromkeys(known, 0) | self._handed
            self._reader.assign(list(self._handed))
            for partition, offset in self._handed.items():
                if offset:
                    self._reader.seek(partition, offset)

    async def _run(self) -> None:
        loops = [asyncio.create_task(self._read()), asyncio.create_task(self._watch_end())]
        try:
            await asyncio.gather(*loops)
        except errors.TopicAuthorizationFailedError as error:
            raise AislewiseError(f"This login needs the Read right on {error.args[0]}.") from None
        except errors.KafkaError as error:
            raise AislewiseError(f"Can't read from Kafka at {self._broker}: {error!r}") from error
        finally:
            await _cancel(*loops)

    async def _read(self) -> None:
        reader = self._reader
        while True:
            # A position, unlike the last record's offset, passes markers and aborted records.
            positions = {partition: await reader.position(partition) for partition in self._handed}
            if positions != self._handed:
                self._handed, self._moved_at = positions, time.monotonic()
            self._polled.set()
            self._assign({t: len(reader.partitions_for_topic(t) or ()) for t in self._topics})
            await asyncio.sleep(0)
            fetched = await reader.getmany(timeout_ms=_POLL_MS, max_records=_MOST_RECORDS)
            for partition, records in fetched.items():
                self._on_records(partition.topic, records)

    async def _watch_end(self) -> None:
        while True:
            await self._reach_end()
            await asyncio.sleep(_CHECK_SECONDS)

    async def _reach_end(self) -> None:
        while True:
            asked_at = time.monotonic()
            try:
                ends = await self._gauge.end_offsets(list(self._handed))
                break
            except errors.KafkaTimeoutError:
                continue
        while any(self._handed[partition] < end for partition, end in ends.items()):
            self._polled.clear()
            await self._polled.wait()
        self._complete_at = max(self._complete_at, asked_at)


async def _cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _close(consumer: AIOKafkaConsumer) -> None:
    # aiokafka lets the cancellation of its own tasks escape from stop(), as if it were ours.
    await asyncio.gather(consumer.stop(), return_exceptions=True)


def read_to_end(
    broker: str, settings: Settings, topics: Iterable[str]
) -> Iterator[tuple[str, Records]]:
    """What the topics hold now, a fetch at a time, for a command with no event loop."""
    fetched: list[tuple[str, Records]] = []
    arrived = asyncio.Event()

    def keep(topic: str, records: Records) -> None:
        fetched.append((topic, records))
        arrived.set()

    follower = Follower(broker, settings, topics, keep)
    with asyncio.Runner() as runner:
        runner.run(follower.start())
        patience = settings.kafka.request_timeout_seconds + _LONGEST_TRANSACTION
        end = runner.get_loop().create_task(follower.catch_up(patience))
        end.add_done_callback(lambda _: arrived.set())
        try:
            while not end.done():
                runner.run(arrived.wait())
                arrived.clear()
                yield from fetched
                fetched.clear()
            end.result()
        finally:
            runner.run(_cancel(end))
            runner.run(follower.stop())

"""Writing many records at once, and knowing that each of them arrived."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Final

from aiokafka import AIOKafkaProducer, errors

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.streams.kafka.connection import client_options
from aislewise.streams.kafka.faust_internals import record_batches  # noqa: F401 (a faster lz4)
from aislewise.streams.kafka.topics import BATCH_BYTES

# A key, a value, and epoch milliseconds or None for now.
Message = tuple[bytes | None, bytes | None, int | None]
Headers = list[tuple[str, bytes]]

_CLOSE_SECONDS: Final = 1


class Producer:
    """An idempotent producer whose failures are AislewiseErrors, and come in bounded time.

    With a `transactional_id` it writes only inside `transaction()`, and starting it fences off
    any other producer of that id. After a failure it connects afresh.
    """

    def __init__(self, broker: str, settings: Settings, transactional_id: str | None = None):
        self._broker, self._settings = broker, settings
        self._transactional_id = transactional_id
        # A command's transaction is larger than a worker's, and may cross a slow link.
        self._transaction_seconds = max(60, settings.kafka.transaction_timeout_seconds)
        self._client: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()

    async def start(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._client is None:
                client = AIOKafkaProducer(
                    **client_options(self._broker, self._settings),
                    enable_idempotence=True,
                    transactional_id=self._transactional_id,
                    transaction_timeout_ms=round(self._transaction_seconds * 1000),
                    compression_type=self._settings.kafka.compression,
                    max_batch_size=BATCH_BYTES,
                )
                try:
                    async with self._guard(client, "connect"):
                        await client.start()
                except asyncio.CancelledError:
                    await self._drop(client)
                    raise
                self._client = client
            return self._client

    async def stop(self) -> None:
        if self._client:
            await self._drop(self._client)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        client = await self.start()
        async with self._guard(client, "begin a transaction"):
            await client.begin_transaction()
        try:
            yield
        except BaseException:
            # Readers wait at an open transaction until it times out, so try to spare them that.
            with suppress(AislewiseError):
                if self._client is not None:
                    async with self._guard(client, "abort a transaction"):
                        await client.abort_transaction()
            raise
        async with self._guard(client, "commit a transaction"):
            await client.commit_transaction()

    async def write(
        self,
        messages: Mapping[tuple[str, int], Sequence[Message]],
        headers: Headers | None = None,
    ) -> None:
        """Write to each topic and partition in order, and return when all is acknowledged."""
        client = await self.start()
        # The first failure drops the client, so the other writes could only wait to time out.
        try:
            async with asyncio.TaskGroup() as writes:
                for (topic, partition), own in messages.items():
                    writes.create_task(
                        self._write_partition(client, topic, partition, own, headers or [])
                    )
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _write_partition(
        self,
        client: AIOKafkaProducer,
        topic: str,
        partition: int,
        messages: Sequence[Message],
        headers: Headers,
    ) -> None:
        for batch in _batches(client, messages, headers):
            async with self._guard(client, f"write to {topic}"):
                await (await client.send_batch(batch, topic, partition=partition))

    @asynccontextmanager
    async def _guard(self, client: AIOKafkaProducer, doing: str) -> AsyncIterator[None]:
        """An idempotent producer retries for ever, and one failure can leave it stuck."""
        seconds = self._settings.kafka.request_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                yield
        except (TimeoutError, errors.KafkaError) as error:
            await self._drop(client)
            cause = _cause(error, seconds)
            raise AislewiseError(f"Can't {doing} (Kafka at {self._broker}): {cause}") from None

    async def _drop(self, client: AIOKafkaProducer) -> None:
        if self._client is client:
            self._client = None
        # Shielded, or a cancelled caller would leave the client retrying for ever.
        await asyncio.shield(_abandon(client))


async def _abandon(client: AIOKafkaProducer) -> None:
    """In place of `stop`, which would wait for ever to deliver what was given up."""
    # After one cancellation the sender still waits for its requests in flight.
    sending = client._sender.sender_task
    while sending and not sending.done():
        sending.cancel()
        await asyncio.wait([sending], timeout=0.01)
    client._closed = True
    # A socket closes only once a half-sent request is out, and the broker may never read it.
    closing = asyncio.gather(client.client.close(), return_exceptions=True)
    await asyncio.wait([closing], timeout=_CLOSE_SECONDS)


def _batches(
    client: AIOKafkaProducer, messages: Sequence[Message], headers: Headers
) -> Iterable[Any]:
    batch = client.create_batch()
    for key, value, time in messages:
        while batch.append(key=key, value=value, timestamp=time, headers=headers) is None:
            yield batch
            batch = client.create_batch()
    if messages:
        yield batch


def _cause(error: Exception, seconds: float) -> str:
    match error:
        case TimeoutError():
            return f"no answer within {seconds:g} seconds."
        case errors.TopicAuthorizationFailedError():
            return "this login needs the Write right on the topic."
        case errors.TransactionalIdAuthorizationFailed():
            return "this login needs the Write right on transactional ids with the topics' prefix."
        case errors.MessageSizeTooLargeError():
            return f"the topic's max.message.bytes must be at least {BATCH_BYTES}."
        case errors.ProducerFenced():
            return "another run of the same command took over."
    return repr(error)

"""Writing to a connection that the broker has just reset must be a Kafka error.

aiokafka notices a reset only when it next reads. Until then asyncio drops what is written, but
uvloop raises a RuntimeError, which no client would retry.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, CloseReason


def guard_writes() -> None:
    for name in ("send", "_send_sasl_token"):
        setattr(AIOKafkaConnection, name, _guarded(getattr(AIOKafkaConnection, name)))


def _guarded(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def guarded(connection: Any, *arguments: Any, **options: Any) -> Any:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
            raise errors.KafkaConnectionError(f"{connection.host}:{connection.port} was closed")
        return send(connection, *arguments, **options)

    return guarded

"""How every Kafka client connects, and what to tell the user when one can't."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.kafka import KafkaSettings
from aislewise.streams.kafka.faust_internals.closed_connections import guard_writes

# aiokafka logs each retry. A command that sets up no logging says what went wrong once, itself.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())
guard_writes()


def client_options(broker: str, settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any of aiokafka's clients. They hold the password: never log them."""
    return {
        "bootstrap_servers": [address.strip() for address in broker.split(",")],
        "client_id": "aislewise",
        "request_timeout_ms": round(settings.kafka.request_timeout_seconds * 1000),
        **_security_options(settings.kafka),
    }


def _security_options(kafka: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": kafka.protocol}
    if kafka.protocol.endswith("SSL"):
        options["ssl_context"] = _tls_context(kafka)
    if kafka.protocol.startswith("SASL"):
        options["sasl_mechanism"] = kafka.sasl_mechanism or "PLAIN"
        options["sasl_plain_username"] = kafka.username
        options["sasl_plain_password"] = _secret(kafka.password, kafka.password_file)
    return options


def _tls_context(kafka: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
    except OSError as error:
        raise AislewiseError(f"Can't read the PEM ca_file {kafka.ca_file}: {error}") from None
    if kafka.cert_file:
        password = _secret(kafka.key_password, kafka.key_password_file)
        try:
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password)
        except OSError as error:
            raise AislewiseError(
                f"Can't load the cert_file {kafka.cert_file} and its key: {error}. Both must be "
                "PEM, and an encrypted key needs its key_password."
            ) from None
    return context


def _secret(text: str | None, file: str | None) -> str:
    if not file:
        return text or ""
    try:
        return Path(file).read_text("utf-8-sig").rstrip("\n")
    except UnicodeError:
        raise AislewiseError(f"The secret in {file} is not UTF-8 text.") from None
    except OSError as error:
        raise AislewiseError(f"Can't read the secret in {file}: {error.strerror}") from None


async def check_connection(broker: str, settings: Settings) -> None:
    """Return if one of the addresses lets us in. aiokafka's own error would hide the cause."""
    options = client_options(broker, settings)
    try:
        hosts = collect_hosts(options.pop("bootstrap_servers"), randomize=False)
        if "/" in broker or not all(host and 0 < port < 2**16 for host, port, _ in hosts):
            raise ValueError(broker)
    except ValueError:
        raise AislewiseError("--broker takes HOST:PORT, or several with commas between.") from None
    problems = []
    for host, port, _ in hosts:
        try:
            async with asyncio.timeout(settings.kafka.connect_timeout_seconds):
                connection = await create_conn(host, port, **options)
                try:
                    await connection.send(MetadataRequest([]))
                    return
                finally:
                    connection.close()
        except (OSError, errors.KafkaError) as error:
            problems.append(f"Kafka at {host}:{port} {_diagnose(error, settings.kafka)}")
    raise AislewiseError("\n".join(problems))


def _diagnose(error: Exception, kafka: KafkaSettings) -> str:
    match error:
        case errors.SaslAuthenticationFailed():
            return f"refused the login of {kafka.username!r}. Check the username and the password."
        case errors.UnsupportedSaslMechanismError():
            return f"doesn't offer the sasl_mechanism {kafka.sasl_mechanism or 'PLAIN'}."
        case errors.IllegalSaslStateError():
            return "takes no SASL login on this port. Remove the username and the password."
        case ssl.SSLCertVerificationError():
            return (
                f"showed a certificate that isn't trusted: {error.verify_message}. "
                "Check the host name, and that ca_file holds the certificate's authority."
            )
        case TimeoutError():
            return f"didn't answer within {kafka.connect_timeout_seconds:g} seconds."
        case ssl.SSLError() | ConnectionResetError() | errors.KafkaError():
            return (
                f"hung up on a {kafka.protocol} connection. Check that security_protocol matches "
                "this port, and whether it wants a client certificate (cert_file)."
            )
        case ConnectionRefusedError():
            return "refused the connection. Is it running? `make kafka` starts a local one."
    return f"can't be reached: {error}"


@asynccontextmanager
async def open_admin(broker: str, settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    await check_connection(broker, settings)
    admin = AIOKafkaAdminClient(**client_options(broker, settings))
    try:
        await admin.start()
        yield admin
    except errors.NodeNotReadyError:
        nodes = ", ".join(f"{node.host}:{node.port}" for node in admin._client.cluster.brokers())
        raise AislewiseError(
            f"Kafka at {broker} sends its clients on to {nodes}, which can't be reached from "
            "here. Check the brokers' advertised.listeners."
        ) from None
    except (TimeoutError, errors.KafkaError) as error:
        raise AislewiseError(f"Kafka at {broker} failed a request: {error!r}") from None
    finally:
        await admin.close()

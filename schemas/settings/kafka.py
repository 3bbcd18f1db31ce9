"""The [kafka] and [topics] sections."""

from collections.abc import Iterator
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, structs

DEFAULT_PARTITIONS: Final = 4
_SECRETS: Final = ("password", "key_password")

Seconds = Annotated[float, Meta(ge=1, le=900)]
TopicName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]
SecurityProtocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]


class KafkaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # None: as many as the stage topics have, or DEFAULT_PARTITIONS when they are new.
    partitions: Annotated[int, Meta(ge=1, le=4096)] | None = None
    # None: three copies, or one on each broker of a smaller cluster.
    replication: Annotated[int, Meta(ge=1, le=32)] | None = None
    retention_days: Annotated[float, Meta(ge=1, le=3650)] = 7.0
    compression: Literal["gzip", "snappy", "lz4", "zstd"] = "lz4"

    connect_timeout_seconds: Seconds = 10.0
    request_timeout_seconds: Seconds = 30.0
    session_timeout_seconds: Seconds = 10.0
    transaction_timeout_seconds: Seconds = 10.0

    # None: see `protocol`.
    security_protocol: SecurityProtocol | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    key_password: str | None = None
    key_password_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: str | None = None
    password_file: str | None = None

    @property
    def protocol(self) -> SecurityProtocol:
        """A login is encrypted unless SASL_PLAINTEXT is asked for by name.

        >>> KafkaSettings(username="shop", password="secret").protocol
        'SASL_SSL'
        """
        if self.security_protocol:
            return self.security_protocol
        return "SASL_SSL" if self._has_login else "SSL" if self._has_tls else "PLAINTEXT"

    @property
    def _has_login(self) -> bool:
        return any((self.username, self.password, self.password_file, self.sasl_mechanism))

    @property
    def _has_tls(self) -> bool:
        return any((self.ca_file, self.cert_file, self.key_file))

    def __post_init__(self) -> None:
        """A security setting that would have no effect is refused, never ignored."""
        sasl = self.protocol.startswith("SASL")
        if self._has_tls and not self.protocol.endswith("SSL"):
            raise ValueError(f"certificates are set, but {self.protocol} doesn't use TLS")
        if self._has_login and not sasl:
            raise ValueError(f"a login is set, but {self.protocol} doesn't use SASL")
        if sasl and not (self.username and (self.password or self.password_file)):
            raise ValueError("SASL needs a username, and a password or a password_file")
        if not self.cert_file and any((self.key_file, self.key_password, self.key_password_file)):
            raise ValueError("a key is set, but no cert_file")
        for secret in _SECRETS:
            if getattr(self, secret) and getattr(self, f"{secret}_file"):
                raise ValueError(f"set {secret} or {secret}_file, not both")

    def __rich_repr__(self) -> Iterator[tuple[str, object]]:  # type: ignore[override]
        for name, value in structs.asdict(self).items():
            yield name, "***" if value and name in _SECRETS else value

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.__rich_repr__())
        return f"KafkaSettings({shown})"


class TopicSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A name that is set here is used whole, without the prefix."""

    prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{0,200}\Z")] = "aislewise."

    browse: TopicName | None = None
    purchases: TopicName | None = None
    users: TopicName | None = None
    catalog: TopicName | None = None
    recommendations: TopicName | None = None

    item_tags: TopicName | None = None
    user_tags: TopicName | None = None
    balance: TopicName | None = None
    session_tags: TopicName | None = None
    filtered_recommendations: TopicName | None = None
    drift: TopicName | None = None
    dead_letters: TopicName | None = None

    shoppers_repartition: TopicName | None = None
    shoppers_changelog: TopicName | None = None
    items_repartition: TopicName | None = None
    items_changelog: TopicName | None = None
    clients_repartition: TopicName | None = None
    clients_changelog: TopicName | None = None
    answers_repartition: TopicName | None = None
    answers_changelog: TopicName | None = None
    shelf: TopicName | None = None
    models: TopicName | None = None
    resent: TopicName | None = None

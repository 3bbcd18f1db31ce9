"""The [serve] section."""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

Access = Literal["read", "change"]
# Long enough that guessing is hopeless, and made of what an HTTP header can carry.
Secret = Annotated[str, Meta(pattern=r"^[!-~]{16,512}\Z")]

EVERY_CLIENT: Final = "*"


class Token(Struct, frozen=True, forbid_unknown_fields=True):
    """One [[serve.tokens]] entry. Only the SHA-256 of the token is in the file."""

    sha256: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
    clients: Annotated[tuple[str, ...], Meta(min_length=1)]
    access: Access = "read"


class ServeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # These two are good for every client.
    read_token: Secret | None = None
    change_token: Secret | None = None
    tokens: tuple[Token, ...] = ()

    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file is set, but no cert_file")

    def __repr__(self) -> str:
        return "ServeSettings(***)"

"""The [serve] section."""

import re
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

Access = Literal["read", "change"]

EVERY_CLIENT: Final = "*"


class Token(Struct, frozen=True, forbid_unknown_fields=True):
    """One [[serve.tokens]] entry. Only the SHA-256 of the token is in the file."""

    sha256: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
    clients: Annotated[tuple[str, ...], Meta(min_length=1)]
    access: Access = "read"


class ServeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # These two are good for every client.
    read_token: str | None = None
    change_token: str | None = None
    tokens: tuple[Token, ...] = ()

    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        for token in (self.read_token, self.change_token):
            # Too long to guess, and made of what an HTTP header can carry.
            if token is not None and not re.fullmatch(r"[!-~]{16,512}", token):
                raise ValueError("a token must be 16 to 512 ASCII characters, with no spaces")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file is set, but no cert_file")

    def __repr__(self) -> str:
        return "ServeSettings(***)"

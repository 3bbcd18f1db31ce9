"""Who may read or change which clients."""

from hashlib import sha256
from typing import Final, NamedTuple

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings.serve import EVERY_CLIENT, Access, ServeSettings
from aislewise.web.refusals import Refused


class Grant(NamedTuple):
    access: Access
    clients: tuple[str, ...] = (EVERY_CLIENT,)

    @property
    def is_unlimited(self) -> bool:
        return EVERY_CLIENT in self.clients

    def check_client(self, client_id: str) -> None:
        if not (self.is_unlimited or client_id in self.clients):
            raise Refused(403, f"This token is not for the client {client_id!r}.")


_OPEN: Final = Grant("change")


class Tokens:
    """Tokens are looked up by their hash, so the time that takes says nothing about them."""

    def __init__(self, settings: ServeSettings) -> None:
        grants = [(t.sha256.lower(), Grant(t.access, t.clients)) for t in settings.tokens]
        if settings.read_token:
            grants.append((_hash(settings.read_token), Grant("read")))
        if settings.change_token:
            grants.append((_hash(settings.change_token), Grant("change")))
        self._grants = dict(grants)
        if len(self._grants) < len(grants):
            raise AislewiseError("Bad setting (serve): one token is listed twice.")
        if _hash("") in self._grants:
            raise AislewiseError("Bad setting (serve): a token's sha256 is that of no text at all.")

    def __bool__(self) -> bool:
        return bool(self._grants)

    def grant(self, authorization: str | None) -> Grant:
        """With no tokens set, all is allowed: the server is then for this machine alone."""
        if not self:
            return _OPEN
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refused(401, "Send a token, in the header `Authorization: Bearer TOKEN`.")
        if grant := self._grants.get(_hash(token.strip())):
            return grant
        raise Refused(401, "That token is not known here.")


def _hash(token: str) -> str:
    return sha256(token.encode(errors="surrogateescape")).hexdigest()

"""The [serve] section."""

from msgspec import Struct


class ServeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass

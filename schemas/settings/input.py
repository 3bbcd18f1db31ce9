"""The [input] section."""

from msgspec import Struct


class InputSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass

"""The [kafka] and [topics] sections."""

from msgspec import Struct


class KafkaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TopicSettings(Struct, frozen=True, forbid_unknown_fields=True):
    prefix: str = "aislewise."

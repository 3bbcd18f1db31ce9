"""Settings, from a TOML file and from AISLEWISE_* variables, which win."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import Struct, field

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings.input import InputSettings
from aislewise.schemas.settings.kafka import KafkaSettings, TopicSettings
from aislewise.schemas.settings.serve import ServeSettings
from aislewise.schemas.settings.shop import ShopSettings

_SECTIONS: Final[dict[str, type[Struct]]] = {
    "kafka": KafkaSettings,
    "topics": TopicSettings,
    "serve": ServeSettings,
    "input": InputSettings,
}
_FILE_LISTS: Final = ("keyword_files", "name_tables")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    defaults: ShopSettings = field(default_factory=ShopSettings)
    clients: dict[str, ShopSettings] = {}
    kafka: KafkaSettings = field(default_factory=KafkaSettings)
    topics: TopicSettings = field(default_factory=TopicSettings)
    serve: ServeSettings = field(default_factory=ServeSettings)
    input: InputSettings = field(default_factory=InputSettings)

    def shop(self, client_id: str) -> ShopSettings:
        return self.clients.get(client_id, self.defaults)


def load_settings(path: Path | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    """Top-level keys apply to every client, and `[clients.NAME]` changes them for one."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise AislewiseError(f"Can't read the config {path}: {error}") from None
    tables = {name: _table(document.pop(name, {}), name) for name in (*_SECTIONS, "clients")}
    folder = path.parent if path else Path()
    defaults = _beside(folder, document) | _variables(ShopSettings, "AISLEWISE_", environ)
    clients = {
        client: defaults | _beside(folder, _table(own, f"clients.{client}"))
        for client, own in tables["clients"].items()
    }
    sections = {
        name: _convert(
            _beside(folder, tables[name]) | _variables(kind, f"AISLEWISE_{name.upper()}_", environ),
            kind,
            name,
        )
        for name, kind in _SECTIONS.items()
    }
    return Settings(
        defaults=_convert(defaults, ShopSettings, "top level"),
        clients={
            client: _convert(own, ShopSettings, f"clients.{client}")
            for client, own in clients.items()
        },
        **sections,
    )


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AislewiseError(f"Bad setting: {name} must be a section, written [{name}].")
    return value


def _beside(folder: Path, table: dict[str, Any]) -> dict[str, Any]:
    """Paths in a config file are relative to that file."""
    moved: dict[str, Any] = {}
    for key, value in table.items():
        if key in _FILE_LISTS and isinstance(value, list):
            moved[key] = [str(folder / str(name)) for name in value]
        elif key.endswith("_file") and isinstance(value, str):
            moved[key] = str(folder / value)
    return table | moved


def _variables(kind: type[Struct], prefix: str, environ: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for setting in msgspec.structs.fields(kind):
        if text := environ.get(prefix + setting.name.upper()):
            is_list = isinstance(setting.default, tuple)
            entries = [entry.strip() for entry in text.split(",") if entry.strip()]
            found[setting.encode_name] = entries if is_list else text
    return found


def _convert(values: dict[str, Any], kind: type[Struct], where: str) -> Any:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise AislewiseError(f"Bad setting ({where}): {error}") from None

"""What `train` fits for a client, and the file that holds it.

The file is two lines of JSON: a header with the format's version and a checksum, then each
client's model. It is data, so loading one runs no code, and it names no user.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Final, Literal

import msgspec
from msgspec import Struct

from aislewise.models.keywords.learned import LearnedWords
from aislewise.models.leans import Leans
from aislewise.models.preference import Weights
from aislewise.models.sessions.model import SessionModel
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.outputs import Evidence
from aislewise.schemas.tags import MALE, NEUTRAL, Tag

MODEL_VERSION: Final = 1


class ItemReading(Struct, frozen=True, gc=False):
    """`lean` is what a purchase of the item adds to its buyer's `Behaviour`."""

    inferred: Evidence | None = None
    learned: Evidence | None = None
    lean: float = 0.0


class Inferred(Struct, frozen=True, array_like=True, gc=False):
    """EM's tag for an item, with how many of its buyers it takes for men and for women."""

    tag: Literal["male", "female"]
    men: int
    women: int

    def evidence(self) -> Evidence:
        count, who = (self.men, "men") if self.tag == MALE else (self.women, "women")
        return Evidence(
            "inferred",
            self.tag,
            f"Going by what else they bought, about {count} of its {self.men + self.women} "
            f"buyers are {who}.",
        )


class ShopModel(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """One client's fitted data. A part is missing when the shop's history couldn't support it."""

    sessions: SessionModel | None = None
    words: LearnedWords | None = None
    inferred: dict[str, Inferred] = {}
    leans: Leans | None = None
    weights: Weights | None = None

    @cached_property
    def digest(self) -> str:
        """Equal for equal models, so that items are read again only when the model changed."""
        return sha256(_encode(self)).hexdigest()[:16]

    def read_item(
        self, item_id: str, title: str, description: str, category: str, tag: Tag = NEUTRAL
    ) -> ItemReading:
        """`category` is the path joined by "/". What the catalogue doesn't say is "".

        `tag` is the item's by override, catalogue or keywords, and neutral for a children's item.
        """
        inferred = self.inferred.get(item_id)
        return ItemReading(
            inferred.evidence() if inferred else None,
            self.words.read(title, description, category) if self.words else None,
            self.leans.read(item_id, title, category, tag) if self.leans else 0.0,
        )

    def inferred_items(self) -> Iterable[str]:
        return self.inferred.keys()


class _Header(Struct):
    format: Literal["aislewise-model"]
    version: int
    sha256: str = ""


def encode_models(models: Mapping[str, ShopModel]) -> bytes:
    body = _encode(dict(models))
    header = _Header("aislewise-model", MODEL_VERSION, sha256(body).hexdigest())
    return b"%b\n%b\n" % (_encode(header), body)


def decode_models(data: bytes, name: str = "The model") -> dict[str, ShopModel]:
    """Raises AislewiseError, which starts with `name`, for anything but a sound model."""
    first, _, body = data.partition(b"\n")
    body = body.strip()
    try:
        header = msgspec.json.decode(first, type=_Header)
    except (ValueError, RecursionError):
        raise AislewiseError(f"{name} is damaged, or is not from `aislewise train`.") from None
    if header.version != MODEL_VERSION:
        age = "a newer" if header.version > MODEL_VERSION else "an older"
        raise AislewiseError(
            f"{name} is from {age} Aislewise: its format is {header.version} and this one reads "
            f"{MODEL_VERSION}. Train it with the version that runs it."
        )
    if sha256(body).hexdigest() != header.sha256:
        raise AislewiseError(f"{name} is damaged: its checksum doesn't match. Train it again.")
    try:
        return msgspec.json.decode(body, type=dict[str, ShopModel])
    except (ValueError, RecursionError) as error:
        raise AislewiseError(f"{name} is damaged: {error}. Train it again.") from None


def load_models(path: Path) -> dict[str, ShopModel]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise AislewiseError(f"Can't read the model {path}: {error.strerror}.") from None
    return decode_models(data, f"The model {path}")


def looks_like_model(path: Path) -> bool:
    """Whether a file starts as a model does, whatever its version or condition."""
    with path.open("rb") as file:
        return b"aislewise-model" in file.read(64)


def save_models(models: Mapping[str, ShopModel], path: Path) -> None:
    """Replace the file in one step, so that a worker watching it never sees half a model."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(encode_models(models))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")

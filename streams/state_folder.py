"""A state folder: one process at a time, of one kind, in a format that this release reads."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.records import FORMAT_VERSION, check_version

Owner = Literal["run", "worker"]


class _Stamp(msgspec.Struct):
    format_version: int
    written_by: str = ""


@contextmanager
def claim_folder(path: Path, owner: Owner = "worker") -> Iterator[None]:
    """Hold the folder's lock, which also ends with the process, and stamp its format."""
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = os.open(path / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AislewiseError(
                f"The state folder {path} is in use by another process. "
                "Stop that one, or give this one a folder of its own."
            ) from None
        if stamped_version(path, owner) != FORMAT_VERSION:
            draft = path / "format.new"
            draft.write_bytes(msgspec.json.encode(_Stamp(FORMAT_VERSION, owner)))
            draft.replace(path / "format.json")
        yield
    finally:
        os.close(lock)


def stamped_version(path: Path, owner: Owner) -> int | None:
    """None for a folder with no stamp. One that `owner` can't use is refused."""
    file = path / "format.json"
    try:
        stamp = msgspec.json.decode(file.read_bytes(), type=_Stamp)
    except (FileNotFoundError, ValueError) as error:
        # A worker's tables carry the version too, and it can restore whatever is damaged.
        if owner == "run" and file.exists():
            raise AislewiseError(f"{file} is damaged: {error}") from None
        return None
    check_version(stamp.format_version, f"The state in {path}")
    if stamp.written_by != owner:
        raise AislewiseError(
            f"The state in {path} belongs to `aislewise {stamp.written_by}`. "
            "A worker and `run` each need a folder of their own."
        )
    return stamp.format_version

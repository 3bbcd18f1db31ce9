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
    """Hold the folder's lock, which also ends with the process."""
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
        check_stamp(path, owner)
        yield
    finally:
        os.close(lock)


def check_stamp(path: Path, owner: Owner) -> None:
    """A folder with no stamp gets one."""
    file, ours = path / "format.json", _Stamp(FORMAT_VERSION, owner)
    try:
        stamp = msgspec.json.decode(file.read_bytes(), type=_Stamp)
    except (FileNotFoundError, ValueError) as error:
        # A worker's tables carry the version too, and it can restore whatever is damaged.
        if owner == "run" and file.exists():
            raise AislewiseError(f"{file} is damaged: {error}") from None
        draft = file.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode(ours))
        draft.replace(file)
        return
    check_version(stamp.format_version, f"The state in {path}")
    if stamp.written_by != owner:
        raise AislewiseError(
            f"The state in {path} belongs to `aislewise {stamp.written_by}`. "
            "A worker and `run` each need a folder of their own."
        )

"""The built-in first names: nomquamgender's data (MIT), as a memory-mapped hash table.

A slot is 64 bits: a name's fingerprint, then one byte for the percentage of its bearers who are
male. The package itself is never imported, because that takes pandas and 395 MB.
"""

import mmap
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final
from zlib import crc32

from aislewise.schemas.errors import AislewiseError

SLOTS: Final = 1 << 20
_PACKAGE: Final = "nomquamgender"
# Part of the file's name. Raise it with any change to the layout or to how it is compiled.
_FORMAT_VERSION: Final = 2


def place(name: str) -> tuple[int, int]:
    """A name's first slot and its fingerprint, from checksums taken forwards and backwards."""
    letters = name.encode()
    forwards = crc32(letters)
    return forwards % SLOTS, (forwards >> 8) << 32 | crc32(letters[::-1])


def built_in_percent(name: str) -> int | None:
    """The percentage of a folded name's bearers who are male."""
    table = _table()
    slot, fingerprint = place(name)
    while entry := table[slot]:
        if entry >> 8 == fingerprint:
            return entry & 0xFF
        slot = (slot + 1) % SLOTS
    return None


def cache_path() -> Path:
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = f"names-{distribution(_PACKAGE).version}-v{_FORMAT_VERSION}.{sys.byteorder}"
    return Path(folder, "aislewise", name)


@cache
def _table() -> memoryview:
    path = cache_path()
    with suppress(OSError), path.open("rb") as file:
        if path.stat().st_size == 8 * SLOTS:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("Q")
    table = _compile(str(distribution(_PACKAGE).locate_file(f"{_PACKAGE}/name_data.json")))
    # With nowhere to write, each process compiles its own copy.
    with suppress(OSError):
        _save(table, path)
    return memoryview(table).cast("Q")


def _compile(source: str) -> bytes:
    command = [sys.executable, "-P", "-m", "aislewise.models.names.compile", source]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode or len(result.stdout) != 8 * SLOTS:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AislewiseError(
            f"Can't compile the built-in first names from {source}: "
            f"{cause or f'exit status {result.returncode}'}"
        )
    return result.stdout


def _save(table: bytes, path: Path) -> None:
    """Workers that start together each rename a whole file, with the same bytes, into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(table)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

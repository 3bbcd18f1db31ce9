"""The embedded runner's database, which a whole run changes or doesn't."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from aislewise.schemas.errors import AislewiseError
from aislewise.streams.rocks import RocksStore
from aislewise.streams.state_folder import claim_folder, stamped_version


@contextmanager
def embedded_state(path: Path, draft: bool) -> Iterator[RocksStore]:
    """With `draft`, writes go to a copy that replaces the database if the block ends well.

    An interrupted run then leaves no trace, and running it again writes the same files.
    """
    live, copy, old = path / "db", path / "db.draft", path / "db.old"
    with claim_folder(path, "run"):
        if old.exists() and not live.exists():
            old.rename(live)
        _remove_leftovers(path)
        if draft and live.exists():
            with closing(RocksStore(live)) as store:
                store.copy_to(copy)
        try:
            with closing(RocksStore(copy if draft else live)) as store:
                yield store
            if draft:
                if live.exists():
                    live.rename(old)
                copy.rename(live)
        finally:
            if live.exists() or not old.exists():
                _remove_leftovers(path)


@contextmanager
def read_only_state(path: Path) -> Iterator[RocksStore]:
    """The state as it is now. It takes no lock, and changes no data."""
    if stamped_version(path, "run") is None:
        raise AislewiseError(f"{path} holds no state. `aislewise run --state {path}` makes some.")
    if not (path / "db").exists():
        raise AislewiseError(f"{path} holds no state, since no run has finished there.")
    with closing(RocksStore(path / "db", read_only=True)) as store:
        yield store


def _remove_leftovers(path: Path) -> None:
    for name in ("db.draft", "db.draft.tmp", "db.old"):
        shutil.rmtree(path / name, ignore_errors=True)

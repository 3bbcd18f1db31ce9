"""Turn nomquamgender's 22 MB of JSON into a hash table, written to standard output.

It runs as a process of its own, so that a worker never holds the few hundred MB that it takes.
"""

import sys
from array import array
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Raw, Struct

from aislewise.models.names.built_in import SLOTS, place
from aislewise.models.names.odds import percent_male

# The source's shares are already averages over its data sets, so a light prior is enough: it takes
# two sightings, or two data sets, to reach 90%.
_PRIOR: Final = 0.25
# Fewer data sets than this, and a name of several words is likely someone's full name.
_COMPOUND_SOURCES: Final = 2


class _Entry(Struct, array_like=True, gc=False):
    sources: int
    sightings: int
    p_female: float
    taxonomy: Raw


def compile_table(source: bytes) -> bytes:
    entries = msgspec.json.decode(source, type=dict[str, _Entry])
    table = array("Q", bytes(8 * SLOTS))
    for name, entry in _pooled(entries).items():
        weight = max(entry.sources, entry.sightings)
        percent = percent_male((1 - entry.p_female) * weight, entry.p_female * weight, _PRIOR)
        slot, fingerprint = place(name)
        while table[slot]:
            slot = (slot + 1) % SLOTS
        table[slot] = fingerprint << 8 | percent
    return table.tobytes()


def _pooled(entries: dict[str, _Entry]) -> dict[str, _Entry]:
    """Spell names as look-ups do. "jean-marie" and "jean marie" become one entry."""
    pooled = {name: entry for name, entry in entries.items() if name.isalpha()}
    compounds: dict[str, list[_Entry]] = {}
    for name, entry in entries.items():
        if not name.isalpha():
            parts = name.replace("'", "").replace("-", " ").split()
            if len(parts) <= 2 and "".join(parts).isalpha():
                compounds.setdefault(" ".join(parts), []).append(entry)
    for name, spellings in compounds.items():
        sources = sum(entry.sources for entry in spellings)
        if name not in pooled and (sources >= _COMPOUND_SOURCES or " " not in name):
            p_female = sum(entry.p_female * entry.sources for entry in spellings) / sources
            sightings = sum(entry.sightings for entry in spellings)
            pooled[name] = _Entry(sources, sightings, p_female, Raw())
    return pooled


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_table(Path(sys.argv[1]).read_bytes()))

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

# A name starts with this much of a bearer, shared out as among the names that end as it does. So
# one sighting reaches 90% only if the ending isn't against it. The figure is the strength of a beta
# distribution fitted, by moments, to the source's names with five sightings or more.
_PRIOR_BEARERS: Final = 0.18
_ENDING: Final = 3
# Fewer data sets than this, and a name of several words is likely someone's full name.
_COMPOUND_SOURCES: Final = 2


class _Entry(Struct, array_like=True, gc=False):
    sources: int
    sightings: int
    p_female: float
    taxonomy: Raw


def compile_table(source: bytes) -> bytes:
    entries = _pooled(msgspec.json.decode(source, type=dict[str, _Entry]))
    endings = _female_shares(entries)
    table = array("Q", bytes(8 * SLOTS))
    for name, entry in entries.items():
        bearers = max(entry.sources, entry.sightings)
        female = entry.p_female * bearers + endings.get(name[-_ENDING:], 0.5) * _PRIOR_BEARERS
        percent = percent_male(bearers + _PRIOR_BEARERS - female, female, prior=0)
        slot, fingerprint = place(name)
        while table[slot]:
            slot = (slot + 1) % SLOTS
        table[slot] = fingerprint << 8 | percent
    return table.tobytes()


def _female_shares(entries: dict[str, _Entry]) -> dict[str, float]:
    """How female each ending is, among the names that several data sets have."""
    shares: dict[str, list[float]] = {}
    for name, entry in entries.items():
        if entry.sources > 1:
            shares.setdefault(name[-_ENDING:], []).append(entry.p_female)
    return {ending: (sum(seen) + 1) / (len(seen) + 2) for ending, seen in shares.items()}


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

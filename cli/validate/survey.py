"""What some input holds, worked out by the pipeline's own intake. Ids wait in a temporary file."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from typing import Final

from msgspec import Struct, field, msgpack
from msgspec.structs import astuple

from aislewise.models.sessions.timeline import items_in
from aislewise.schemas import records
from aislewise.schemas.batch import Batch
from aislewise.schemas.formats.commerce import IN_PASSING
from aislewise.schemas.keys import SEPARATOR, USER, split_key
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.settings import Settings
from aislewise.schemas.state import Listing, Profile, latest
from aislewise.schemas.times import format_time
from aislewise.streams.context import Context
from aislewise.streams.stages.intake import Intake
from aislewise.streams.stages.shopper import Shopper, counted_gender

_EXAMPLES: Final = 3
_MOST_KINDS: Final = 200
_PARTICULARS: Final = re.compile(r"""(?<!\w)'.*'|".*"|\d+""")
_TYPES: Final = {
    records.Viewed: "view",
    records.Bought: "purchase",
    records.Refunded: "refund",
    records.ProfileChanged: "user",
    records.Erased: "erase",
    records.Requested: "recommendation",
}
_TABLES: Final = """
    CREATE TABLE used (client TEXT, item TEXT, PRIMARY KEY (client, item)) WITHOUT ROWID;
    CREATE TABLE listed (client TEXT, item TEXT, PRIMARY KEY (client, item)) WITHOUT ROWID;
    CREATE TABLE buyers (key BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE erased (key BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE profiles (key BLOB PRIMARY KEY, profile BLOB) WITHOUT ROWID;
"""
_decode_profile: Final = msgpack.Decoder(Profile).decode


class FaultKind(Struct):
    count: int = 0
    examples: list[DeadLetter] = []


class Report(Struct):
    """`described` counts what orders and views say about their items in passing."""

    formats: dict[str, str] = {}
    events: Counter[str] = field(default_factory=Counter)
    described: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first_time: str | None = None
    last_time: str | None = None
    buyers: int = 0
    male_buyers: int = 0
    female_buyers: int = 0
    anonymous_purchases: int = 0
    items: int = 0
    missing_items: int = 0
    missing_examples: list[str] = []
    faults: list[FaultKind] = []


def survey(batches: Iterable[Batch], settings: Settings) -> Report:
    with closing(sqlite3.connect("")) as ids:
        found = _Survey(ids, Context(settings, 1))
        for batch in batches:
            found.add(batch)
        return found.finish()


class _Survey:
    def __init__(self, ids: sqlite3.Connection, context: Context) -> None:
        self._ids, self._context, self._intake = ids, context, Intake(context, run_length=0)
        self._report = Report()
        self._faults: dict[str, FaultKind] = {}
        self._span: list[int] = []
        ids.executescript(_TABLES)
        ids.create_function("latest", 2, _latest_profile)

    def add(self, batch: Batch) -> None:
        self._report.formats[batch.origin.file or ""] = batch.origin.format or ""
        for kind, count in batch.skipped.items():
            self._report.skipped[_room_for(kind, self._report.skipped)] += count
        effects = self._intake.process(batch)
        for _, letter in effects.outputs["dead-letters"]:
            if isinstance(letter, DeadLetter):
                self._add_fault(letter)
        self._add_shoppers(effects.routed["shoppers", 0], set(batch.times))
        self._add_items(effects.routed["items", 0])

    def finish(self) -> Report:
        report, query = self._report, self._ids.execute
        if self._span:
            report.first_time, report.last_time = map(format_time, self._span)
        genders = Counter(
            counted_gender(Shopper(profile=_decode_profile(blob)), self._context.shop(client))
            for key, blob in query(
                "SELECT key, profile FROM buyers JOIN profiles USING (key) WHERE key NOT IN erased"
            )
            for client in split_key(key)[:1]
        )
        report.male_buyers, report.female_buyers = genders["male"], genders["female"]
        (report.buyers,) = query("SELECT count(*) FROM buyers").fetchone()
        (report.items,) = query("SELECT count(*) FROM used").fetchone()
        missing = "FROM used LEFT JOIN listed USING (client, item) WHERE listed.item IS NULL"
        (report.missing_items,) = query(f"SELECT count(*) {missing}").fetchone()
        report.missing_examples = [item for (item,) in query(f"SELECT item {missing} LIMIT 5")]
        report.faults = sorted(self._faults.values(), key=lambda kind: -kind.count)
        return report

    def _add_fault(self, letter: DeadLetter) -> None:
        name = _room_for(_PARTICULARS.sub("", letter.reason), self._faults)
        kind = self._faults.setdefault(name, FaultKind())
        kind.count += 1
        if len(kind.examples) < _EXAMPLES:
            kind.examples.append(letter)

    def _add_shoppers(self, routed: list[records.Record], arrivals: set[int]) -> None:
        self._report.events.update(_TYPES[type(record)] for record in routed)
        acts = [record for record in routed if isinstance(record, records.Viewed | records.Bought)]
        if times := [act.ts for act in acts if act.ts not in arrivals]:
            self._span = [min(chain(times, self._span)), max(chain(times, self._span))]
        separator, user = SEPARATOR.encode(), USER.encode()
        used = {(act.key.partition(separator)[0].decode(), _item_of(act)) for act in acts}
        self._insert("used VALUES (?, ?)", sorted(used))
        bought = [act.key for act in acts if isinstance(act, records.Bought)]
        by_users = [key for key in bought if key.split(separator)[1] == user]
        self._report.anonymous_purchases += len(bought) - len(by_users)
        self._insert("buyers VALUES (?)", zip(set(by_users)))
        self._insert("erased VALUES (?)", ((r.key,) for r in routed if type(r) is records.Erased))
        self._insert(
            "profiles VALUES (?, ?) ON CONFLICT (key) "
            "DO UPDATE SET profile = latest(profile, excluded.profile)",
            (
                (record.key, msgpack.encode(record.profile))
                for record in routed
                if isinstance(record, records.ProfileChanged)
            ),
        )

    def _add_items(self, routed: list[records.Listed]) -> None:
        listed = []
        for record in routed:
            listing = record.listing
            if listing.override:
                self._report.events["override"] += 1
            elif _is_in_passing(listing):
                self._report.described += 1
            else:
                self._report.events["item"] += 1
                client, _, item_id = split_key(record.key)
                product = listing.product_id[1:] if listing.product_id else ()
                variants = listing.variant_ids[1] if listing.variant_ids else []
                listed += [(client, own_id) for own_id in (item_id, *product, *variants)]
        self._insert("listed VALUES (?, ?)", listed)

    def _insert(self, into: str, rows: Iterable[tuple[str | bytes, ...]]) -> None:
        self._ids.executemany(f"INSERT OR IGNORE INTO {into}", rows)


def _item_of(act: records.Viewed | records.Bought) -> str:
    if isinstance(act, records.Viewed):
        return items_in(act.lines)[0]
    return act.lines[1:].partition(SEPARATOR)[0]


def _is_in_passing(listing: Listing) -> bool:
    return any(timed and timed[0] == IN_PASSING for timed in astuple(listing))


def _latest_profile(old: bytes, new: bytes) -> bytes:
    return msgpack.encode(latest(_decode_profile(old), _decode_profile(new)))


def _room_for(kind: str, kinds: dict[str, int] | dict[str, FaultKind]) -> str:
    """The input names the kinds, so their number needs a bound."""
    return kind if kind in kinds or len(kinds) < _MOST_KINDS else "other"

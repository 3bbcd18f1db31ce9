"""Outputs for people and for Google Merchant Center, made from the finished JSONL files."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

import msgspec

from aislewise.schemas.outputs import ItemTag
from aislewise.schemas.tags import DEFAULT_CLIENT, FIRM_SOURCES, NEUTRAL

# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS: Final = tuple("=+-@＝＋－＠")
_FEED: Final = "merchant-feed"


def write_csv(jsonl_path: Path) -> Path:
    """Write the same records beside the file, one column for each field that any of them has."""
    columns: dict[str, Any] = {}
    for record in _records(jsonl_path, dict):
        columns |= record
    path = jsonl_path.with_suffix(".csv")
    # Excel reads UTF-8 only after a byte-order mark. Quoting all text keeps a semicolon inside it
    # from starting a cell, where that is the spreadsheet's delimiter.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        if columns:
            csv.writer(file).writerow(columns)
        for record in _records(jsonl_path, dict):
            writer.writerow([_cell(record.get(column)) for column in columns])
    return path


def write_merchant_feed(item_tags_path: Path) -> list[Path]:
    """Write each client's `id` and `gender` of every item and variant that something decided."""
    for stale in item_tags_path.parent.glob(f"{_FEED}*.tsv"):
        stale.unlink()
    paths = []
    for client, genders in _genders(item_tags_path).items():
        suffix = "" if client == DEFAULT_CLIENT else f"-{quote(client, safe='')[:200]}"
        paths.append(item_tags_path.with_name(f"{_FEED}{suffix}.tsv"))
        with paths[-1].open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerows([("id", "gender"), *sorted(genders.items())])
    return paths


def _genders(item_tags_path: Path) -> dict[str, dict[str, str]]:
    """By client and id. A feed's ids are those of variants, which take their product's gender."""
    genders: defaultdict[str, dict[str, str]] = defaultdict(dict)
    stated, variants = set(), []
    for tag in _records(item_tags_path, ItemTag):
        client, own = tag.client_id, genders[tag.client_id]
        if tag.source != "none":
            own[tag.item_id] = "unisex" if tag.tag == NEUTRAL else tag.tag
        if tag.source in FIRM_SOURCES:
            stated.add((client, tag.item_id))
        variants += [(client, variant, tag.item_id) for variant in tag.variant_ids or ()]
        if tag.product_id:
            variants.append((client, tag.item_id, tag.product_id))
    for client, variant, product in variants:
        if product in genders[client] and (client, variant) not in stated:
            genders[client][variant] = genders[client][product]
    return genders


def _records(path: Path, kind: type) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from map(msgspec.json.Decoder(kind).decode, file)


def _cell(value: Any) -> str | float:
    """
    >>> _cell("=1+1"), _cell(-0.5), _cell("007"), _cell(["a", "b"]), _cell(True)
    ("'=1+1", -0.5, '007', '["a","b"]', 'true')
    """
    if value is None:
        return ""
    if isinstance(value, str):
        is_risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return f"'{value}" if is_risky else value
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value).decode()
    return value  # type: ignore[no-any-return]

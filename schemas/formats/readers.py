"""The formats by name, and which of them some JSON records are in."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Final

import msgspec
from msgspec import Struct

from aislewise.schemas.errors import AislewiseError, Unreadable
from aislewise.schemas.formats import ga4, segment, shopify, snowplow
from aislewise.schemas.formats.columns import KINDS, find_kind
from aislewise.schemas.formats.commerce import Finding
from aislewise.schemas.formats.fields import EVENT_TYPES
from aislewise.schemas.formats.mapping import ObjectReader
from aislewise.schemas.formats.translation import Reader
from aislewise.schemas.settings.input import FieldMapping, InputSettings

NATIVE: Final = "native"
_VENDORS: Final = {
    "segment": segment.recognises,
    "snowplow": snowplow.recognises,
    "ga4": ga4.recognises,
    "shopify": shopify.recognises,
}
# The kind of table that each name of a format stands for, if it says.
TABLES: Final[dict[str, str | None]] = {"csv": None, "merchant": "items"} | {k: k for k in KINDS}
_SYNONYMS: Final = {"rudderstack": "segment", "tsv": "csv", "json": NATIVE, "jsonl": NATIVE}


class _Typed(Struct):
    type: Any = None


_decode_type: Final = msgspec.json.Decoder(_Typed).decode


def format_named(name: str, settings: InputSettings) -> str:
    if name in settings.mappings:
        return name
    known = (NATIVE, *_VENDORS, *TABLES, "pakdd")
    if (format := _SYNONYMS.get(name.lower(), name.lower())) not in known:
        names = ", ".join((*known, *settings.mappings))
        raise AislewiseError(f"There is no format {name!r}. The formats are {names}.")
    return format


def record_reader(
    format: str, settings: InputSettings, buyer_of: shopify.BuyerOf = lambda order_id: None
) -> Reader:
    """Reads one record of the format: a message, a line, or a row that was kept as JSON."""
    if format in settings.mappings or format in TABLES:
        mapping = settings.mappings.get(format)
        kind = None if mapping else TABLES[format]
        return ObjectReader(kind, mapping or FieldMapping(), settings.date_order)
    readers: dict[str, Callable[[bytes], list[Finding]]] = {
        "segment": partial(segment.read, prefer_sku=settings.prefer_sku),
        "ga4": ga4.read,
        "snowplow": snowplow.read,
        "shopify": partial(shopify.read, prefer_sku=settings.prefer_sku, buyer_of=buyer_of),
    }
    if format not in readers:
        return lambda record: None
    read = readers[format]
    return lambda record: None if _is_native(record) else read(record)


def recognise(records: Iterable[bytes], settings: InputSettings, name: str = "") -> str:
    """The format of these JSON records. What nothing claims is native, and intake says the rest."""
    documents = []
    for record in records:
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
            documents.append(msgspec.json.decode(record, type=dict[str, Any]))
    claims = [
        name
        for name, mapping in settings.mappings.items()
        if ObjectReader(None, mapping, None).fits(documents)
    ]
    foreign = [document for document in documents if str(document.get("type")) not in EVENT_TYPES]
    if not claims and 2 * len(foreign) < len(documents):
        return NATIVE
    claims = claims or [name for name, knows in _VENDORS.items() if any(map(knows, foreign))]
    if len(claims) > 1:
        raise Unreadable(f"The records look like both {' and '.join(claims)}. Pass --format.")
    if not claims and documents and not any("type" in document for document in documents):
        with suppress(Unreadable):
            keys = list({key: None for document in documents for key in document})
            return find_kind(keys, {}, documents, name)
    return claims[0] if claims else NATIVE


def _is_native(record: bytes) -> bool:
    is_object = record.lstrip().startswith(b"{")
    return is_object and b'"type"' in record and str(_decode_type(record).type) in EVENT_TYPES

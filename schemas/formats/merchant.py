"""A Google Merchant feed in RSS or Atom. Its text form is a table of items like any other."""

from collections.abc import Iterator
from typing import Final, NoReturn
from xml.parsers import expat

import msgspec

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.formats.source import RECORD_BYTES, Source

_ENTRIES: Final = ("item", "entry", "product")
_ATTRIBUTES: Final = (
    *("id", "item_group_id", "title", "description"),
    *("product_type", "google_product_category", "gender", "age_group"),
)


class _Feed:
    """Collects each entry's attributes as a JSON object, with the line where it starts."""

    def __init__(self, name: str) -> None:
        self.entries: list[tuple[int, bytes]] = []
        self.last_tag_at = 0
        self._name = name
        self._depth = self._line = 0
        self._entry: dict[str, str] = {}
        self._text: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, tag: str, _: object) -> None:
        if self._depth:
            self._depth += 1
        elif tag in _ENTRIES:
            self._depth, self._line = 1, self.parser.CurrentLineNumber
            self._entry = dict.fromkeys(_ATTRIBUTES, "")
            self.last_tag_at = self.parser.CurrentByteIndex
        if self._depth <= 2:
            self._text.clear()

    def _end(self, tag: str) -> None:
        if self._depth == 2:
            prefix, _, name = tag.rpartition(":")
            # Atom has an id of its own, which g:id beats. Otherwise the first one counts.
            name = "description" if name == "summary" else name
            if self._entry.get(name) == "" or (prefix and name == "id"):
                self._entry[name] = "".join(self._text).strip()
        elif self._depth == 1:
            self.entries.append((self._line, msgspec.json.encode(self._entry)))
        self._depth = max(self._depth - 1, 0)

    def _refuse_entity(self, *_: object) -> NoReturn:
        raise AislewiseError(f"{self._name} declares XML entities, which a feed has no use for.")


def entries(source: Source) -> Iterator[list[tuple[int, bytes]]]:
    feed, size = _Feed(source.name), 0
    try:
        for block in source.blocks():
            if size - feed.last_tag_at > RECORD_BYTES:
                raise AislewiseError(
                    f"{source.name}, line {feed.parser.CurrentLineNumber}: "
                    f"no item has begun for {RECORD_BYTES:,} bytes."
                )
            feed.parser.Parse(block if size else block.lstrip())
            size += len(block)
            yield feed.entries
            feed.entries = []
        feed.parser.Parse(b"", True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise AislewiseError(f"{source.name} is not well-formed XML: {error}.") from None
    yield feed.entries
    if not feed.last_tag_at:
        raise AislewiseError(
            f"{source.name} has no <item> or <entry>, so it is not a product feed."
        )

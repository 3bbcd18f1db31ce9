"""One spelling for the many ways in which people type a word."""

import html
import re
import unicodedata
from typing import Final

from anyascii import anyascii

_APOSTROPHES: Final = "`´‘’ʼ′＇"
_LATIN_END: Final = 0x250
_LETTERS_ONLY: Final = bytes(
    byte if byte > 127 or chr(byte).isalpha() else ord(" ") for byte in range(256)
)
_NOT_ASCII: Final = re.compile(r"[^\x00-\x7f]")
_UNSEEN: Final = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.S)
_BREAK: Final = re.compile(r"</?(?:p|br|li|div|tr|h\d)\b[^<>]*>", re.I)
_CELL_END: Final = re.compile(r"</(?:t[dh]|d[td])\s*>", re.I)
_MARKUP: Final = re.compile(r"</?[a-z][^<>]*(?:>|\Z)", re.I)
# A reference with thousands of digits would make html.unescape raise.
_ENTITY: Final = re.compile(r"&#?\w{1,10};")
_MARKUP_LENGTH: Final = 20_000
_PROSE_LENGTH: Final = 2_000


def fold(text: str) -> str:
    """Lower case with no accents and one kind of apostrophe. Other scripts keep their letters.

    >>> fold("GARÇON’s Größe")
    "garcon's grosse"
    """
    if "&" in text:
        text = without_entities(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.replace("´", "'").replace("™", " "))
        text = _NOT_ASCII.sub(_plain, text)
    return text.lower().replace("`", "'")


def _plain(found: re.Match[str]) -> str:
    character = found[0]
    if character in _APOSTROPHES:
        return "'"
    if character.isalpha():
        return anyascii(character) if ord(character) < _LATIN_END else character
    # Accents, soft hyphens and zero-width marks sit inside a word. Anything else ends it.
    return "" if unicodedata.category(character) in ("Mn", "Mc", "Cf") else " "


def words(text: str) -> list[str]:
    """The folded words of a text. A possessive is spelled like a plural.

    >>> words("2-Pack MEN’S T-Shirts, l'été")
    ['pack', 'mens', 't', 'shirts', 'l', 'ete']
    """
    return fold(text).replace("'s", "s").encode().translate(_LETTERS_ONLY).decode().split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


def without_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def without_markup(text: str) -> str:
    """With a line for each block of HTML, and a space after each cell."""
    return _MARKUP.sub("", _CELL_END.sub(" ", _BREAK.sub("\n", _UNSEEN.sub("", text))))


def prose(description: str) -> str:
    r"""The opening of a description as a reader sees it.

    >>> prose('<p class="men">Soft <b>wool</b></p><style>.women {}</style>')
    '\nSoft wool\n'
    """
    text = description[:_MARKUP_LENGTH]
    if "<" in text:
        text = without_markup(text)
    if len(text) <= _PROSE_LENGTH:
        return text
    # Half a word is another word: "mention" must not end as "men".
    return text[:_PROSE_LENGTH].rpartition(" ")[0]

"""Find the given name in whatever was typed into a first-name field."""

import re
from typing import Final

from anyascii import anyascii

from aislewise.schemas.spelling import fold

MALE_TITLES: Final = frozenset({"mr", "mister", "herr", "monsieur", "senor", "signor", "dhr"})
FEMALE_TITLES: Final = frozenset(
    {
        "mrs",
        "ms",
        "miss",
        "frau",
        "madame",
        "mme",
        "mlle",
        "senora",
        "sra",
        "srta",
        "signora",
        "mevr",
    }
)
NO_GENDER_TITLE: Final = "mx"
_OTHER_TITLES: Final = frozenset(
    [
        "dr",
        "dra",
        "doctor",
        "prof",
        "professor",
        "rev",
        "fr",
        "sr",
        "sir",
        "dott",
        "ing",
        "mag",
        "capt",
        "jr",
        "ii",
        "iii",
        "iv",
        "phd",
        "esq",
    ]
)
# Placeholders, firms and couples. Several of these words are someone's name somewhere.
_NOBODY: Final = frozenset(
    [
        "test",
        "tester",
        "testing",
        "guest",
        "customer",
        "user",
        "admin",
        "unknown",
        "anonymous",
        "anon",
        "null",
        "nil",
        "none",
        "nan",
        "undefined",
        "name",
        "firstname",
        "first",
        "noname",
        "no",
        "not",
        "na",
        "asdf",
        "qwerty",
        "xxx",
        "abc",
        "the",
        "my",
        "me",
        "info",
        "sales",
        "office",
        "team",
        "account",
        "accounts",
        "friend",
        "buyer",
        "shopper",
        "client",
        "member",
        "valued",
        "dear",
        "hello",
        "hi",
        "baby",
        "default",
        "sample",
        "demo",
        "dummy",
        "redacted",
        "deleted",
        "private",
        "gast",
        "kunde",
        "cliente",
        "invitado",
        "klant",
    ]
)
_NOT_ONE_PERSON: Final = frozenset(
    [
        "and",
        "und",
        "et",
        "or",
        "inc",
        "llc",
        "ltd",
        "gmbh",
        "corp",
        "company",
        "store",
        "shop",
        "family",
        "familie",
        "famille",
    ]
)
_NOT_A_NAME: Final = re.compile(r"[\d@&+/<=]")
_ASIDE: Final = re.compile(r'\([^()]*\)|"[^"]*"')
_WORD: Final = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# Greek and Cyrillic spell their vowels, so they transliterate well. Other scripts don't.
_ALPHABETIC: Final = re.compile(r"[\u0370-\u052f]+")
_LONGEST: Final = 200


def name_words(text: str) -> list[str]:
    """The folded words of a name, given name first. Empty if it isn't one person's name.

    >>> name_words("Dr. Zoë Smith-Jones"), name_words("O'Neil, Jean-Luc"), name_words("Al & Jo")
    (['zoe', 'smith-jones'], ['jean-luc', 'oneil'], [])
    """
    if len(text) > _LONGEST:
        return []
    if text.isascii() and text.isalpha():
        word = text.lower()
        return [] if word in _NOBODY or word in _OTHER_TITLES else [word]
    text = spell(text)
    if _NOT_A_NAME.search(text):
        return []
    surname, _, given = _ASIDE.sub(" ", text).partition(",")
    found = [word for word in _WORD.findall(f"{given} {surname}") if word not in _OTHER_TITLES]
    if not found or found[0] in _NOBODY or not _NOT_ONE_PERSON.isdisjoint(found):
        return []
    return found


def spell(name: str) -> str:
    """A name as the tables spell it."""
    if not name.isascii():
        name = _ALPHABETIC.sub(lambda letters: anyascii(letters[0]), name)
    return fold(name).replace("'", "")

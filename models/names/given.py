"""Find the given name in whatever was typed into a first-name field."""

import re
from typing import Final

from anyascii import anyascii

from aislewise.schemas.spelling import fold, word_set

MALE_TITLES: Final = word_set("dhr herr mister monsieur mr senor signor")
FEMALE_TITLES: Final = word_set("""frau madame mevr miss mlle mme mrs ms senora signora sra srta""")
NO_GENDER_TITLE: Final = "mx"
_OTHER_TITLES: Final = word_set(
    """capt doctor dott dr dra esq fr ii iii ing iv jr mag phd prof professor rev sir sr"""
)
# Placeholders, firms and couples. Several of these words are someone's name somewhere.
_NOBODY: Final = word_set(
    """abc account accounts admin anon anonymous asdf baby buyer client cliente customer dear
    default deleted demo dummy first firstname friend gast guest hello hi info invitado
    klant kunde me member my na name nan nil no noname none not null office private qwerty
    redacted sales sample shopper team test tester testing the undefined unknown user valued
    xxx"""
)
_NOT_ONE_PERSON: Final = word_set(
    """and company corp et familie famille family gmbh inc llc ltd or shop store und"""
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
    text = _spell(text)
    if _NOT_A_NAME.search(text):
        return []
    surname, _, given = _ASIDE.sub(" ", text).partition(",")
    found = [word for word in _WORD.findall(f"{given} {surname}") if word not in _OTHER_TITLES]
    if not found or found[0] in _NOBODY or not _NOT_ONE_PERSON.isdisjoint(found):
        return []
    return found


def table_key(name: str) -> str:
    """A name in a shop's table, spelled as it will be looked up."""
    return " ".join(_WORD.findall(_spell(name))).replace("-", " ")


def _spell(name: str) -> str:
    if not name.isascii():
        name = _ALPHABETIC.sub(lambda letters: anyascii(letters[0]), name)
    return fold(name).replace("'", "")

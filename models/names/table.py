"""From a first-name field to the odds that its bearer is male.

>>> names = load_names(())
>>> from aislewise.models.names.odds import p_male
>>> [p_male(names.odds(name), None) for name in ("JOSÉ-Luis", "Mary Thomas", "J. Thomas")]
[0.99, 0.02, None]
"""

from collections.abc import Mapping
from functools import cache
from typing import Final

from aislewise.models.names.built_in import built_in_percent
from aislewise.models.names.given import FEMALE_TITLES, MALE_TITLES, NO_GENDER_TITLE, name_words
from aislewise.models.names.odds import Odds
from aislewise.models.names.own import read_tables

_TITLES: Final[dict[str, Odds]] = {
    **dict.fromkeys(MALE_TITLES, (99,)),
    **dict.fromkeys(FEMALE_TITLES, (1,)),
    NO_GENDER_TITLE: (),
}


class Names:
    """A shop's own names, in front of the built-in ones."""

    def __init__(self, own: Mapping[str, Odds]) -> None:
        self._own = own

    def odds(self, first_name: str) -> Odds:
        """All that is kept of a name. Empty when it says nothing."""
        found = name_words(first_name)
        if not found:
            return ()
        if found[0] in _TITLES:
            return _TITLES[found[0]] if len(found) > 1 and found[1] not in _TITLES else ()
        if len(found[0]) == 1:
            # The word after an initial is a surname, unless yet another follows it.
            found = [word for word in found if len(word) > 1][:-1]
            return self._word(found[0]) if found else ()
        if len(found) > 1 and len(found[1]) > 1:
            return self._look_up(f"{found[0]} {found[1]}") or self._word(found[0])
        return self._word(found[0])

    def _word(self, word: str) -> Odds:
        if "-" not in word:
            return self._look_up(word)
        parts = word.split("-")
        whole = self._look_up(" ".join(parts)) or self._look_up("".join(parts))
        return whole or self._agreeing(parts)

    def _agreeing(self, parts: list[str]) -> Odds:
        """An unlisted compound has its first part's odds, if no other part leans the other way."""
        first, *others = (self._look_up(part) for part in parts)
        if first and all((other[0] > 50) == (first[0] > 50) for other in others if other):
            return first
        return ()

    def _look_up(self, name: str) -> Odds:
        if own := self._own.get(name) or (" " in name and self._own.get(name.replace(" ", ""))):
            return own
        percent = built_in_percent(name)
        return () if percent is None else (percent,)


@cache
def load_names(tables: tuple[str, ...]) -> Names:
    """`tables` are the SSA's yobYYYY.txt files, their folder, or a shop's own tables."""
    return Names(read_tables(tables))

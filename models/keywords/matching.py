"""Find a vocabulary's phrases among the words of a text."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from msgspec import Struct

from aislewise.models.keywords.vocabulary import Phrase

_REMEMBERED_WORDS: Final = 1 << 15
# What a compound must add to its stem, so that "Damen" + "s" is not one.
_SHORTEST_REST: Final = 2


class Match(Struct, gc=False):
    """A phrase at `words[start:end]`."""

    phrase: Phrase
    start: int
    end: int


class _Node(Struct):
    phrases: list[Phrase] = []
    following: dict[str, "_Node"] = {}


class Matcher:
    """A tree of words, with the stems of compounds ("Herren*", "*kleid") beside it."""

    def __init__(self, phrases: Mapping[tuple[str, ...], list[Phrase]]) -> None:
        self._root = _Node()
        for spelling, meanings in phrases.items():
            node = self._root
            for word in spelling:
                node = node.following.setdefault(word, _Node())
            node.phrases = meanings
        first_words = self._root.following
        self._starts = tuple(word[:-1] for word in first_words if word.endswith("*"))
        self._ends = tuple(word[1:] for word in first_words if word.startswith("*"))
        self._first = lru_cache(_REMEMBERED_WORDS)(self._look_up)

    def find(self, words: list[str]) -> list[Match]:
        """Every match that no longer phrase, and no ignored phrase as long, overlaps."""
        matches = []
        for start, node in enumerate(map(self._first, words)):
            end = start
            while node is not None:
                end += 1
                for phrase in node.phrases:
                    matches.append(Match(phrase, start, end))
                node = node.following.get(words[end]) if end < len(words) else None
        if len(matches) > 1:
            return _strongest(matches)
        return [] if matches and matches[0].phrase.kind == "ignore" else matches

    def _look_up(self, word: str) -> _Node | None:
        first_words = self._root.following
        known = first_words.get(word)
        if known and known.phrases:
            return known
        if not (word.startswith(self._starts) or word.endswith(self._ends)):
            return known
        stems = [f"{stem}*" for stem in self._starts if word[:-_SHORTEST_REST].startswith(stem)]
        stems += [f"*{stem}" for stem in self._ends if word[_SHORTEST_REST:].endswith(stem)]
        phrases = [
            phrase._replace(text=word) for stem in stems for phrase in first_words[stem].phrases
        ]
        return _Node(phrases, known.following if known else {})


def _strongest(matches: list[Match]) -> list[Match]:
    claims: dict[int, int] = {}
    for match in matches:
        strength = 2 * (match.end - match.start) + (match.phrase.kind == "ignore")
        for place in range(match.start, match.end):
            if claims.get(place, 0) < strength:
                claims[place] = strength
    kept = []
    for match in matches:
        strength = 2 * (match.end - match.start)
        for place in range(match.start, match.end):
            if claims[place] > strength:
                break
        else:
            kept.append(match)
    return kept

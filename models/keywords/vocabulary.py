"""Keyword files: what they may hold, and the phrases that they add up to."""

import hashlib
import tomllib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Final, Literal, NamedTuple

import msgspec
from msgspec import Struct, field

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.spelling import word_set, words
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

Kind = Literal["audience", "children", "suggestion", "ignore"]
Condition = Literal["always", "with_cue", "at_end"]

_SHORTEST_STEM: Final = 3


class Lists(Struct, forbid_unknown_fields=True):
    """The phrases of one tag."""

    audience: list[str] = []
    audience_with_cue: list[str] = []
    children: list[str] = []
    children_with_cue: list[str] = []
    suggestion: list[str] = []
    suggestion_with_cue: list[str] = []
    suggestion_at_end: list[str] = []


class KeywordFile(Struct, forbid_unknown_fields=True):
    male: Lists = field(default_factory=Lists)
    female: Lists = field(default_factory=Lists)
    neutral: Lists = field(default_factory=Lists)
    ignore: list[str] = []
    cues: list[str] = []
    pointers: list[str] = []
    joiners: list[str] = []
    links: list[str] = []
    not_worn: list[str] = []
    works: list[str] = []
    asides: list[str] = []


class Phrase(NamedTuple):
    """One entry of a file, as written there, with that file's cues and pointers."""

    text: str
    kind: Kind
    tag: Tag
    condition: Condition
    cues: frozenset[str]
    pointers: frozenset[str]


class Vocabulary:
    """The built-in languages and then the shop's own files, whose entries replace earlier ones."""

    def __init__(self, languages: tuple[str, ...], paths: tuple[str, ...]) -> None:
        built_in = [_read(_language(code)) for code in sorted({code.strip() for code in languages})]
        own = [_read(Path(path)) for path in paths]
        every = built_in + own
        self.digest = hashlib.sha256(msgspec.json.encode(every)).hexdigest()
        self.cues = _words(text for file in every for text in file.cues)
        self.joiners = _words(text for file in every for text in file.joiners)
        self.links = _words(text for file in every for text in file.links)
        self.not_worn = _words(text for file in every for text in file.not_worn)
        self.works = _words(text for file in every for text in file.works)
        self.asides = _words(text for file in every for text in file.asides)
        self.phrases: dict[tuple[str, ...], list[Phrase]] = {}
        for file in built_in:
            for phrase in _phrases(file, _words(file.cues), _words(file.pointers)):
                self.phrases.setdefault(spelling(phrase.text), []).append(phrase)
        pointers = _words(text for file in every for text in file.pointers)
        for file in own:
            replacing: dict[tuple[str, ...], list[Phrase]] = {}
            for phrase in _phrases(file, self.cues, pointers):
                replacing.setdefault(spelling(phrase.text), []).append(phrase)
            self.phrases |= replacing


def spelling(text: str) -> tuple[str, ...]:
    """The words of an entry. The star of a compound stays on its stem."""
    found = words(text)
    if text.endswith("*"):
        return (f"{found[0]}*",)
    return (f"*{found[0]}",) if text.startswith("*") else tuple(found)


def _words(texts: Iterable[str]) -> frozenset[str]:
    return word_set(" ".join(texts))


def _language(code: str) -> Traversable:
    folder = files("aislewise.models.keywords") / "languages"
    known = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    if code.lower() not in known:
        raise AislewiseError(
            f"Bad setting: keyword_languages has {code!r}. The built-in languages are "
            f"{', '.join(sorted(known))}; add another with keyword_files."
        )
    return known[code.lower()]


def _read(path: Traversable) -> KeywordFile:
    try:
        file = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), KeywordFile)
        for phrase in _phrases(file, frozenset(), frozenset()):
            _check(phrase.text)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise AislewiseError(f"Can't read the keyword file {path}: {error}") from None
    return file


def _check(text: str) -> None:
    found = words(text)
    if not found or any(character.isdigit() for character in text):
        raise ValueError(f"{text!r} must have letters and no digits, which titles are read without")
    is_compound = text.count("*") == 1 and "*" in (text[0], text[-1])
    if "*" in text and not (is_compound and len(found) == 1 and len(found[0]) >= _SHORTEST_STEM):
        raise ValueError(f"{text!r} may have one star, before or after one word of three letters")


def _phrases(file: KeywordFile, cues: frozenset[str], pointers: frozenset[str]) -> Iterator[Phrase]:
    for text in file.ignore:
        yield Phrase(text, "ignore", NEUTRAL, "always", cues, pointers)
    sections: dict[Tag, Lists] = {MALE: file.male, FEMALE: file.female, NEUTRAL: file.neutral}
    for tag, lists in sections.items():
        groups: list[tuple[list[str], Kind, Condition]] = [
            (lists.audience, "audience", "always"),
            (lists.audience_with_cue, "audience", "with_cue"),
            (lists.children, "children", "always"),
            (lists.children_with_cue, "children", "with_cue"),
            (lists.suggestion, "suggestion", "always"),
            (lists.suggestion_with_cue, "suggestion", "with_cue"),
            (lists.suggestion_at_end, "suggestion", "at_end"),
        ]
        for texts, kind, condition in groups:
            for text in texts:
                yield Phrase(text, kind, tag, condition, cues, pointers)

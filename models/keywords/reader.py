"""What an item's title, category and description say about whom it is for.

>>> keywords = load_keywords(("en", "de"), ())
>>> keywords.read("MEN’S Dress Shirt", "", "").audience.reason
'The title says "men\\'s".'
>>> keywords.read("Sommerkleid", "", "").suggestion.tag
'female'
>>> keywords.read("Spider-Man tie-dye tee", "", "") == Reading()
True
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Final

from msgspec import Struct

from aislewise.models.keywords.matching import Match, Matcher
from aislewise.models.keywords.vocabulary import Phrase, Vocabulary
from aislewise.schemas.outputs import Evidence
from aislewise.schemas.spelling import prose, words
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

# Raise it with any change to the rules, so that stored items are read again.
_RULES_VERSION: Final = 1
# A title says what the item is within this many words. The rest is there for search engines.
_OPENING: Final = 12
_CLAUSE_END: Final = re.compile(r"[,;:|/(\[–—]| - ")
_SENTENCE_END: Final = re.compile(r"[.!?\n•]")
_FOR_WHOM: Final = {MALE: "for men", FEMALE: "for women", NEUTRAL: "for anyone"}


class Reading(Struct, frozen=True, gc=False):
    """`audience` outranks an item's buyers; `suggestion` only stands in until there are some.

    `contradicted` marks words that name both genders, so that they decide nothing.
    """

    audience: Evidence | None = None
    suggestion: Evidence | None = None
    children: bool = False
    contradicted: bool = False


class _Field(Struct, frozen=True, gc=False):
    """A title, or one level of a category."""

    name: str
    text: str
    words: list[str]
    matches: list[Match]


_Hit = tuple[Phrase, str]


class _Found(Struct, gc=False):
    """`doubts` are the tags of words too doubtful to decide, yet clear enough to contradict."""

    named: list[_Hit] = []
    hints: list[_Hit] = []
    doubts: set[Tag] = set()


_NOTHING: Final = Reading()


class Keywords:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.digest = f"{_RULES_VERSION}-{vocabulary.digest[:16]}"
        self._vocabulary = vocabulary
        self._find = Matcher(vocabulary.phrases).find
        self._category = lru_cache(4096)(self._read_category)

    def read(self, title: str, description: str, category: str) -> Reading:
        """`category` is the path joined by "/". `description` may hold HTML."""
        said = words(title)
        matches = self._find(said)
        levels, category_words = self._category(category)
        if not (matches or levels or description):
            return _NOTHING
        context = said + category_words
        is_work = self._is_work(category_words) or self._is_work(context)
        if is_work:
            matches = [match for match in matches if _is_pointed_at(match, said)]
        found = self._sort([_Field("title", title, said, matches), *levels], context)
        children = _for_children(found.named)
        if audiences := [hit for hit in found.named if _names_audience(hit[0])]:
            audience = _agreed(audiences, found.doubts)
            return Reading(audience, None, children, audience is None)
        if description and not is_work:
            found.hints.extend(self._description_hits(description))
        suggestion = _agreed(found.hints, found.doubts) if found.hints else None
        return Reading(None, suggestion, children, bool(found.hints) and suggestion is None)

    def without_audience(self, text: str) -> list[str]:
        """The folded words of a text, less those that say whom it is for."""
        said = words(text)
        places = {
            place
            for match in self._find(said)
            if match.phrase.kind != "suggestion"
            for place in range(match.start - _is_pointed_at(match, said), match.end)
        }
        return [word for place, word in enumerate(said) if place not in places] if places else said

    def _read_category(self, category: str) -> tuple[list[_Field], list[str]]:
        """The levels that hold a keyword, and the words of all levels."""
        levels = [(text, words(text)) for text in category.split("/")]
        fields = [_Field("category", text, said, self._find(said)) for text, said in levels]
        return [field for field in fields if field.matches], words(category)

    def _is_work(self, context: list[str]) -> bool:
        """A book's or film's title names its subject: "Little Women" is for anyone."""
        vocabulary = self._vocabulary
        return not vocabulary.works.isdisjoint(context) and vocabulary.cues.isdisjoint(context)

    def _sort(self, fields: Sequence[_Field], context: list[str]) -> _Found:
        found = _Found()
        for field in fields:
            for match in field.matches:
                phrase = match.phrase
                if phrase.kind == "suggestion":
                    if self._suggests(match, field, context):
                        found.hints.append((phrase, field.name))
                elif phrase.condition == "always" or self._means_people(match, field, context):
                    found.named.append((phrase, field.name))
                elif phrase.tag != NEUTRAL:
                    found.doubts.add(phrase.tag)
        return found

    def _means_people(self, match: Match, field: _Field, context: list[str]) -> bool:
        """Whether a word such as "male" or "donna" is about the wearer here."""
        if not self._vocabulary.not_worn.isdisjoint(context):
            return False
        is_department = field.name == "category" and len(field.words) == 1
        has_cue = not match.phrase.cues.isdisjoint(context)
        return is_department or has_cue or _is_pointed_at(match, field.words)

    def _suggests(self, match: Match, field: _Field, context: list[str]) -> bool:
        """Whether a word such as "dress" says what the item is, and not what it goes with."""
        vocabulary, phrase = self._vocabulary, match.phrase
        if match.start >= _OPENING or not vocabulary.joiners.isdisjoint(field.words[: match.start]):
            return False
        if not vocabulary.not_worn.isdisjoint(context):
            return False
        if phrase.condition == "at_end":
            return self._ends_name(match, field)
        return phrase.condition == "always" or not phrase.cues.isdisjoint(context)

    def _ends_name(self, match: Match, field: _Field) -> bool:
        """The last noun says what a thing is: a "navy tie" is a tie, and a "tie belt" is not."""
        name = words(_CLAUSE_END.split(field.text, maxsplit=1)[0])
        if match.end < len(name):
            return name[match.end] in self._vocabulary.links
        return match.end == len(name)

    def _description_hits(self, description: str) -> list[_Hit]:
        """Prose mentions all sorts of people, so only "for women" and "women's jacket" count."""
        text = prose(description)
        if not any(map(_is_plain_audience, self._find(words(text)))):
            return []
        hits = []
        for sentence in _SENTENCE_END.split(text):
            said = words(sentence)
            matches = [match for match in self._find(said) if _is_plain_audience(match)]
            if self._vocabulary.asides.isdisjoint(said) and any(
                _describes_item(match, said) for match in matches
            ):
                hits += [(match.phrase, "description") for match in matches]
        return hits


def _names_audience(phrase: Phrase) -> bool:
    return phrase.kind == "audience" or phrase.tag != NEUTRAL


def _is_plain_audience(match: Match) -> bool:
    return match.phrase.kind == "audience" and match.phrase.condition == "always"


def _is_pointed_at(match: Match, said: list[str]) -> bool:
    return match.start > 0 and said[match.start - 1] in match.phrase.pointers


def _describes_item(match: Match, said: list[str]) -> bool:
    if match.phrase.tag == NEUTRAL or _is_pointed_at(match, said):
        return True
    is_one_word = match.end - match.start == 1
    return is_one_word and not match.phrase.cues.isdisjoint(said[match.end : match.end + 4])


def _for_children(named: list[_Hit]) -> bool:
    """A field must name children and no adults: a necklace "for women and girls" is an adult's."""
    young = {field for phrase, field in named if phrase.kind == "children"}
    if not young:
        return False
    grown = {
        field for phrase, field in named if phrase.kind == "audience" and phrase.tag != NEUTRAL
    }
    return not grown or ("category" in young and "category" not in grown)


def _agreed(hits: list[_Hit], doubts: set[Tag]) -> Evidence | None:
    """The first hit, unless another word contradicts it. "Unisex" agrees with "men and women"."""
    tags = {phrase.tag for phrase, _ in hits}
    if tags != {NEUTRAL}:
        tags |= doubts
    if len(tags) == 2:
        return None
    for phrase, field in hits:
        if len(tags) == 1 or phrase.tag == NEUTRAL:
            return _evidence(phrase.text, phrase.kind, phrase.tag, field)
    return None


@lru_cache(maxsize=4096)
def _evidence(text: str, kind: str, tag: Tag, field: str) -> Evidence:
    usually = f", which is usually {_FOR_WHOM[tag]}" if kind == "suggestion" else ""
    return Evidence("keywords", tag, f'The {field} says "{text}"{usually}.')


@cache
def load_keywords(languages: tuple[str, ...], files: tuple[str, ...]) -> Keywords:
    """The built-in languages, extended by a shop's own keyword files."""
    return Keywords(Vocabulary(languages, files))

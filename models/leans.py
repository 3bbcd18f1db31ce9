"""What buying an item says about its buyer, learned from one shop's known buyers."""

from typing import Final

from msgspec import Struct

from aislewise.schemas.spelling import words
from aislewise.schemas.tags import NEUTRAL, Tag

# A long title names the product first and then piles on search terms.
_TITLE_WORDS: Final = 8
_STEM_LETTERS: Final = 6


class Leans(Struct, frozen=True, forbid_unknown_fields=True):
    """Log-odds that the buyer is male, by trait.

    >>> Leans({"beard": 0.75, "/Shaving": 0.25}).read("7", "Beard oil", "Shaving/Oils", "neutral")
    1.0
    """

    traits: dict[str, float]

    def read(self, item_id: str, title: str, category: str, tag: Tag) -> float:
        get = self.traits.get
        return round(sum([get(trait, 0.0) for trait in traits(item_id, title, category, tag)]), 4)


def traits(item_id: str, title: str, category: str, tag: Tag) -> list[str]:
    """The title's first words, its very first (often a brand), the category and the item itself.

    The tag goes with the category, since a men's razor says more of its buyer than a men's tee.

    >>> traits("7", "Cedarwood Oil", "Shaving/Oils", "male")
    ['cedarw', 'oil', '^cedarw', '/Shaving', '/Shaving/Oils', 'male:/Shaving/Oils', '#7']
    """
    found = list(dict.fromkeys([word[:_STEM_LETTERS] for word in words(title)]))[:_TITLE_WORDS]
    if found:
        found.append(f"^{found[0]}")
    path = ""
    for level in category.split("/", 5) if category else ():
        path = f"{path}/{level}"
        found.append(path)
    if tag != NEUTRAL:
        found.append(f"{tag}:{path}")
    found.append(f"#{item_id}")
    return found

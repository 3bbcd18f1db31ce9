"""What buying an item says about its buyer, learned from one shop's known buyers."""

from typing import Final

from msgspec import Struct

from aislewise.schemas.spelling import words

# A long title names the product first and then piles on search terms.
_TITLE_WORDS: Final = 8
_STEM_LETTERS: Final = 6


class Leans(Struct, frozen=True, forbid_unknown_fields=True):
    """Log-odds that the buyer is male, by trait.

    >>> Leans({"beard": 0.75, "/Shaving": 0.25}).read("7", "Beard oil", "Shaving/Oils")
    1.0
    """

    traits: dict[str, float]

    def read(self, item_id: str, title: str, category: str) -> float:
        get = self.traits.get
        return round(sum([get(trait, 0.0) for trait in traits(item_id, title, category)]), 4)


def traits(item_id: str, title: str, category: str) -> list[str]:
    """The title's first words, each level of the category, and the item itself.

    >>> traits("7", "Moisturising Beard Oil", "Shaving/Oils")
    ['moistu', 'beard', 'oil', '/Shaving', '/Shaving/Oils', '#7']
    """
    stems = [word[:_STEM_LETTERS] for word in words(title) if not word.isdigit()]
    found = list(dict.fromkeys(stems[:_TITLE_WORDS]))
    path = ""
    for level in category.split("/", 5) if category else ():
        path = f"{path}/{level}"
        found.append(path)
    found.append(f"#{item_id}")
    return found

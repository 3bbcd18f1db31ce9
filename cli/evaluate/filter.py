"""`aislewise evaluate filter`: the purchases that the filter would have hidden."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final

from aislewise.cli.evaluate.events import read_shop
from aislewise.cli.evaluate.options import OneClient
from aislewise.cli.evaluate.replay import Replay
from aislewise.cli.evaluate.tables import print_table, share
from aislewise.cli.options import Config, Files, Format, Model
from aislewise.models.evaluation.halves import is_even
from aislewise.models.model import load_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Event, Item, Purchase
from aislewise.schemas.settings import load_settings
from aislewise.schemas.tags import FEMALE, MALE, NEUTRAL, Tag

# The judge is deliberately not the product's own keyword reader.
_WOMENS: Final = re.compile(r"\b(wom[ae]n'?s?|ladies)\b", re.IGNORECASE)
_MENS: Final = re.compile(r"\bm[ae]n'?s?\b", re.IGNORECASE)


def command(
    files: Files,
    model: Model = None,
    client: OneClient = None,
    format: Format = None,
    config: Config = None,
) -> None:
    """Replay purchases by date, and count those that the filter would have hidden."""
    shop = read_shop(files, format, load_settings(config), client)
    known = shop.known_users()
    if not known:
        raise AislewiseError("No user's gender is known. Add the users' file, or try thresholds.")
    titles = _titles(shop.events)
    replay = Replay(shop, load_models(model) if model else None)
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for place, purchase, tag in replay.purchases():
        if (user_id := str(purchase.user_id)) in known and purchase.user_id is not None:
            title, item = title_tag(titles[place]), [str(purchase.item_id)]
            own: Tag = MALE if known[user_id] else FEMALE
            half = "  even checksums" if is_even(user_id) else "  odd checksums"
            _count(rows[half], tag, title, replay.would_remove(item, tag))
            _count(rows["always"], own, title, replay.would_remove(item, own))
    even, odd = rows["  even checksums"], rows["  odd checksums"]
    table = {"Aislewise": even + odd, "  even checksums": even, "  odd checksums": odd}
    print_table(
        "Purchases by users of known gender, each judged on the days before it.\n"
        "Hidden: of the gendered titles, those opposite to the buyer's tag.\n"
        "Removed: of all purchases, those that the filter would remove by its own item tags.",
        ("Purchases", "Filter on", "Gendered titles", "Hidden", "Removed"),
        {name: _cells(row) for name, row in (table | {"By gender alone": rows["always"]}).items()},
    )


def title_tag(title: str) -> Tag:
    """
    >>> title_tag("Men's socks"), title_tag("Socks for men and women"), title_tag("Ramen")
    ('male', 'neutral', 'neutral')
    """
    mens, womens = bool(_MENS.search(title)), bool(_WOMENS.search(title))
    return NEUTRAL if mens == womens else MALE if mens else FEMALE


def _titles(events: Sequence[Event]) -> dict[int, str]:
    """Each purchase's title, by its place. An order's row gives the purchase, then its title."""
    items = [event for event in events if isinstance(event, Item) and isinstance(event.title, str)]
    latest = {str(item.item_id): str(item.title) for item in reversed(items)}
    titles = {}
    for place, event in enumerate(events):
        if isinstance(event, Purchase):
            titles[place] = latest.get(str(event.item_id), "")
        elif isinstance(event, Item) and isinstance(event.title, str):
            latest[str(event.item_id)] = event.title
            if (
                isinstance(before := events[place - 1], Purchase)
                and before.item_id == event.item_id
            ):
                titles[place - 1] = event.title
    return titles


def _count(row: Counter[str], user_tag: Tag, title: Tag, removed: int) -> None:
    row["purchases"] += 1
    row["on"] += user_tag != NEUTRAL
    row["removed"] += removed
    if title != NEUTRAL:
        row["gendered"] += 1
        row["hidden"] += user_tag not in (NEUTRAL, title)


def _cells(row: Counter[str]) -> list[str]:
    return [
        f"{row['purchases']:,}",
        share(row["on"], row["purchases"]),
        f"{row['gendered']:,}",
        share(row["hidden"], row["gendered"]),
        share(row["removed"], row["purchases"]),
    ]

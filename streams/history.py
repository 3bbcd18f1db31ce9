"""Each client's history, read from the stages' own state.

Training sees exactly what the pipeline counted, so erasure, consent, gifts, refunds, variants,
caps and logins need no second implementation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Final

from msgspec import json

from aislewise.models import ledger
from aislewise.models.item_tag import BLANK_CARD, weigh
from aislewise.models.sessions.timeline import products_and_categories
from aislewise.models.sessions.visitors import Session
from aislewise.models.training.history import Customer, History, Product
from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.events import Event
from aislewise.schemas.keys import USER, split_key
from aislewise.schemas.outputs import Evidence
from aislewise.schemas.state import ItemState, Listing
from aislewise.schemas.tags import MALE, NEUTRAL, Tag
from aislewise.schemas.times import now
from aislewise.streams.context import Shop
from aislewise.streams.embedded import Runner
from aislewise.streams.stage import Effects, Store, entries_of
from aislewise.streams.stages.browsing import read_archive
from aislewise.streams.stages.counting import read_ledger
from aislewise.streams.stages.shopper import Shopper, decode_shopper, has_refused
from aislewise.streams.stages.tagging import LISTING, decode_item, decode_listing

_BATCH: Final = 20_000


def feed(runner: Runner, events: Iterable[Event]) -> None:
    """For events that are made in memory, not read."""
    values, arrival = map(json.encode, events), now()
    parts = iter(lambda: list(islice(values, _BATCH)), [])
    runner.feed_all(Batch(Origin(), one, range(len(one)), [arrival] * len(one)) for one in parts)


def histories(runner: Runner) -> dict[str, History]:
    """By client. The runner must have no model, or the next model would learn from the last."""
    runner.settle()
    found: defaultdict[str, History] = defaultdict(History)
    shoppers, items = runner.tables["shoppers"], runner.tables["items"]
    for shop, kind, user_id, key, value in _records(runner, shoppers):
        if kind == USER and _may_learn_from(shopper := decode_shopper(value)):
            found[shop.client_id].customers.append(_customer(user_id, key, shopper, shoppers, shop))
    for shop, _, item_id, key, value in _records(runner, items):
        if item_id not in shop.shelf.products:
            found[shop.client_id].products[item_id] = _product(key, decode_item(value), items, shop)
    return dict(found)


def _records(runner: Runner, store: Store) -> Iterator[tuple[Shop, str, str, bytes, bytes]]:
    for key, value in entries_of(store):
        client_id, kind, own_id, *suffix = split_key(key)
        if not suffix:
            yield runner.context.shop(client_id), kind, own_id, key, value


def _may_learn_from(shopper: Shopper) -> bool:
    """EM guesses a gender for unknown users, and nobody who gave another answer is guessed at."""
    declared = shopper.profile.gender if shopper.profile else None
    return not (has_refused(shopper) or shopper.capped or (declared and declared[1] == NEUTRAL))


def _customer(user_id: str, key: bytes, shopper: Shopper, store: Store, shop: Shop) -> Customer:
    nothing_pending = Effects()
    bought = sorted(ledger.kept(read_ledger(key, shopper, store, nothing_pending)))
    if not shopper.counted:
        return Customer(None, bought, (), user_id)
    sessions = [
        Session(*products_and_categories(session, shop.shelf), session.start, session.end)
        for session in read_archive(key, shopper, store, nothing_pending) + shopper.sessions
    ]
    return Customer(shopper.counted == MALE, bought, sessions, user_id)


def _product(key: bytes, state: ItemState, store: Store, shop: Shop) -> Product:
    stored = store.get_many([key + LISTING])[0] if state.listed else None
    listing, card = decode_listing(stored) if stored else Listing(), state.card or BLANK_CARD
    counted = [one for one in weigh(state, shop.rule)[1] if one.source in ("buyers", "viewers")]
    return Product(
        card.title or "",
        listing.description[1] if listing.description else "",
        card.category,
        card.children,
        _first(card.stated),
        _first(counted),
        _first(card.guessed),
    )


def _first(evidence: list[Evidence]) -> Tag | None:
    return evidence[0].tag if evidence else None

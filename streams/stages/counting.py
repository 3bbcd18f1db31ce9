"""Keeping each shopper's ledger, and the counts in step with it."""

from collections.abc import Collection, Container, Sequence
from itertools import filterfalse
from typing import Final

from aislewise.models import ledger
from aislewise.models.ledger import CARRIED, PURCHASE, REFUND, VIEW, item_fact, order_fact
from aislewise.models.preference import Behaviour
from aislewise.models.sessions.timeline import items_in
from aislewise.schemas.records import Bought, Refunded, Viewed
from aislewise.streams.context import Shop
from aislewise.streams.stage import Effects, Store, read_through
from aislewise.streams.stages.shopper import Shopper, has_refused
from aislewise.streams.stages.tally import Tally

_PAGE: Final = 2_000
# Up to this many new facts, a search for each is quicker than listing the ledger's products.
_FEW: Final = 16
# Past this many, it is quicker to read the whole ledger.
_MANY: Final = 200


def read_ledger(key: bytes, shopper: Shopper, store: Store, effects: Effects) -> str:
    if not shopper.pages:
        return shopper.ledger
    pages = read_through(store, effects, _page_keys(key, 0, shopper.pages))
    return b"".join(filter(None, pages)).decode() + shopper.ledger


def _page_keys(key: bytes, first: int, end: int) -> list[bytes]:
    return [b"%b\x1f%d" % (key, page) for page in range(first, end)]


class Counting:
    """For one client and one step."""

    def __init__(self, shop: Shop, store: Store, effects: Effects, tally: Tally) -> None:
        self._shelf, self._store, self._effects, self._tally = shop.shelf, store, effects, tally
        self._has_model = shop.model is not None
        self._max_items = shop.settings.max_items_per_shopper
        self._max_lines = shop.settings.max_order_lines_per_shopper
        self._surely_within = ledger.SHORTEST_FACT * min(self._max_items, self._max_lines)

    def add(
        self,
        key: bytes,
        shopper: Shopper,
        views: Sequence[Viewed],
        orders: Sequence[Bought],
        refunds: Sequence[Refunded],
    ) -> None:
        if shopper.capped:
            return
        old, shelf = shopper.ledger, self._shelf
        if shopper.pages:
            old = read_ledger(key, shopper, self._store, self._effects)
        viewed = bought = ""
        for run in views:
            viewed += run.lines
        for order in orders:
            is_filed = order.pooling == shelf.pooling
            bought += order.lines if is_filed else ledger.pooled(order.lines, shelf.products)
        items = items_in(viewed) if viewed else ()
        is_stale = old and shopper.pooling != shelf.pooling
        if is_stale or refunds or (bought and REFUND in old) or len(items) > _MANY:
            new = [item_fact(VIEW, item, shelf.products.get(item, item)) for item in items]
            new += (*ledger.facts(bought), *map(self._refund_fact, refunds))
            self._recount(key, shopper, old, new, shopper.counted)
            return
        text = self._add_views(shopper, old, items) if items else old
        if bought:
            text += self._new_purchases(shopper, old, bought, orders)
        if text is not old:
            self._save(key, shopper, text, shopper.pages)

    def recount(
        self, key: bytes, shopper: Shopper, gender: str, carried: Sequence[str] = ()
    ) -> None:
        """Follow a change of gender, of variants or of item tags, or add purchases from a login."""
        if gender != shopper.counted:
            if shopper.counted:
                self._tally.user(shopper.counted, -1)
            if gender:
                self._tally.user(gender, 1)
        old = read_ledger(key, shopper, self._store, self._effects)
        new = self._carried_facts(old, carried) if carried and not shopper.capped else []
        if old or new:
            self._recount(key, shopper, old, new, gender)
        shopper.counted = gender

    def take_purchases(self, key: bytes, shopper: Shopper, ts: int) -> list[str]:
        """Remove the products that an anonymous visitor bought up to `ts`, and return them."""
        old = read_ledger(key, shopper, self._store, self._effects)
        taken = [product for product, micros in ledger.kept(old).items() if micros // 1000 <= ts]
        if taken:
            text = ledger.pooled(ledger.without(old, set(taken)), self._shelf.products)
            self._save(key, shopper, text, 0)
            self.recount(key, shopper, "")
            if not text:
                shopper.behaviour = Behaviour()
        return taken

    def drop(self, key: bytes, shopper: Shopper) -> None:
        """Take all of their facts out of the counts and out of the state."""
        text = read_ledger(key, shopper, self._store, self._effects)
        self._drop(key, shopper, text)

    def _add_views(self, shopper: Shopper, text: str, items: Sequence[str]) -> str:
        products, firsts = self._shelf.products, self._tally.new_viewers[shopper.counted]
        for item_id in items:
            product = products.get(item_id, item_id)
            if (head := f"{VIEW}{product}\x1f") not in text:
                text += f"{head}\n" if product is item_id else item_fact(VIEW, item_id, product)
                firsts.append(product)
            elif products and (fact := item_fact(VIEW, item_id, product)) not in text:
                text += fact
        return text

    def _new_purchases(self, shopper: Shopper, old: str, new: str, runs: Sequence[Bought]) -> str:
        """With no refund in the ledger, the first purchase of a product makes them its buyer."""
        firsts: Collection[str] = dict.fromkeys(ledger.purchased(new))
        if PURCHASE in old:
            if len(firsts) > _FEW:
                firsts = [*filterfalse(set(ledger.purchased(old)).__contains__, firsts)]
            else:
                firsts = [product for product in firsts if f"{PURCHASE}{product}\x1f" not in old]
        if firsts and shopper.counted:
            self._tally.new_buyers(shopper.counted, firsts, new, runs)
        if firsts and not has_refused(shopper):
            unowned = firsts
            if CARRIED in old:
                unowned = [product for product in firsts if f"{CARRIED}{product}\x1f" not in old]
            shopper.behaviour.add(unowned, self._shelf, self._has_model)
        if (count := new.count("\n")) == len(firsts):
            return new
        known: Container[str] = old if count <= _MANY else set(ledger.facts(old))
        return "".join([fact for fact in dict.fromkeys(ledger.facts(new)) if fact not in known])

    def _carried_facts(self, old: str, carried: Sequence[str]) -> list[str]:
        products, room = self._shelf.products, max(0, self._max_items - old.count(CARRIED))
        return [item_fact(CARRIED, item, products.get(item, item)) for item in carried[:room]]

    def _refund_fact(self, refund: Refunded) -> str:
        product = self._shelf.products.get(refund.item_id, refund.item_id)
        return order_fact(
            REFUND, refund.item_id, product, refund.order_id, refund.micros, refund.quantity
        )

    def _recount(self, key: bytes, shopper: Shopper, old: str, new: list[str], gender: str) -> None:
        shelf = self._shelf
        text = old if shopper.pooling == shelf.pooling else ledger.pooled(old, shelf.products)
        intact = shopper.pages if text == old else 0
        if new:
            known = set(ledger.facts(text))
            text += "".join([fact for fact in dict.fromkeys(new) if fact not in known])
        if gender != shopper.counted or (gender and text != old):
            self._move_counts(shopper.counted, old, gender, text)
        shopper.counted, shopper.behaviour = gender, Behaviour()
        if (PURCHASE in text or CARRIED in text) and not has_refused(shopper):
            shopper.behaviour.add(ledger.owned(text), shelf, self._has_model)
        if text != old or (len(text) > self._surely_within and self._is_past(text)):
            self._save(key, shopper, text, intact)

    def _move_counts(self, old_gender: str, old: str, gender: str, text: str) -> None:
        was_viewed, was_kept = viewed, kept = ledger.viewed(old), ledger.kept(old)
        if text != old:
            viewed, kept = ledger.viewed(text), ledger.kept(text)
        if gender == old_gender:
            was_viewed, viewed = was_viewed - viewed, viewed - was_viewed
            was_kept, kept = (
                dict(was_kept.items() - kept.items()),
                dict(kept.items() - was_kept.items()),
            )
        if old_gender:
            self._tally.shopper(old_gender, was_viewed, was_kept, -1)
        if gender:
            self._tally.shopper(gender, viewed, kept, 1)

    def _save(self, key: bytes, shopper: Shopper, text: str, intact: int) -> None:
        """`intact` is the number of stored pages that `text` still begins with."""
        if len(text) > self._surely_within and self._is_past(text):
            self._drop(key, shopper, text)
            shopper.capped = True
            return
        pages = len(text) // _PAGE
        if pages != intact or pages != shopper.pages:
            changes = self._effects.changes
            for page, page_key in enumerate(_page_keys(key, intact, pages), intact):
                changes[page_key] = text[page * _PAGE : (page + 1) * _PAGE].encode()
            changes.update(dict.fromkeys(_page_keys(key, pages, shopper.pages)))
        shopper.ledger, shopper.pages = text[pages * _PAGE :], pages
        shopper.pooling = self._shelf.pooling

    def _is_past(self, text: str) -> bool:
        return ledger.is_past(text, self._max_items, self._max_lines)

    def _drop(self, key: bytes, shopper: Shopper, text: str) -> None:
        if shopper.counted:
            self._tally.shopper(shopper.counted, ledger.viewed(text), ledger.kept(text), -1)
        self._save(key, shopper, "", 0)
        shopper.behaviour = Behaviour()

"""Keeping each shopper's ledger, and the counts in step with it."""

from collections.abc import Container, Sequence
from typing import Any, Final

from aislewise.models import ledger
from aislewise.models.ledger import CARRIED, GIFT, PURCHASE, REFUND, VIEW, item_fact, order_fact
from aislewise.models.preference import Behaviour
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
        orders: Sequence[Bought | Refunded],
    ) -> None:
        if shopper.capped:
            return
        old = shopper.ledger
        if shopper.pages:
            old = read_ledger(key, shopper, self._store, self._effects)
        is_stale = old and shopper.pooling != self._shelf.pooling
        has_refund = orders and (REFUND in old or Refunded in map(type, orders))
        if is_stale or has_refund or len(views) > _MANY:
            products = self._shelf.products
            new = [item_fact(VIEW, v.item_id, products.get(v.item_id, v.item_id)) for v in views]
            new += map(self._order_fact, orders)
            self._recount(key, shopper, old, new, shopper.counted)
            return
        text = self._add_views(shopper, old, views) if views else old
        if orders:
            text += self._new_purchases(shopper, old, orders)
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
        if old or (carried and not shopper.capped):
            products = self._shelf.products
            room = carried[: max(0, self._max_items - old.count(CARRIED))] if carried else ()
            new = [item_fact(CARRIED, item_id, products.get(item_id, item_id)) for item_id in room]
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

    def _add_views(self, shopper: Shopper, text: str, views: Sequence[Viewed]) -> str:
        products, gender = self._shelf.products, shopper.counted
        for view in views:
            item_id = view.item_id
            product = products.get(item_id, item_id)
            if f"{VIEW}{product}\x1f" not in text:
                text += item_fact(VIEW, item_id, product)
                if gender:
                    self._tally.new_viewers[gender].append(product)
            elif products and (fact := item_fact(VIEW, item_id, product)) not in text:
                text += fact
        return text

    def _new_purchases(self, shopper: Shopper, text: str, orders: Sequence[Any]) -> str:
        """With no refund in the ledger, the first purchase of a product makes them its buyer."""
        shelf, gender, may_infer = self._shelf, shopper.counted, not has_refused(shopper)
        heads: Container[str] = text if len(orders) <= _FEW else ledger.purchase_heads(text)
        known: Container[str] = text if len(orders) <= _MANY else set(ledger.facts(text))
        has_carried, products, buyer = CARRIED in text, shelf.products, self._tally.buyer
        firsts: set[str] = set()
        new: dict[str, None] = {}
        for order in orders:
            item_id, kind = order.item_id, GIFT if order.gift else PURCHASE
            product = products.get(item_id, item_id)
            fact = order_fact(kind, item_id, product, order.order_id, order.micros, order.quantity)
            if kind is GIFT or product in firsts or f"{PURCHASE}{product}\x1f" in heads:
                if fact in known:
                    continue
            else:
                firsts.add(product)
                if gender:
                    buyer(gender, product, order.micros, 1)
                if may_infer and not (has_carried and f"{CARRIED}{product}\x1f" in text):
                    lean = shelf.lean(product) if self._has_model else 0.0
                    shopper.behaviour.add(shelf.audience.get(product), lean)
            new[fact] = None
        return "".join(new)

    def _order_fact(self, order: Bought | Refunded) -> str:
        kind = (GIFT if order.gift else PURCHASE) if isinstance(order, Bought) else REFUND
        product = self._shelf.products.get(order.item_id, order.item_id)
        return order_fact(
            kind, order.item_id, product, order.order_id, order.micros, order.quantity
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
        if not has_refused(shopper):
            add, audience = shopper.behaviour.add, shelf.audience.get
            for product in ledger.owned(text):
                add(audience(product), shelf.lean(product) if self._has_model else 0.0)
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

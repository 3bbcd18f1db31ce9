"""The first stage: raw records become internal ones, keyed by shopper or by item."""

from collections import defaultdict
from typing import Any, Final
from zlib import crc32

from aislewise.models.ledger import GIFT, PURCHASE, order_fact
from aislewise.models.sessions.timeline import view_line
from aislewise.schemas.batch import Batch
from aislewise.schemas.decoding import no_visitor, read_events
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.events import Purchase, Recommendation, View
from aislewise.schemas.keys import ANONYMOUS, USER, partition_of
from aislewise.schemas.records import Bought, Listed, Record, Requested, Viewed
from aislewise.schemas.tags import DEFAULT_CLIENT
from aislewise.schemas.times import FIRST_MILLISECOND, LAST_MILLISECOND, parse_time
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects
from aislewise.streams.stages.dead_letters import dead_letter
from aislewise.streams.stages.rare_events import as_text, category_text, rare_record

# A run takes no more events once it has this many characters.
_RUN_LENGTH: Final = 4_000
_NO_CLIENT: Final = object()


class Intake:
    """`add` any number of batches, and `finish` before their records are used.

    Until then a shopper's views grow one run and their purchases another, so nothing is kept for
    each event but a line of text. With a `run_length` of 0, each is a run of its own.
    """

    def __init__(
        self, context: Context, requests_to: str = "shoppers", run_length: int = _RUN_LENGTH
    ) -> None:
        self._context, self._requests_to, self._run_length = context, requests_to, run_length
        self._arrival = self._micros = 0
        self._begin()

    def process(self, batch: Batch) -> Effects:
        self.add(batch)
        return self.finish()

    def add(self, batch: Batch) -> int:
        """Returns how many more records and dead letters there are."""
        before = self._count()
        faults = [(fault.position, fault.reason, fault.record) for fault in batch.faults]
        for index, error in self._take_in(batch):
            faults.append((batch.positions[index], str(error), batch.values[index]))
        for position, reason, raw in sorted(faults):
            letter = dead_letter(batch.origin, position, reason, raw)
            self._effects.outputs["dead-letters"].append((letter.client_id.encode(), letter))
        return self._count() - before + len(faults)

    def finish(self) -> Effects:
        effects = self._effects
        for partition, records in enumerate(self._to_shoppers):
            if records:
                effects.routed["shoppers", partition] = records
        self._begin()
        return effects

    def _begin(self) -> None:
        self._effects = Effects()
        self._to_shoppers: list[list[Record]] = [[] for _ in range(self._context.partitions)]
        # By client, the open runs of views and of purchases, each under its visitor.
        self._runs: defaultdict[Shop, tuple[dict[str, Viewed], dict[str, Bought]]]
        self._runs = defaultdict(lambda: ({}, {}))

    def _count(self) -> int:
        return sum(map(len, (*self._to_shoppers, *self._effects.routed.values())))

    def _take_in(self, batch: Batch) -> list[tuple[int, Unreadable]]:
        """Views and purchases are nearly all of the traffic, so their path makes few calls."""
        events: list[Any] = read_events(batch.values, batch.origin.role)
        to_shoppers, partitions = self._to_shoppers, self._context.partitions
        client, longest, errors = _NO_CLIENT, self._run_length, []
        for index, event in enumerate(events):
            if (kind := type(event)) is Unreadable:
                errors.append((index, event))
                continue
            if event.client_id != client:
                client = event.client_id
                shop = self._context.shop(as_text(client) or DEFAULT_CLIENT)
                views, orders = self._runs[shop]
                idle, products = shop.idle_millis, shop.shelf.products
                users, visitors = shop.key_prefix[USER], shop.key_prefix[ANONYMOUS]
            try:
                ts, stated = event.ts, True
                if type(ts) is not int or not FIRST_MILLISECOND <= ts < LAST_MILLISECOND:
                    stated = ts is not None and ts != ""
                    ts = parse_time(ts) if stated else batch.times[index]
                if kind is not View:
                    micros = ts * 1000 if stated else self._next_micros(ts)
                    if kind is not Purchase and kind is not Recommendation:
                        self._route(rare_record(event, shop, ts, micros, stated))
                        continue
                who, device = event.user_id, event.anonymous_id
                device = "" if device is None else f"{device}"
                if who is not None and who != "":
                    prefix, own_id = users, f"{who}"
                    who = own_id
                elif device:
                    prefix, own_id, who, device = visitors, device, f"\x1f{device}", ""
                else:
                    raise no_visitor()
                record: Record
                if kind is View:
                    session, category = event.session_id, event.category
                    session = "" if session is None else f"{session}"
                    category = "" if category is None else category_text(category)
                    line = view_line(event.item_id, category, ts)
                    if (
                        (run := views.get(who))
                        and (0 < ts - run.end < idle or (ts == run.end and line not in run.lines))
                        and run.session_id == session
                        and run.device == device
                        and len(run.lines) < longest
                    ):
                        run.end = ts
                        run.lines += line
                        continue
                    key = prefix + own_id.encode()
                    record = views[who] = Viewed(key, ts, ts, device, line, session)
                elif kind is Purchase:
                    item_id, order, quantity = f"{event.item_id}", event.order_id, event.quantity
                    line = order_fact(
                        GIFT if event.gift or quantity == 0 else PURCHASE,
                        item_id,
                        products.get(item_id, item_id),
                        "" if order is None else order,
                        micros,
                        quantity,
                    )
                    if (
                        (lines := orders.get(who))
                        and ts >= lines.end
                        and lines.device == device
                        and (not device or ts - lines.end < idle)
                        and len(lines.lines) < longest
                    ):
                        lines.end = ts
                        lines.lines += line
                        continue
                    key = prefix + own_id.encode()
                    record = orders[who] = Bought(key, ts, ts, device, line, shop.shelf.pooling)
                else:
                    # What comes after a request must not join a run from before it.
                    views.pop(who, None)
                    orders.pop(who, None)
                    self._route(_request(event, prefix + own_id.encode(), ts, device))
                    continue
                to_shoppers[crc32(key) % partitions].append(record)
            except Unreadable as error:
                errors.append((index, error))
        return errors

    def _route(self, record: Record) -> None:
        partition = partition_of(record.key, self._context.partitions)
        stage = self._requests_to if type(record) is Requested else "shoppers"
        if type(record) is Listed:
            self._effects.routed["items", partition].append(record)
        elif stage == "shoppers":
            self._to_shoppers[partition].append(record)
        else:
            self._effects.routed[stage, partition].append(record)

    def _next_micros(self, arrival: int) -> int:
        self._micros = self._micros + 1 if arrival == self._arrival else arrival * 1000
        self._arrival = arrival
        return self._micros


def _request(event: Recommendation, key: bytes, ts: int, device: str) -> Requested:
    items, context_item = list(map(str, event.items)), as_text(event.context_item_id)
    return Requested(
        key, ts, device, str(event.request_id), items, event.limit, context_item, event.mode
    )

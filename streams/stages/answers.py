"""Answering requests. It changes no shopper, so a worker does it beside its longer turns."""

from collections import defaultdict
from collections.abc import Sequence

from aislewise.models.filter import filter_items
from aislewise.schemas.keys import ANONYMOUS, USER, partition_of, split_key
from aislewise.schemas.outputs import FilteredRecommendation
from aislewise.schemas.records import Asked, Requested
from aislewise.schemas.tags import NEUTRAL, Tag
from aislewise.streams.context import Context, Shop
from aislewise.streams.stage import Effects, Store
from aislewise.streams.stages.drift.activity import Activities
from aislewise.streams.stages.shopper import decode_shopper, preference_of


def answer(request: Requested, tag: Tag, shop: Shop, activity: Activities, to: Effects) -> None:
    """`tag` is that of the visitor who is to see the list."""
    client_id, kind, visitor_id = split_key(request.key)
    filtered = filter_items(
        request.items,
        tag,
        request.key,
        shop.shelf,
        shop.settings,
        request.limit,
        request.context_item_id,
        request.mode,
    )
    activity.answered(request, len(filtered.removed))
    ids = (visitor_id, request.device or None) if kind == USER else (None, visitor_id)
    output = FilteredRecommendation(client_id, request.request_id, *filtered, *ids)
    key = f"{client_id}\x1f{request.request_id}".encode()
    to.outputs["filtered-recommendations"].append((key, output))


class Answers:
    """It reads the same partition of the shoppers' table, and has no state of its own."""

    def __init__(self, context: Context, shoppers: Store, partition: int) -> None:
        self._context, self._shoppers, self._partition = context, shoppers, partition

    def process(self, records: Sequence[Requested]) -> Effects:
        own: defaultdict[bytes, list[Requested]] = defaultdict(list)
        for request in records:
            own[request.key].append(request)
        keys, effects = sorted(own), Effects()
        activities: dict[str, Activities] = {}
        for key, stored in zip(keys, self._shoppers.get_many(keys), strict=True):
            client_id, kind, _ = split_key(key)
            shop = self._context.shop(client_id)
            if client_id not in activities:
                activities[client_id] = Activities(shop.window_millis)
            tag = preference_of(decode_shopper(stored), shop)[0] if stored else NEUTRAL
            for request in own[key]:
                answer(request, tag, shop, activities[client_id], effects)
                # Two ids together are a login, and any event keeps an anonymous visitor's record.
                if request.device or (stored and kind == ANONYMOUS):
                    asked = Asked(key, request.ts, request.device)
                    effects.routed["shoppers", self._partition].append(asked)
        for client_id, activity in activities.items():
            client = client_id.encode()
            place = "clients", partition_of(client, self._context.partitions)
            effects.routed[place] += activity.records(client)
        return effects

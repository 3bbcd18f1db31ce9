"""The API's operations. The routes and the OpenAPI description are both made from these."""

from collections.abc import Awaitable, Callable
from typing import Any, Final, NamedTuple, TypeVar, get_type_hints

from msgspec import json
from msgspec.structs import asdict

from aislewise.schemas.decoding import decode_event
from aislewise.schemas.drift import USUAL_REMOVAL
from aislewise.schemas.events import Erase, Event, Override, Recommendation
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.settings.serve import Access
from aislewise.schemas.times import now, parse_time
from aislewise.web import messages
from aislewise.web.access import Grant
from aislewise.web.catalogue import search
from aislewise.web.refusals import Refused
from aislewise.web.source import Source

_LONGEST_WAIT_SECONDS: Final = 1.0

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


class Operation(NamedTuple):
    """A GET takes its request from the query, and a POST from a JSON body."""

    method: str
    path: str
    access: Access
    handler: Callable[..., Awaitable[Any]]
    takes: type[messages.Request]
    gives: type


OPERATIONS: Final[list[Operation]] = []


def _operation(method: str, path: str, access: Access = "read") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        types = get_type_hints(handler)
        OPERATIONS.append(Operation(method, path, access, handler, types["asked"], types["return"]))
        return handler

    return register


class Api:
    """A handler is called once the server is ready and the grant is known to cover the client."""

    def __init__(self, source: Source) -> None:
        self._source, self._board, self._tags = source, source.board, source.board.tags
        self._last_change = 0

    @_operation("POST", "/v1/filter")
    async def filter(self, asked: messages.FilterRequest, _: Grant) -> messages.FilterAnswer:
        """Filter a ranked list as a worker would. An unknown visitor's list passes unchanged."""
        _check(Recommendation(request_id="http", **asdict(asked)))
        filtered = self._tags.filter(
            list(map(str, asked.items)),
            asked.user_id,
            anonymous_id=asked.anonymous_id,
            client_id=str(asked.client_id),
            limit=asked.limit,
            context_item_id=asked.context_item_id,
            mode=asked.mode,
        )
        return messages.FilterAnswer(*filtered)

    @_operation("GET", "/v1/item")
    async def item(self, asked: messages.ItemQuery, _: Grant) -> ItemTag:
        """Look up an item's tag. For a variant with none of its own, that is its product's."""
        if found := self._tags.item(asked.item_id, client_id=asked.client_id):
            return found
        raise Refused(404, f"The client {asked.client_id!r} has no such item.")

    @_operation("GET", "/v1/user")
    async def user(self, asked: messages.UserQuery, _: Grant) -> UserTag:
        """Look up whom a visitor shops for, by `user_id` or `anonymous_id`."""
        if not (asked.user_id or asked.anonymous_id):
            raise Refused(400, "Give a user_id or an anonymous_id.")
        if found := self._tags.user(**asdict(asked)):
            return found
        raise Refused(404, f"The client {asked.client_id!r} has no tag for this visitor.")

    @_operation("GET", "/v1/items")
    async def items(self, asked: messages.SearchQuery, _: Grant) -> messages.ItemList:
        """Search ids and titles. An exact id comes first, and then the busiest items."""
        items = self._tags.items(asked.client_id)
        total, found = await search(list(items.values()), asked.q, asked.tag, asked.limit)
        exact = self._tags.item(asked.q.strip(), client_id=asked.client_id)
        if exact and not asked.tag:
            found = [exact, *(tag for tag in found if tag.item_id != exact.item_id)]
        return messages.ItemList(max(total, len(found)), found[: asked.limit])

    @_operation("GET", "/v1/conflicts")
    async def conflicts(self, asked: messages.SearchQuery, _: Grant) -> messages.ItemList:
        """List the items whose catalogue field, words and buyers disagree, busiest first."""
        conflicts = list(self._board.client(asked.client_id).catalogue.conflicts.values())
        return messages.ItemList(*await search(conflicts, asked.q, asked.tag, asked.limit))

    @_operation("GET", "/v1/drift")
    async def drift(self, asked: messages.DriftQuery, _: Grant) -> messages.DriftHistory:
        """Read the latest drift reports."""
        windows = self._board.client(asked.client_id).windows[-asked.limit :]
        items = self._tags.items(asked.client_id)
        movers = (items.get(move.item_id) for window in windows for move in window.moves)
        return messages.DriftHistory(windows, {t.item_id: t.title for t in movers if t and t.title})

    @_operation("GET", "/v1/overview")
    async def overview(self, asked: messages.OverviewQuery, grant: Grant) -> messages.Overview:
        """Read a client's totals and latest changes of tag, and the throughput and lag."""
        board, client = self._board, self._board.client(asked.client_id)
        if asked.after == client.version:
            await client.wait_for_change(_LONGEST_WAIT_SECONDS)
        counts = client.catalogue.counts
        return messages.Overview(
            version=client.version,
            drift_version=client.drift_version,
            simulated=board.simulated,
            staleness_seconds=round(self._source.staleness, 1),
            threshold=board.settings.shop(asked.client_id).threshold,
            usual_removal=USUAL_REMOVAL,
            female_items=counts["female"],
            male_items=counts["male"],
            neutral_items=counts["neutral"],
            undecided_items=counts["undecided"],
            visitors=self._tags.count_visitors(asked.client_id),
            balance=client.balance,
            flips=list(client.catalogue.flips),
            traffic=list(board.traffic.samples) if grant.is_unlimited else None,
        )

    @_operation("GET", "/v1/clients")
    async def clients(self, asked: messages.Request, grant: Grant) -> messages.ClientList:
        """List the clients that the caller may see."""
        names = self._board.clients if grant.is_unlimited else grant.clients
        return messages.ClientList(sorted(names), grant.access)

    @_operation("POST", "/v1/override", "change")
    async def override(self, asked: messages.OverrideRequest, _: Grant) -> messages.Receipt:
        """Set an item's tag by hand, or lift that."""
        if asked.expires not in (None, "") and parse_time(asked.expires or 0) <= now():
            raise Refused(400, "The time in `expires` has passed already.")
        # Equal times are settled by value, so a quick second change needs a later one.
        self._last_change = max(now(), self._last_change + 1)
        return await self._submit(Override(ts=self._last_change, **asdict(asked)))

    @_operation("POST", "/v1/erase", "change")
    async def erase(self, asked: messages.EraseRequest, _: Grant) -> messages.Receipt:
        """Forget a user for good. Later events with that id are ignored."""
        return await self._submit(Erase(**asdict(asked)))

    async def _submit(self, event: Event) -> messages.Receipt:
        _check(event)
        return messages.Receipt("applied" if await self._source.submit(event) else "queued")


def _check(event: Event) -> None:
    """What intake would turn into a dead letter is refused here, with the same reason."""
    decode_event(json.encode(event))

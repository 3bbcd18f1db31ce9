"""Following the tag topics from another Python service, to filter lists in process."""

import asyncio
import math
import threading
from collections.abc import Collection, Iterable
from concurrent.futures import CancelledError, Future
from typing import Final, Self

from aislewise.models.filter import Filtered
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.schemas.settings import Settings, load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT, FilterMode
from aislewise.streams.kafka.follower import Follower, Records
from aislewise.streams.kafka.topics import Topics
from aislewise.streams.tag_view import TAG_TOPICS, Id, TagView

# A caller waits for no more than this many records to be taken in.
_RECORDS_AT_ONCE: Final = 200


class NotReady(AislewiseError):
    """The subscriber has no tags that can be trusted, so the caller decides what to show."""


class Subscriber:
    """Every item's and visitor's tag, kept current by a thread of its own.

        with Subscriber("127.0.0.1:9092") as tags:  # or: async with
            shown = tags.filter(["tee-1", "tee-2"], user_id="u7").items

    Entering waits until it has caught up. Its look-ups do no I/O, and any thread or coroutine
    may call them. While Kafka is away it answers from the tags it has, for `max_staleness`
    seconds. `settings` should be the workers' own, and are otherwise read from the environment.
    """

    def __init__(
        self,
        broker: str,
        settings: Settings | None = None,
        *,
        clients: Collection[str] | None = None,
        max_staleness: float = math.inf,
    ) -> None:
        settings = settings or load_settings()
        outputs = Topics(settings).outputs
        self._kinds = {outputs[kind]: kind for kind in TAG_TOPICS}
        self._view, self._lock = TagView(settings, clients), threading.Lock()
        self._follower = Follower(broker, settings, self._kinds, self._take)
        self._max_staleness = max_staleness
        self._patience = settings.kafka.request_timeout_seconds
        self._thread = threading.Thread(target=self._run, name="aislewise-tags", daemon=True)
        self._following: Future[asyncio.AbstractEventLoop] = Future()
        self._stopping: Future[None] = Future()
        self._error: Exception | None = None

    @property
    def caught_up(self) -> bool:
        """Whether it has read to the end of the topics once, and still follows them."""
        return self._follower.caught_up and self._thread.is_alive()

    @property
    def staleness(self) -> float:
        """Every tag published this many seconds ago is in. Infinite until it has caught up."""
        return self._follower.staleness

    def start(self) -> None:
        """Begin in the background. In a server that forks, call it in each child."""
        self._thread.start()

    def catch_up(self) -> None:
        """Wait for every tag published so far. Raises AislewiseError if Kafka gives nothing."""
        self._check_running()
        loop = self._following.result()
        try:
            asyncio.run_coroutine_threadsafe(self._follower.catch_up(self._patience), loop).result()
        except CancelledError:
            raise NotReady("The subscriber was stopped.") from self._error

    def stop(self) -> None:
        if not self._stopping.done():
            self._stopping.set_result(None)
        if self._thread.is_alive():
            self._thread.join()

    def __enter__(self) -> Self:
        self.start()
        try:
            self.catch_up()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        try:
            return await asyncio.to_thread(self.__enter__)
        except asyncio.CancelledError:
            await asyncio.to_thread(self.stop)
            raise

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.stop)

    def filter(
        self,
        items: Iterable[Id],
        user_id: Id | None = None,
        *,
        anonymous_id: Id | None = None,
        client_id: str = DEFAULT_CLIENT,
        limit: int | None = None,
        context_item_id: Id | None = None,
        mode: FilterMode | None = None,
    ) -> Filtered:
        """What a worker would answer to this request. Raises NotReady sooner than guess."""
        self._check_ready()
        with self._lock:
            return self._view.filter(
                items,
                user_id,
                anonymous_id=anonymous_id,
                client_id=client_id,
                limit=limit,
                context_item_id=context_item_id,
                mode=mode,
            )

    def item(self, item_id: Id, *, client_id: str = DEFAULT_CLIENT) -> ItemTag | None:
        self._check_ready()
        with self._lock:
            return self._view.item(item_id, client_id=client_id)

    def user(
        self,
        user_id: Id | None = None,
        *,
        anonymous_id: Id | None = None,
        client_id: str = DEFAULT_CLIENT,
    ) -> UserTag | None:
        self._check_ready()
        with self._lock:
            return self._view.user(user_id, anonymous_id=anonymous_id, client_id=client_id)

    def _check_running(self) -> None:
        if self._error:
            raise NotReady(f"The subscriber has stopped. {self._error}") from self._error
        if not self._thread.is_alive():
            raise NotReady("The subscriber isn't running in this process. Use `with` or start().")

    def _check_ready(self) -> None:
        self._check_running()
        staleness = self._follower.staleness
        if staleness == math.inf:
            raise NotReady("The subscriber hasn't caught up yet.")
        if staleness > self._max_staleness:
            raise NotReady(f"The subscriber's tags may be {staleness:.1f} seconds old.")

    def _take(self, topic: str, records: Records) -> None:
        for at in range(0, len(records), _RECORDS_AT_ONCE):
            with self._lock:
                self._view.follow(self._kinds[topic], records[at : at + _RECORDS_AT_ONCE])

    def _run(self) -> None:
        try:
            asyncio.run(self._follow_until_stopped())
        except Exception as error:
            self._error = error
        if not self._following.done():
            self._following.set_exception(self._error or NotReady("The subscriber was stopped."))

    async def _follow_until_stopped(self) -> None:
        following = asyncio.create_task(self._follow())
        stopping = asyncio.wrap_future(self._stopping)
        await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
        following.cancel()
        await asyncio.wait([following])
        if not following.cancelled():
            following.result()

    async def _follow(self) -> None:
        async with self._follower:
            self._following.set_result(asyncio.get_running_loop())
            await self._follower.wait()

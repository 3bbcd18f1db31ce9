"""The server as an ordinary Kafka client, which follows the outputs and writes to the inputs."""

from msgspec import DecodeError

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.events import Event
from aislewise.streams.kafka.follower import Follower, Records
from aislewise.streams.kafka.sending import Sender
from aislewise.streams.kafka.topics import Topics, ensure_topics
from aislewise.web.board import FOLLOWED, Board
from aislewise.web.tasks import first_to_end
from aislewise.web.worker_lag import watch_workers


class KafkaSource:
    def __init__(self, board: Board, broker: str) -> None:
        self.board, self._broker, self._settings = board, broker, board.settings
        self._kinds = {Topics(self._settings).outputs[kind]: kind for kind in FOLLOWED}
        self._follower = Follower(broker, self._settings, self._kinds, self._follow)
        self._sender = Sender(broker, self._settings)

    @property
    def staleness(self) -> float:
        return self._follower.staleness

    async def run(self) -> None:
        await ensure_topics(self._broker, self._settings, self._kinds)
        async with self._sender, self._follower:
            await self._follower.catch_up()
            self.board.ready = True
            await first_to_end(self._follower.wait(), watch_workers(self.board, self._broker))

    async def submit(self, event: Event) -> bool:
        await self._sender.send_events([event])
        return False

    def _follow(self, topic: str, records: Records) -> None:
        try:
            self.board.follow(self._kinds[topic], records)
        except DecodeError as error:
            raise AislewiseError(f"{topic} holds a record that can't be read: {error}") from None

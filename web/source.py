"""What the server expects of Kafka and of the embedded runner."""

from typing import Protocol

from aislewise.schemas.events import Event
from aislewise.web.board import Board


class Source(Protocol):
    board: Board

    @property
    def staleness(self) -> float:
        """The board has all that was published this many seconds ago."""

    async def run(self) -> None:
        """Fill the board, mark it ready and keep it up to date. Only an error ends this."""

    async def submit(self, event: Event) -> bool:
        """Return once the event can't be lost, and say whether the board already shows it.

        It raises AislewiseError otherwise.
        """

"""The lane that answers requests, in short turns however long those of the main lane are."""

import asyncio
import time
from contextlib import suppress
from typing import Final

from aislewise.streams.kafka.faust_internals.brokers import Brokers
from aislewise.streams.kafka.lane import SPACING_SECONDS, Lane, Offsets
from aislewise.streams.kafka.main_lane import MainLane

_TURN_BYTES: Final = 4 * 2**20
# Requests wait this long at most for the events that came before them.
_PATIENCE_SECONDS: Final = 0.15
# After a takeover they are late anyway, and the events of the whole pause lie before them.
_FIRST_PATIENCE_SECONDS: Final = 2
# Once the main lane's turns take longer than this, they would wait in vain.
_SHORT_TURN_SECONDS: Final = 0.045
# A poll that takes longer than this found nothing at first.
_AT_ONCE_SECONDS: Final = 0.01


class AnswerLane:
    def __init__(self, lane: Lane, brokers: Brokers, main: MainLane, points: Offsets) -> None:
        self._lane, self._brokers, self._main = lane, brokers, main
        lane.reader.add({each: points[each] for each in (*lane.routed, *lane.inputs)})
        # As of the last commit.
        self.positions: Offsets = lane.reader.positions()

    async def work(self) -> None:
        """Never returns."""
        lane, began = self._lane, time.monotonic()
        settled = began + _FIRST_PATIENCE_SECONDS
        while True:
            # What is there at once may have come at any time since the last turn began.
            arrived, polled = began, time.monotonic()
            await lane.reader.poll(1)
            if (began := time.monotonic()) > polled + _AT_ONCE_SECONDS:
                arrived = began
            if haul := await lane.take(_TURN_BYTES):
                if began < settled or self._main.turn_seconds < _SHORT_TURN_SECONDS:
                    await self._let_events_in(max(settled, arrived + _PATIENCE_SECONDS))
                await lane.turn(haul)
                self.positions = lane.reader.positions()
                if not any(lane.reader.lags().values()):
                    await asyncio.sleep(began + SPACING_SECONDS - time.monotonic())

    async def _let_events_in(self, until: float) -> None:
        """A page view and the request for that page come together, and the view should count."""
        if time.monotonic() < until:
            ends = await self._brokers.committed_ends(self._main.sources)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._main.reach(ends), until - time.monotonic())

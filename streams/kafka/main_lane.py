"""The lane that changes state: every event but requests, the broadcasts, and the chores.

Its turns grow with the load, since an event costs less in a large one. They are computed in a
thread, which leaves the event loop to the answer lane.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition

from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.lane import SPACING_SECONDS, Lane, Offsets
from aislewise.streams.kafka.rota import Rota
from aislewise.streams.kafka.turn import Place
from aislewise.streams.kafka.workplace import Workplace
from aislewise.streams.stage import Stage
from aislewise.streams.topology import STAGES

# The most that one turn takes from a backlog: 130,000 to 550,000 events, by how many shoppers
# they are from.
_TURN_BYTES: Final = 96 * 2**20
# A term works up to that, so it gets somewhere even if full turns outlast a transaction.
_FIRST_TURN_BYTES: Final = 2 * 2**20
_REPORT_SECONDS: Final = 1


class MainLane:
    def __init__(
        self,
        at: Workplace,
        holdings: Holdings,
        stages: Mapping[Place, Stage],
        lane: Lane,
        followed: list[TopicPartition],
    ) -> None:
        self._at, self._holdings, self._stages, self._lane = at, holdings, stages, lane
        self._followed, self._budget = followed, _FIRST_TURN_BYTES
        self._has_moved, self._is_awaited = asyncio.Event(), asyncio.Event()
        # All that a request's answer can rest on comes from these.
        routed = [each for each, place in lane.routed.items() if place[0] == "shoppers"]
        self.sources = [*followed, *routed, *lane.inputs]
        # As of the last commit.
        self.positions: Offsets = {}
        self._last_turn_seconds, self._turn_began = 0.0, math.inf

    @property
    def turn_seconds(self) -> float:
        """Of the last look for input with its turn, or of the one under way if that is longer."""
        return max(self._last_turn_seconds, time.monotonic() - self._turn_began)

    async def catch_up(self, starts: Offsets, ends: Offsets, points: Offsets) -> None:
        """Read the broadcasts, and then what waits for each stage, from the last to the first.

        After that no record that is handed over in memory can overtake one in a topic.
        """
        await self._read_up_to(ends, self._at.broadcasts.resume_points(starts, ends))
        for stage in reversed(STAGES):
            own = [each for each, place in self._lane.routed.items() if place[0] == stage]
            await self._read_up_to(ends, {each: points[each] for each in own})
        self._lane.reader.add({each: points[each] for each in self._lane.inputs})
        self.positions = self._lane.reader.positions()

    async def work(self, report: Callable[[], None]) -> None:
        """Never returns."""
        lane, rota, report_at = self._lane, Rota(self._stages), 0.0
        while True:
            await lane.reader.poll(rota.patience())
            self._at.broadcasts.models.check_file()
            await self._follow()
            began = self._turn_began = time.monotonic()
            if had_input := await self._turn():
                rota.note_input(began)
            self._last_turn_seconds, self._turn_began = time.monotonic() - began, math.inf
            self.positions = lane.reader.positions()
            self._has_moved.set()
            if chores := rota.pick():
                await lane.turn(chores=chores)
                rota.note_done()
            if not had_input or began > report_at:
                report_at = time.monotonic() + _REPORT_SECONDS
                report()
                await self._flush_tables()
            self._at.health.note_progress()
            if had_input and (rest := began + SPACING_SECONDS - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._is_awaited.wait(), rest)

    async def reach(self, ends: Offsets) -> None:
        """Wait until everything before these offsets has taken effect."""
        try:
            while any(self.positions[each] < end for each, end in ends.items()):
                self._is_awaited.set()
                self._has_moved.clear()
                await self._has_moved.wait()
        finally:
            self._is_awaited.clear()

    async def _read_up_to(self, ends: Offsets, points: Offsets) -> None:
        reader = self._lane.reader
        reader.add(points)
        while reader.remaining({each: ends[each] for each in points}):
            await reader.poll(1)
            await self._follow()
            await self._turn()

    async def _turn(self) -> bool:
        """False if there was no input."""
        if not (haul := await self._lane.take(self._budget)):
            return False
        with self._at.context.quiet_clock.stopped():
            await self._lane.turn(haul)
        self._budget = min(_TURN_BYTES, max(self._budget, 2 * haul.size))
        self._at.health.note_progress()
        return True

    async def _follow(self) -> None:
        for fetch in self._lane.reader.take(self._followed, _TURN_BYTES):
            await self._at.broadcasts.follow(fetch)
            self._at.health.note_progress()

    async def _flush_tables(self) -> None:
        for place in self._stages:
            if (table := self._holdings.tables[place]).is_due():
                await self._lane.compute(table.flush)

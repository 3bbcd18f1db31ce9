"""The simulated shop as a live stream: the past at speed, and the present as it happens."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from itertools import count, groupby
from typing import Final

from aislewise.cli.simulation.shop import SimulatedShop
from aislewise.schemas.events import Event, Item
from aislewise.schemas.tags import MALE, NEUTRAL
from aislewise.schemas.times import DAY, now

SECONDS_A_DAY: Final = 3.0
_SHARE_THAT_MOVES: Final = 0.1
_DAYS_BETWEEN_DRIFTS: Final = 25
_DAYS_AGO: Final = 365
_SLICES_A_DAY: Final = 24


def first_day() -> int:
    """Far enough back that days can pass in seconds for a good while."""
    return (now() // DAY - _DAYS_AGO) * DAY


async def play(
    shop: SimulatedShop, start: int, steady_days: int, clock: Callable[[], int] = now
) -> AsyncIterator[list[Event]]:
    """The shop's days from `start` on, without end. No event comes before its own time.

    After `steady_days`, and now and then later, the buyers of a tenth of the items change sides.
    """
    yield _catalogue_slips(shop, min(start + 1, clock()))
    for day in count():
        if day % _DAYS_BETWEEN_DRIFTS == steady_days:
            shop.change_sides(_SHARE_THAT_MOVES)
        in_order = sorted(shop.day(start + day * DAY), key=_time)
        for _, group in groupby(in_order, lambda event: _time(event) * _SLICES_A_DAY // DAY):
            due = time.monotonic() + SECONDS_A_DAY / _SLICES_A_DAY
            waiting = list(group)
            while waiting:
                await asyncio.sleep(max(0, _time(waiting[0]) - clock()) / 1000)
                present = clock()
                if past := [event for event in waiting if _time(event) <= present]:
                    yield past
                    waiting = waiting[len(past) :]
            await asyncio.sleep(due - time.monotonic())


def _catalogue_slips(shop: SimulatedShop, ts: int) -> list[Event]:
    """Two items get the wrong gender in the catalogue, which their buyers will contradict."""
    clothes = [each for each in shop.products.values() if each.audience != NEUTRAL]
    return [
        Item(
            client_id=shop.recipe.client_id,
            ts=ts,
            item_id=product.item_id,
            gender="Women" if product.audience == MALE else "Men",
        )
        for product in clothes[10:12]
    ]


def _time(event: Event) -> int:
    return int(event.ts or 0)

"""Running several loops together, until one of them fails or the process is told to stop."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, Final

import uvloop

Work = Coroutine[Any, Any, object]

_CLEAN_UP_SECONDS: Final = 4


async def first_to_end(*work: Work) -> None:
    """Cancels the others. Unlike a TaskGroup, it raises the error itself."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        # A second cancellation breaks off a clean-up that waits on a broker.
        while running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_CLEAN_UP_SECONDS)


def run_until_stopped(*work: Work) -> None:
    """SIGTERM and Ctrl-C are an ordinary end."""

    async def told_to_stop() -> None:
        told = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, told.set)
        await told.wait()

    uvloop.run(first_to_end(told_to_stop(), *work))

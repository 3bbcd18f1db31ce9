"""The simulated shop as a producer, for real workers to read."""

from typing import Final

from msgspec import json

from aislewise.cli.simulation.playback import first_day, play
from aislewise.cli.simulation.shop import SimulatedShop
from aislewise.schemas.drift import Drift
from aislewise.schemas.settings import Settings
from aislewise.schemas.times import now, parse_time
from aislewise.streams.kafka.follower import Follower, Records
from aislewise.streams.kafka.sending import Sender
from aislewise.streams.kafka.topics import Topics, ensure_topics
from aislewise.web.tasks import run_until_stopped

# The drift monitor needs some steady days to compare the drift with.
_STEADY_DAYS: Final = 10


def stream_into_kafka(shop: SimulatedShop, broker: str, settings: Settings) -> None:
    client_id = shop.recipe.client_id

    async def stream() -> None:
        start = await _start(client_id, broker, settings)
        async with Sender(broker, settings) as sender:
            await sender.send_events(shop.opening(start))
            print(f"Streaming the client {client_id!r} into Kafka at {broker}.", flush=True)
            async for events in play(shop, start, _STEADY_DAYS):
                await sender.send_events(events)

    run_until_stopped(stream())


async def _start(client_id: str, broker: str, settings: Settings) -> int:
    """After the last window of an earlier run, since the same days again would all be late."""
    topic, ends = Topics(settings).outputs["drift"], [first_day()]

    def note(_: str, records: Records) -> None:
        reports = (json.decode(record.value, type=Drift) for record in records)
        ends.extend(parse_time(each.window_end) for each in reports if each.client_id == client_id)

    await ensure_topics(broker, settings, [topic])
    async with Follower(broker, settings, [topic], note) as follower:
        await follower.catch_up()
    return min(max(ends), now())

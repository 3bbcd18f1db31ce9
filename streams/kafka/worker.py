"""A worker's life: starting the app, one term after another, and stopping."""

import asyncio
import gc
import logging
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Final

import uvloop
from aiokafka import TopicPartition, errors

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.streams.context import Context
from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.app import build_app
from aislewise.streams.kafka.broadcasts import Broadcasts, Models
from aislewise.streams.kafka.faust_internals.brokers import cancel
from aislewise.streams.kafka.faust_internals.transactions import Membership
from aislewise.streams.kafka.health import Health, serving
from aislewise.streams.kafka.term import Term
from aislewise.streams.kafka.topics import Topics, ensure_topics
from aislewise.streams.kafka.workplace import Workplace
from aislewise.streams.rocks import StateDamaged
from aislewise.streams.state_folder import claim_folder

log = logging.getLogger(__name__)

URL_FILE: Final = "health-url"
_FINISH_TURN_SECONDS: Final = 10
_LONGEST_PAUSE_SECONDS: Final = 2.0
# Stages make objects by the million, and no cycles.
_GC_THRESHOLD: Final = 500_000
# An answer takes the event loop dozens of steps, and each may wait so long for the other thread.
_SWITCH_SECONDS: Final = 0.0005
# Starting afresh won't mend these.
_REMEDIES: Final = {
    errors.TopicAuthorizationFailedError: "This login needs more rights on the topic {}.",
    errors.GroupAuthorizationFailedError: "This login needs the Read right on the workers' group.",
    errors.TransactionalIdAuthorizationFailed: (
        "This login needs the Write right on transactional ids with the topics' prefix."
    ),
    errors.MessageSizeTooLargeError: "A record is too large for {}. Raise its max.message.bytes.",
}


def run_worker(
    broker: str, state: Path, settings: Settings, model: Path | None, host: str, port: int | None
) -> None:
    """Return after SIGTERM or SIGINT, and raise whatever else ends the worker."""
    health = Health()
    with claim_folder(state, "worker"), serving(health, host, port) as url:
        (state / URL_FILE).write_text(url)
        log.info("Health and metrics are at %s.", url)
        threading.Thread(target=health.watch, daemon=True).start()
        uvloop.run(_run(broker, state, settings, model, health))


async def _run(
    broker: str, state: Path, settings: Settings, model: Path | None, health: Health
) -> None:
    ending = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    topics = Topics(settings)
    counts = await ensure_topics(broker, settings)
    context = Context(settings, counts[topics.staged[0]])
    broadcasts = Broadcasts(context, topics, Models(context, model))
    app = build_app(broker, state / "tables", context)
    worker = app.owner = Worker(Workplace(app, context, topics, counts, broadcasts, health), ending)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        await app.start()
        endings = [asyncio.ensure_future(end) for end in (ending.wait(), app.wait_until_stopped())]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    except errors.KafkaError as error:
        worker.failure = error
    finally:
        health.note_stopping()
        await worker.retire()
        await app.stop()
    if failure := worker.failure or app.crash_reason:
        raise _explained(failure)
    log.info("Stopped.")


def _may_pass(error: Exception) -> bool:
    return isinstance(error, errors.KafkaError | StateDamaged) and type(error) not in _REMEDIES


def _explained(failure: BaseException) -> BaseException:
    if isinstance(failure, errors.KafkaError):
        remedy = _REMEDIES.get(type(failure), f"Kafka failed: {type(failure).__name__} {{}}")
        return AislewiseError(remedy.format(", ".join(map(str, failure.args))))
    return failure


class Worker:
    """Runs terms on whatever the group assigns, and a new one after each failure."""

    def __init__(self, place: Workplace, ending: asyncio.Event) -> None:
        self._at, self._ending = place, ending
        self._task: asyncio.Task[None] | None = None
        self._term: Term | None = None
        self._retired = False
        self.failure: Exception | None = None

    def on_assigned(self, membership: Membership, partitions: set[TopicPartition]) -> None:
        metrics.REBALANCES.inc()
        metrics.PARTITIONS.set(len(self._at.tables[0].owned))
        metrics.LAG.clear()
        if not self._retired:
            self._task = asyncio.create_task(self._serve(membership, partitions))

    async def on_revoked(self) -> None:
        task, term = self._task, self._term
        if task and term and not task.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(term.finish_turns(), _FINISH_TURN_SECONDS)
        if task:
            await cancel(task)

    async def retire(self) -> None:
        self._retired = True
        await self.on_revoked()

    async def _serve(self, membership: Membership, partitions: set[TopicPartition]) -> None:
        while True:
            self._term = Term(self._at, membership, partitions)
            # The last term's stages and its unfinished turn would wait long for the collector.
            gc.collect()
            try:
                await self._term.run()
            except Exception as error:
                if not _may_pass(error):
                    self.failure = error
                    self._ending.set()
                    return
                log.warning("Going back to the last commit after %r.", error)
                metrics.COMMIT_FAILURES.inc()
            finally:
                self._at.health.note_unready()
            await asyncio.sleep(min(_LONGEST_PAUSE_SECONDS, 0.1 + self._at.health.silence / 4))

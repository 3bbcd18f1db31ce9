"""A term: a worker's run on one assignment, from taking it over until a rebalance or a failure."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial
from typing import Final

from aiokafka import TopicPartition

from aislewise.streams.kafka import metrics
from aislewise.streams.kafka.answer_lane import AnswerLane
from aislewise.streams.kafka.faust_internals.brokers import Brokers, cancel
from aislewise.streams.kafka.faust_internals.reader import Reader
from aislewise.streams.kafka.faust_internals.transactions import Membership, Transactions
from aislewise.streams.kafka.holdings import Holdings
from aislewise.streams.kafka.lane import Lane
from aislewise.streams.kafka.main_lane import MainLane
from aislewise.streams.kafka.restore import restore
from aislewise.streams.kafka.topics import ANSWERS
from aislewise.streams.kafka.turn import Compute, Place, at_once
from aislewise.streams.kafka.workplace import Workplace
from aislewise.streams.stage import Step
from aislewise.streams.stages.answers import Answers
from aislewise.streams.topology import STAGES

log = logging.getLogger(__name__)

_KEEP_UNOWNED_SECONDS: Final = 600


class Term:
    def __init__(
        self, place: Workplace, membership: Membership, assigned: Collection[TopicPartition]
    ) -> None:
        self._at, self._membership, self._assigned = place, membership, assigned
        self._numbers = list(place.tables[0].owned)
        self._lanes: list[Lane] = []
        self._open = AsyncExitStack()

    async def run(self) -> None:
        """Never returns. It may be cancelled at any point, as the process may be killed at any."""
        async with self._open:
            await self._take_over()
            log.info("Ready, with partitions %s.", self._numbers)
            self._tidy_at = time.monotonic() + _KEEP_UNOWNED_SECONDS
            self._report()
            work = self._main.work(self._report), self._answers.work()
            tasks = [asyncio.create_task(each) for each in work]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                await cancel(*tasks)
                # Where both lanes failed, one reason is enough.
                await asyncio.gather(*tasks, return_exceptions=True)

    async def finish_turns(self) -> None:
        """Wait for the turns that are under way, and let no other begin."""
        await asyncio.gather(*(lane.in_turn.acquire() for lane in self._lanes))

    async def _take_over(self) -> None:
        at, context, numbers = self._at, self._at.context, self._numbers
        main, answering = await self._connect(""), await self._connect(f"-{ANSWERS}")
        brokers = main[0]
        holdings = self._holdings = await self._restore(brokers)
        followed = [each for topic in at.broadcasts.topics for each in brokers.partitions(topic)]
        sources = [*followed, *holdings.routed, *holdings.inputs]
        starts, ends = await brokers.starts(sources), await brokers.ends(sources)
        points, tables = holdings.resume_points(starts, ends), holdings.tables
        stages = {
            (name, number): build(context, tables[name, number], number)
            for name, build in STAGES.items()
            for number in numbers
        }
        # Leaving this waits for the thread, so nothing touches a table once the term is over.
        thread = self._open.enter_context(ThreadPoolExecutor(1, "stages"))
        in_thread = partial(asyncio.get_running_loop().run_in_executor, thread)
        self._stages = stages
        self._main = MainLane(at, holdings, stages, self._lane(stages, *main, in_thread), followed)
        await self._main.catch_up(starts, ends, points)
        answers = {(ANSWERS, n): Answers(context, tables["shoppers", n], n) for n in numbers}
        lane = self._lane(answers, *answering, at_once)
        self._answers = AnswerLane(lane, answering[0], self._main, points)

    async def _connect(self, suffix: str) -> tuple[Brokers, Transactions]:
        """For one lane. It aborts whatever a former owner of the partitions left open."""
        at = self._at
        brokers = await self._open.enter_async_context(Brokers(at.app.client_options))
        timeout = at.context.settings.kafka.transaction_timeout_seconds
        transactions = Transactions(brokers, self._membership, timeout)
        if ids := [at.topics.scoped(f"worker-{number}{suffix}") for number in self._numbers]:
            await transactions.take_over(ids)
        return brokers, transactions

    async def _restore(self, brokers: Brokers) -> Holdings:
        at = self._at
        topic_ids = await brokers.topic_ids(at.topics.of_workers)
        at.note_topic_ids(topic_ids)
        tables = {(table.name, n): own for table in at.tables for n, own in table.owned.items()}
        await restore(brokers, tables.values(), topic_ids, at.health.note_progress)
        return Holdings(at.topics, at.context.partitions, self._assigned, tables, topic_ids)

    def _lane(
        self,
        stages: Mapping[Place, Step],
        brokers: Brokers,
        transactions: Transactions,
        compute: Compute,
    ) -> Lane:
        reader = self._open.enter_context(Reader(brokers))
        self._lanes.append(Lane(self._at, self._holdings, stages, reader, transactions, compute))
        return self._lanes[-1]

    def _report(self) -> None:
        at = self._at
        owed = sum(stage.has_chores(hurry=True) for stage in self._stages.values())
        positions = {**self._main.positions, **self._answers.positions}
        at.health.note_ready(self._numbers, owed, positions)
        lags: Counter[str] = Counter()
        for lane in self._lanes:
            for (topic, _), lag in lane.reader.lags().items():
                lags[at.topics.roles.get(topic) or topic] += lag
        for name, lag in lags.items():
            metrics.LAG.labels(name).set(lag)
        if time.monotonic() > self._tidy_at:
            self._tidy_at = math.inf
            for table in at.tables:
                table.remove_unowned()

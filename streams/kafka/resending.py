"""Dead letters, read again with today's settings and sent once."""

import asyncio
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Final

import msgspec

from aislewise.schemas.formats.topics import read_again
from aislewise.schemas.outputs import DeadLetter
from aislewise.schemas.records import FORMAT_VERSION, check_version
from aislewise.schemas.settings import Settings
from aislewise.schemas.times import DAY, now
from aislewise.streams.kafka.backfill import check_batch
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.producing import Message
from aislewise.streams.kafka.sending import Outgoing, Sender
from aislewise.streams.kafka.topics import Topics, ensure_topics

# Letters, each with the time at which its record first arrived.
Letters = list[tuple[DeadLetter, int]]

_CUT_SHORT: Final = "The record was too large to keep whole. Send it from its source."


@dataclass
class Resent:
    """What became of the letters. Those that are `unreadable` are counted by reason."""

    letters: int = 0
    events: int = 0
    before: int = 0
    skipped: int = 0
    unreadable: Counter[str] = field(default_factory=Counter)


class Resender:
    """A letter's digest goes to the `resent` topic in the same transaction as its events.

    So it is sent once, whether it is met again on the topic or in an exported file, and a letter
    that still can't be read stays as it is for the next attempt.
    """

    def __init__(self, broker: str, settings: Settings, format: str | None = None) -> None:
        self._broker, self._settings, self._format = broker, settings, format
        self._topics = Topics(settings)
        self._sender = Sender(broker, settings, self._topics.scoped("resend"))
        self._done: set[bytes] = set()
        self.report = Resent()

    def resend(self, runs: Iterable[Letters], dry_run: bool = False) -> None:
        with asyncio.Runner() as runner:
            runner.run(ensure_topics(self._broker, self._settings, [self._topics.resent]))
            try:
                if not dry_run:
                    # This fences off any other resend, so the digests read next are all there are.
                    runner.run(self._sender.start())
                self._done = set(self._read_digests())
                for letters in runs:
                    outgoing, digests = self._mend(letters)
                    if digests and not dry_run:
                        runner.run(self._send(outgoing, digests))
            finally:
                runner.run(self._sender.stop())

    def _read_digests(self) -> Iterator[bytes]:
        for topic, records in read_to_end(self._broker, self._settings, [self._topics.resent]):
            for record in records:
                check_version(record.value[0], f"A record of {topic}")
                yield record.key

    def _mend(self, letters: Letters) -> tuple[list[Outgoing], list[bytes]]:
        outgoing, digests = [], []
        for letter, arrived in letters:
            if (digest := _digest(letter)) in self._done:
                self.report.before += 1
            elif events := self._events(letter, arrived):
                self._done.add(digest)
                digests.append(digest)
                outgoing += events
        self.report.letters += len(digests)
        self.report.events += len(outgoing)
        return outgoing, digests

    def _events(self, letter: DeadLetter, arrived: int) -> list[Outgoing]:
        if letter.truncated:
            self.report.unreadable[_CUT_SHORT] += 1
            return []
        role = self._topics.roles.get(letter.topic or "")
        batch = read_again(_record(letter), self._format or letter.format, self._settings, role)
        # With no ts, an event must not outrank those that came after it. Nor can its timestamp
        # be so old that Kafka would drop it unread.
        time = min(max(arrived, now() - self._topics.retention_ms + DAY // 4), now())
        outgoing, faults = check_batch(batch, time)
        if faults:
            self.report.unreadable[faults[0].reason] += 1
            return []
        self.report.skipped += not outgoing
        return outgoing

    async def _send(self, outgoing: list[Outgoing], digests: list[bytes]) -> None:
        marks: list[Message] = [(digest, bytes([FORMAT_VERSION]), None) for digest in digests]
        async with self._sender.producer.transaction():
            await self._sender.send_encoded(outgoing)
            await self._sender.producer.write({(self._topics.resent, 0): marks})


def _digest(letter: DeadLetter) -> bytes:
    place = letter.topic, letter.partition, letter.offset, letter.file, letter.line
    return blake2b(msgspec.json.encode([place, letter.record]), digest_size=16).digest()


def _record(letter: DeadLetter) -> bytes:
    """The exact bytes, unless someone has since corrected the text."""
    exact = b64decode(letter.record_base64 or "")
    return exact if exact.decode(errors="replace") == letter.record else letter.record.encode()

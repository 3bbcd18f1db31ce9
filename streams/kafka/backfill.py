"""Sending files' batches to Kafka, so that they end as they would in the embedded runner."""

from collections import Counter

import msgspec

from aislewise.schemas.batch import Batch
from aislewise.schemas.decoding import decode_event
from aislewise.schemas.errors import Unreadable
from aislewise.schemas.outputs import DeadLetter
from aislewise.streams.kafka.sending import Outgoing, Sender
from aislewise.streams.stages.dead_letters import dead_letter


def check_batch(batch: Batch, time: int) -> tuple[list[Outgoing], list[DeadLetter]]:
    """The events to send with this timestamp, and the dead letters that intake would make.

    A worker would make them too, but only here are the file and the line known.
    """
    role = batch.origin.role
    outgoing: list[Outgoing] = []
    faults = [(fault.position, fault.reason, fault.record) for fault in batch.faults]
    for raw, position in zip(batch.values, batch.positions, strict=True):
        try:
            event = decode_event(raw, role)
        except Unreadable as error:
            faults.append((position, str(error), raw))
        else:
            # An event whose type went without saying needs one on a topic that is shared.
            outgoing.append((event, msgspec.json.encode(event) if role else raw, time))
    return outgoing, [dead_letter(batch.origin, *fault) for fault in sorted(faults)]


class Backfill:
    """`sent` counts the events that Kafka has acknowledged, by type."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._next_time = 0
        self.sent: Counter[str] = Counter()

    async def send(self, batch: Batch) -> list[DeadLetter]:
        """Send the events, and the dead letters, which are also returned."""
        # Intake orders events that have no ts by their timestamp and then a microsecond apart.
        # A worker counts those afresh for each batch, so each must start after the last one ends.
        time = max(self._next_time, max(batch.times, default=0))
        self._next_time = time + len(batch.values) // 1000 + 1
        outgoing, letters = check_batch(batch, time)
        await self._sender.send_encoded(outgoing)
        for kind, count in Counter([type(event) for event, _, _ in outgoing]).items():
            self.sent[str(kind.__struct_config__.tag)] += count
        if letters:
            await self._sender.send_dead_letters(letters)
        return letters

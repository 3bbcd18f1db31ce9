"""Whether an output topic says what it should, and from which offsets on."""

import asyncio

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition


class _Output(msgspec.Struct, gc=False):
    """The fields that are checked, of whichever topic."""

    client_id: str
    item_id: str = ""
    request_id: str = ""
    score: float = 0.0
    male_buyers: int = 0
    female_buyers: int = 0
    male_viewers: int = 0
    female_viewers: int = 0
    male_users: int = 0
    female_users: int = 0


decode = msgspec.json.Decoder(_Output).decode


def balance_of(output):
    return output.client_id, (output.male_users, output.female_users)


def counts_of(client):
    def read(tag):
        counts = tag.male_buyers, tag.female_buyers, tag.male_viewers, tag.female_viewers
        return (tag.item_id, counts) if tag.client_id == client else None

    return read


class Outcome:
    """`read` turns an output into a key and a value, or None. Each key's last value counts."""

    def __init__(self, broker, topic):
        self._topic = topic
        options = {"bootstrap_servers": broker, "isolation_level": "read_committed"}
        self._reader = AIOKafkaConsumer(**options, auto_offset_reset="earliest")
        # On the reader's connection a question would wait behind its fetch.
        self._gauge = AIOKafkaConsumer(**options)

    async def __aenter__(self):
        await self._reader.start()
        await self._gauge.start()
        numbers = await self._reader._client._wait_on_metadata(self._topic)
        self._partitions = [TopicPartition(self._topic, number) for number in numbers]
        self._reader.assign(self._partitions)
        return self

    async def __aexit__(self, *_):
        await asyncio.gather(self._reader.stop(), self._gauge.stop(), return_exceptions=True)

    async def ends(self):
        return await self._gauge.end_offsets(self._partitions)

    async def expect(self, read, expected, before):
        """Look only at what is published from now on, over the values that held `before`."""
        self._read, self._expected = read, expected
        self._found, self._last_change = dict(before), {}
        self._reader.pause(*self._partitions)
        for partition, end in (await self.ends()).items():
            self._reader.seek(partition, end)

    async def is_met(self, ends):
        self._reader.resume(*self._partitions)
        while any([await self._reader.position(each) < end for each, end in ends.items()]):
            for partition, records in (await self._reader.getmany(timeout_ms=100)).items():
                for record in records:
                    entry = self._read(decode(record.value))
                    if entry and self._found.get(entry[0]) != entry[1]:
                        self._found[entry[0]] = entry[1]
                        self._last_change[partition] = record.offset
        self._reader.pause(*self._partitions)
        return self._found == self._expected and self.was_met_at(ends)

    def was_met_at(self, ends):
        return all(ends[partition] > offset for partition, offset in self._last_change.items())

    def disagreement(self):
        found, expected = self._found, self._expected
        wrong = [key for key in expected.keys() | found if found.get(key) != expected.get(key)]
        examples = [f"{key} is {found.get(key)}, not {expected.get(key)}" for key in wrong[:3]]
        return f"{len(wrong)} of {len(expected)} differ: {'; '.join(examples)}"

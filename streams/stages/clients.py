"""The client stage: each shop's balance and its drift reports."""

from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import msgpack

from aislewise.models.score import balance_factor
from aislewise.schemas.outputs import Balance
from aislewise.schemas.records import ClientRecord, UsersChanged
from aislewise.streams.context import Context
from aislewise.streams.stage import Effects, Store, entries_of
from aislewise.streams.stages.drift.watch import Watch

_USERS: Final = b"\x1fusers"
_decode_users: Final = msgpack.Decoder(tuple[int, int]).decode


class Clients:
    def __init__(self, context: Context, store: Store, partition: int) -> None:
        self._store = store
        self._watch = Watch(context, store, self._users)

    def process(self, records: Sequence[ClientRecord]) -> Effects:
        effects = Effects()
        changes: dict[bytes, tuple[int, int]] = {}
        for record in records:
            if isinstance(record, UsersChanged):
                male, female = changes.get(record.key, (0, 0))
                changes[record.key] = male + record.male_users, female + record.female_users
            else:
                self._watch.note(record, effects)
        stored = self._store.get_many([key + _USERS for key in changes])
        for (key, change), old in zip(changes.items(), stored, strict=True):
            male, female = _decode_users(old) if old else (0, 0)
            users = male + change[0], female + change[1]
            if old is None or any(change):
                effects.changes[key + _USERS] = msgpack.encode(users)
                effects.outputs["balance"].append((key, _balance(key.decode(), *users)))
        return effects

    def has_chores(self, hurry: bool = False) -> bool:
        return self._watch.is_due(hurry)

    def do_chores(self) -> Effects:
        return self._watch.step()

    def current(self) -> Iterator[Balance]:
        for key, value in entries_of(self._store):
            if key.endswith(_USERS):
                yield _balance(key.removesuffix(_USERS).decode(), *_decode_users(value))

    def _users(self, client: bytes) -> tuple[int, int]:
        stored = self._store.get_many([client + _USERS])[0]
        return _decode_users(stored) if stored else (0, 0)


def _balance(client_id: str, male_users: int, female_users: int) -> Balance:
    return Balance(client_id, male_users, female_users, balance_factor(male_users, female_users))

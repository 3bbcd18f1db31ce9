"""The client stage: each shop's balance."""

from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import msgpack

from aislewise.models.score import balance_factor
from aislewise.schemas.outputs import Balance
from aislewise.schemas.records import ClientRecord
from aislewise.streams.context import Context
from aislewise.streams.stage import Effects, Store, entries_of

_USERS: Final = b"\x1fusers"
_decode_users: Final = msgpack.Decoder(tuple[int, int]).decode


class Clients:
    def __init__(self, context: Context, store: Store, partition: int) -> None:
        self._context, self._store = context, store

    def process(self, records: Sequence[ClientRecord]) -> Effects:
        effects = Effects()
        changes: dict[bytes, tuple[int, int]] = {}
        for record in records:
            male, female = changes.get(record.key, (0, 0))
            changes[record.key] = male + record.male_users, female + record.female_users
        stored = self._store.get_many([key + _USERS for key in changes])
        for (key, change), old in zip(changes.items(), stored, strict=True):
            male, female = _decode_users(old) if old else (0, 0)
            users = male + change[0], female + change[1]
            if old is None or any(change):
                effects.changes[key + _USERS] = msgpack.encode(users)
                effects.outputs["balance"].append((key, _balance(key.decode(), *users)))
        return effects

    def has_chores(self, hurry: bool = False) -> bool:
        return False

    def do_chores(self) -> Effects:
        return Effects()

    def current(self) -> Iterator[Balance]:
        for key, value in entries_of(self._store):
            if key.endswith(_USERS):
                yield _balance(key.removesuffix(_USERS).decode(), *_decode_users(value))


def _balance(client_id: str, male_users: int, female_users: int) -> Balance:
    return Balance(client_id, male_users, female_users, balance_factor(male_users, female_users))

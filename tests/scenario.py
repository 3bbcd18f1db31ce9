"""Events in, outputs out: what scenario tests are written in."""

import json
from collections import defaultdict
from copy import copy
from itertools import count

import msgspec

from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.outputs import COMPACTED_TOPICS
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.shop import ShopSettings
from aislewise.schemas.times import now
from aislewise.streams.embedded import Runner

# 2026-01-01.
T0 = 1_767_225_600_000
MINUTE = 60_000
_requests = count()


def _event(kind, fields):
    return {"type": kind, "ts": T0, **fields}


def user(user_id, gender=None, **fields):
    return _event("user", {"user_id": user_id, **({"gender": gender} if gender else {}), **fields})


def item(item_id, title=None, **fields):
    return _event("item", {"item_id": item_id, **({"title": title} if title else {}), **fields})


def view(user_id, item_id, **fields):
    return _event("view", {"user_id": user_id, "item_id": item_id, **fields})


def purchase(user_id, item_id, **fields):
    return _event("purchase", {"user_id": user_id, "item_id": item_id, **fields})


def refund(user_id, **fields):
    return _event("refund", {"user_id": user_id, **fields})


def erase(user_id, **fields):
    return _event("erase", {"user_id": user_id, **fields})


def override(item_id, tag, **fields):
    return _event("override", {"item_id": item_id, "tag": tag, **fields})


def request(user_id, items, **fields):
    asked = {"request_id": f"r{next(_requests)}", "user_id": user_id, "items": items}
    return _event("recommendation", asked | fields)


def people(men, women):
    """Users m0, m1, ... and f0, f1, ..."""
    return [user(f"m{n}", "male") for n in range(men)] + [
        user(f"f{n}", "female") for n in range(women)
    ]


def bought_by(item_id, men=0, women=0, event=purchase):
    return [event(f"m{n}", item_id) for n in range(men)] + [
        event(f"f{n}", item_id) for n in range(women)
    ]


def encoded(event):
    return event if isinstance(event, bytes) else msgspec.json.encode(event)


def batch_of(events):
    values = [encoded(event) for event in events]
    return Batch(Origin(file="test"), values, range(1, len(values) + 1), [now()] * len(values))


class Outputs:
    """One client's outputs, as dicts. `read(topic)` gives a topic's values, compacted if it is."""

    def __init__(self, read, client_id="default"):
        self._read, self.client_id = read, client_id

    def all(self, topic):
        return [value for value in self._read(topic) if value["client_id"] == self.client_id]

    @property
    def items(self):
        return {tag["item_id"]: tag for tag in self.all("item-tags")}

    @property
    def users(self):
        return {tag.get("user_id") or tag["anonymous_id"]: tag for tag in self.all("user-tags")}

    @property
    def balance(self):
        (balance,) = self.all("balance")
        return balance["male_users"], balance["female_users"], balance["factor"]

    @property
    def answers(self):
        return {answer["request_id"]: answer for answer in self.all("filtered-recommendations")}

    def sessions(self, visitor_id):
        """The last revision of each of a visitor's sessions that still stands, by id."""
        revisions = sorted(self.all("session-tags"), key=lambda tag: tag["revision"])
        own = [
            tag for tag in revisions if visitor_id in (tag.get("user_id"), tag.get("anonymous_id"))
        ]
        last = {tag["session_id"]: tag for tag in own}
        return {key: last[key] for key in sorted(last) if not last[key].get("withdrawn")}

    def tag(self, item_id):
        tag = self.items[item_id]
        return tag["tag"], tag["source"]

    def user_tag(self, visitor_id):
        tag = self.users[visitor_id]
        return tag["tag"], tag["source"]

    def buyers(self, item_id):
        tag = self.items.get(item_id, {})
        return tag.get("male_buyers", 0), tag.get("female_buyers", 0)

    def viewers(self, item_id):
        tag = self.items.get(item_id, {})
        return tag.get("male_viewers", 0), tag.get("female_viewers", 0)


class Shop(Outputs):
    """A runtime adds `send(*events)`, which takes events or lists of them and waits for idle."""

    def ask(self, user_id, items, **fields):
        asked = request(user_id, items, **fields)
        return self.send(asked).answers[asked["request_id"]]


class EmbeddedShop(Shop):
    """Keywords are ShopSettings, and `clients` holds those of single clients."""

    def __init__(self, state=None, models=None, clock=now, settings=None, clients=None, **shop):
        self._events = defaultdict(list)
        own = {name: ShopSettings(**shop | more) for name, more in (clients or {}).items()}
        settings = settings or Settings(ShopSettings(**shop), own)
        self.runner = Runner(settings, state, models, self._sink, clock)
        super().__init__(self.read)

    def client(self, client_id):
        """Another client of the same pipeline."""
        other = copy(self)
        other.client_id = client_id
        return other

    def _sink(self, topic, records):
        self._events[topic] += [json.loads(encoded(value)) for _, value in records if value]

    def history(self, topic):
        return [value for value in self._events[topic] if value["client_id"] == self.client_id]

    def read(self, topic):
        if topic in COMPACTED_TOPICS:
            return [json.loads(encoded(value)) for value in self.runner.current(topic)]
        return self._events[topic]

    def send(self, *events):
        sender = {"client_id": self.client_id}
        own = [sender | event if isinstance(event, dict) else event for event in flat(events)]
        self.runner.feed(batch_of(own))
        self.runner.settle()
        return self


def flat(events):
    return [one for some in events for one in (some if isinstance(some, list) else [some])]

"""A large simulated shop's tags, put straight onto the output topics for their readers."""

import asyncio

import msgspec

from aislewise.models.preference import Behaviour, preference
from aislewise.schemas.keys import ITEM, USER, make_key
from aislewise.schemas.outputs import ItemTag, UserTag
from aislewise.streams.kafka.producing import Producer

ITEMS = 100_000
_LIST_LENGTH = 100


def publish_shop(cluster, users, rng):
    asyncio.run(_publish(cluster, "user-tags", _user_tags(users, rng)))
    asyncio.run(_publish(cluster, "item-tags", _item_tags(rng)))


def request(users, rng):
    items = [f"sku-{number:08}" for number in rng.sample(range(ITEMS), _LIST_LENGTH)]
    return {"user_id": _user_id(rng.randrange(users)), "items": items}


def _user_id(number):
    """As long as a UUID, since ids are most of the memory."""
    return f"{number:036x}"


def _user_tags(count, rng):
    for number in range(count):
        bought = Behaviour(*(int(rng.expovariate(0.5)) for _ in range(2)), other_items=3)
        found = preference(None, rng.choice(["male", "female"]), None, bought, (), None, None)
        user_id = _user_id(number)
        yield make_key("default", USER, user_id), UserTag("default", *found, user_id)


def _item_tags(rng):
    for number in range(ITEMS):
        counts = [rng.randrange(2_000) for _ in range(4)]
        tag, item_id = rng.choice(["male", "female", "neutral"]), f"sku-{number:08}"
        reason = f"Its buyers are mixed, with {counts[0]:,} men and {counts[1]:,} women."
        title = f"Organic Cotton Relaxed Fit Crew Neck Sweater, Style {number}"
        output = ItemTag("default", item_id, tag, "buyers", 0.1, *counts, False, reason, title)
        yield make_key("default", ITEM, item_id), output


async def _publish(cluster, kind, outputs):
    producer, topic = Producer(cluster.broker, cluster.settings), cluster.topics.outputs[kind]
    messages = [(key, msgspec.json.encode(output), None) for key, output in outputs]
    count = cluster.counts[topic]
    await producer.write({(topic, n): messages[n::count] for n in range(count)})
    await producer.stop()

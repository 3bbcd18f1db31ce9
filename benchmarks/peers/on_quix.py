"""The benchmark's job on Quix Streams. Arguments: broker, prefix, state folder, commit ms."""

import sys

from quixstreams import Application

from benchmarks.peers.scoring import count_index, count_user, score


def meet(event, state):
    """A balance for a user, or the count that a user's first purchase or view raises."""
    if event["type"] == "user":
        gender, balance = count_user(event)
        state.set("gender", gender)
        return balance
    gender = state.get("gender")
    if gender is None:
        return None
    index = count_index(event, gender)
    fact = f"{event['item_id']}/{index}"
    if state.exists(fact):
        return None
    state.set(fact, 1)
    return [f"{event['client_id']}/{event['item_id']}", index]


def count(change, state):
    key, index = change
    counts = state.get("counts", [0, 0, 0, 0])
    counts[index] += 1
    state.set("counts", counts)
    return score(key, counts)


def main(broker, prefix, folder, commit_ms):
    app = Application(
        broker,
        consumer_group=f"{prefix}tags",
        auto_offset_reset="earliest",
        state_dir=folder,
        processing_guarantee="exactly-once",
        commit_interval=int(commit_ms) / 1000,
        consumer_poll_timeout=0.1,
        # librdkafka otherwise idles for a second each time its queue of fetched records is full.
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"compression.type": "lz4", "linger.ms": 100},
    )
    users, purchases, views = (
        app.dataframe(app.topic(prefix + name)) for name in ("users", "purchases", "browse")
    )
    met = users.concat(purchases).concat(views).apply(meet, stateful=True)
    met.filter(lambda value: type(value) is dict).to_topic(app.topic(f"{prefix}balance"))
    changes = met.filter(lambda value: type(value) is list)
    tags = changes.group_by(lambda change: change[0], name="item").apply(count, stateful=True)
    tags.to_topic(app.topic(f"{prefix}item-tags", key_serializer="str"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The benchmark's job on stock Faust.

Arguments: broker, prefix, state folder, commit ms, processing guarantee.
"""

import sys

from benchmarks.peers.scoring import count_index, count_user, score
from benchmarks.peers.stock_faust import make_app, run


def main(broker, prefix, *options):
    app = make_app(broker, prefix, *options)
    genders = app.Table("genders", key_type=bytes)
    seen = app.Table("seen", key_type=str)
    counts = app.Table("counts", key_type=str)
    by_item = app.topic(f"{prefix}by-item", key_type=str, internal=True)
    tags = app.topic(f"{prefix}item-tags", key_type=str)
    balances = app.topic(f"{prefix}balance", key_type=str)

    @app.agent(app.topic(f"{prefix}users", key_type=bytes))
    async def remember(stream):
        async for key, user in stream.items():
            genders[key], balance = count_user(user)
            await balances.send(key=user["client_id"], value=balance)

    @app.agent(app.topic(f"{prefix}purchases", f"{prefix}browse", key_type=bytes))
    async def first_times(stream):
        async for key, event in stream.items():
            if (gender := genders.get(key)) is None:
                continue
            index = count_index(event, gender)
            fact = f"{key.decode()}/{event['item_id']}/{index}"
            if fact not in seen:
                seen[fact] = 1
                await by_item.send(key=f"{event['client_id']}/{event['item_id']}", value=[index])

    @app.agent(by_item)
    async def count(stream):
        async for key, (index,) in stream.items():
            own = counts.get(key) or [0, 0, 0, 0]
            own[index] += 1
            counts[key] = own
            await tags.send(key=key, value=score(key, own))

    run(app)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A whole shop through two workers, one of which is killed midway and loses its state folder.

The result must equal the embedded runner's, and a count that shares no code with either.
"""

import argparse
import csv
import gzip
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.schemas.events import Purchase, Refund, User
from aislewise.schemas.formats.files import read_files
from tests.broker import Broker
from tests.cluster import Cluster, wait_until
from tests.comparing import differences, results_of, run_embedded


def real_shop(folder):
    """The files of Open e-commerce 1.0, and their distinct buyers by item and gender."""
    users, purchases = folder / "users.csv", folder / "purchases.csv.gz"
    with users.open(newline="") as file:
        genders = {row["user_id"]: row["gender"].lower() for row in csv.DictReader(file)}
    with gzip.open(purchases, "rt", encoding="utf-8", newline="") as file:
        pairs = {(row["user_id"], row["asin"]) for row in csv.DictReader(file)}
    return [users, purchases], _count(pairs, genders)


def simulated_shop(folder):
    shop = SimulatedShop(Recipe(users=20_000, items=600))
    events = list(shop.history(days=30))
    file = folder / "simulated.jsonl"
    file.write_bytes(msgspec.json.Encoder().encode_lines(events))
    told = [e.user_id for e in events if isinstance(e, User) and (e.gender or e.first_name)]
    refunded = {event.order_id for event in events if isinstance(event, Refund)}
    pairs = {
        (event.user_id, event.item_id)
        for event in events
        if isinstance(event, Purchase) and not event.gift and event.order_id not in refunded
    }
    return [file], _count(pairs, {user: shop.genders[user] for user in told})


def _count(pairs, genders):
    counted = ((item, genders.get(user)) for user, item in pairs)
    return Counter(each for each in counted if each[1] in ("male", "female"))


def replay(broker, folder, files, buyers):
    with Cluster(broker.address, folder) as cluster, ThreadPoolExecutor() as background:
        batches = list(read_files(files, None, cluster.settings))
        total, victim = sum(len(batch.values) for batch in batches), cluster.workers[0]
        sending = background.submit(cluster.aislewise, "send", *files)

        def handled():
            cluster.statuses()
            return sum(worker.metric("aislewise_events_total") for worker in cluster.workers)

        wait_until(lambda: handled() > total * 0.4, "the workers to get midway", 900, pause=0.1)
        at_kill = handled()
        victim.kill()
        shutil.rmtree(victim.state)
        victim.start()
        sending.result()
        cluster.wait_idle(900, pause=0.25)
        restored = victim.metric("aislewise_restored_records_total")
        found = results_of(cluster)
    expected = run_embedded(batches, cluster.settings)
    tags = found["item-tags"].values()
    counted = {(t["item_id"], g): t[f"{g}_buyers"] for t in tags for g in ("male", "female")}
    miscounted = [key for key in counted.keys() | buyers if counted.get(key, 0) != buyers[key]]
    differing = list(differences(found, expected))
    print(f"Killed after {at_kill:,.0f} of {total:,} records; it restored {restored:,.0f}.")
    print(f"{len(tags):,} items, tagged {dict(Counter(tag['tag'] for tag in tags))}.")
    print(f"{len(miscounted)} counts differ from the independent count.", *miscounted[:5])
    print(f"{len(differing)} items or balances differ from the embedded run.", *differing[:5])
    return at_kill < total and not miscounted and not differing


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos.replay", description=__doc__)
    parser.add_argument(
        "purchases",
        nargs="?",
        type=Path,
        help="a folder with users.csv and purchases.csv.gz; without it, the simulated shop",
    )
    purchases = parser.parse_args().purchases
    with Broker() as broker, tempfile.TemporaryDirectory(prefix="aislewise-replay-") as folder:
        shop = real_shop(purchases) if purchases else simulated_shop(Path(folder))
        sys.exit(not replay(broker, folder, *shop))


if __name__ == "__main__":
    main()

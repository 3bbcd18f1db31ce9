"""A seeded, endless stream of simulated events of every type, and a thread that sends it."""

import itertools
import random
import threading
import time

CODECS = (None, "gzip", "snappy", "lz4", "zstd")
_ITEMS = 300
_START = 1_780_000_000_000
_TITLES = ("Men's Tee", "Women's Tee", "Summer Dress", "Mug", "Socks", "Kids' Cap")
_SHARES = {
    "purchase": 400, "view": 350, "recommendation": 130, "user": 80,
    "refund": 25, "item": 8, "override": 2, "erase": 2,
}  # fmt: skip


def events(seed):
    """New shoppers keep arriving, so a lost or doubled step shows in the counts at any time."""
    rng = random.Random(seed)
    for number in itertools.count():
        kind = rng.choices(list(_SHARES), list(_SHARES.values()))[0]
        user = rng.randrange(number // 60, number // 30 + 50)
        # Items lean male, female or neither, as shoppers 0 and 1 of every three do.
        item = rng.randrange(_ITEMS // 3) * 3 + (user % 3 if rng.random() < 0.9 else 2)
        event = {
            "type": kind,
            "client_id": "north" if rng.random() < 0.7 else "south",
            "ts": _START + number * 1000,
        }
        yield event | _fields(kind, rng, number, f"user-{user}", f"item-{item}", user % 3)


def _fields(kind, rng, number, user, item, leaning):
    match kind:
        case "purchase":
            order = f"{user}-{rng.randrange(4)}"
            return {
                "user_id": user,
                "item_id": item,
                "order_id": order,
                "gift": rng.random() < 0.05,
            }
        case "view":
            device = {"anonymous_id": f"device-of-{user}"}
            visitor = rng.choice([{"user_id": user}] * 4 + [device, device | {"user_id": user}])
            return {"item_id": item} | visitor
        case "recommendation":
            items = [f"item-{n}" for n in rng.sample(range(_ITEMS), 5)]
            return {"request_id": f"request-{number}", "user_id": user, "items": items}
        case "user":
            usual = ["male", "female", rng.choice(["male", "female", "female"])][leaning]
            gender = usual if rng.random() < 0.9 else rng.choice(["male", "female", "non-binary"])
            return {"user_id": user, "gender": gender, "consent": rng.random() < 0.97}
        case "refund":
            return {"user_id": user, "order_id": f"{user}-{rng.randrange(4)}"}
        case "item":
            product = rng.randrange(0, _ITEMS // 3, 10)
            variants = [f"item-{product + 1 + n}" for n in range(rng.randrange(3))]
            title = rng.choice(_TITLES)
            return {"item_id": f"item-{product}", "title": title, "variant_ids": variants}
        case "override":
            return {"item_id": f"item-{rng.randrange(20)}", "tag": rng.choice(["male", None])}
    return {"user_id": user}


class Load:
    """Sends a burst twenty times a second, unless someone holds `paused`."""

    def __init__(self, cluster, seed, rate):
        self._cluster, self._events, self._burst = cluster, events(seed), rate // 20
        self.sent = []
        self.unreadable = 0
        self.paused = threading.RLock()
        self._stopping = threading.Event()
        self._failure = None
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def send(self, count, compression=None, transaction=None):
        """Events of an aborted transaction are sent, but are no part of the truth."""
        with self.paused:
            burst = list(itertools.islice(self._events, count))
            self._cluster.send(burst, compression, transaction)
            if transaction != "abort":
                self.sent += burst

    def _run(self):
        try:
            for step in itertools.count():
                began = time.monotonic()
                with self.paused:
                    self.send(self._burst, CODECS[step % len(CODECS)])
                    if step % 20 == 0:
                        self._cluster.send_raw("purchases", [b"{broken", None])
                        self.unreadable += 2
                if self._stopping.wait(max(0.005, began + 0.05 - time.monotonic())):
                    return
        except Exception as failure:
            self._failure = failure

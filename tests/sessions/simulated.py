"""Simulated visitors, whose true gender shows in a share of their views."""

import random
from itertools import count

import msgspec

from aislewise.models.sessions.visitors import Session, Visitor
from aislewise.schemas.batch import Batch, Origin
from aislewise.schemas.times import format_time

HOUR = 3_600_000
START = 1_700_000_000_000
MENS, WOMENS, SHARED = "Men/Shoes/Boots", "Women/Dresses", "Home"
AISLES = {
    True: (MENS, "Men/Shirts", "Men/Shoes/Running/Trail"),
    False: (WOMENS, "Women/Shoes/Heels", "Beauty/Lips"),
    None: (SHARED, "Books/Crime", "Books/Travel"),
}


def visitors(number, seed=0, share_male=0.25, telling=0.3, most_sessions=7, categories=True):
    """A fifth of the telling views are for someone of the other gender."""
    rng = random.Random(seed)

    def view(male):
        path = rng.choice(AISLES[male != (rng.random() < 0.2) if rng.random() < telling else None])
        return f"{path.replace('/', '-')}-{rng.randrange(6)}", path if categories else ""

    def visitor(first):
        male, start, sessions = rng.random() < share_male, first, []
        for _ in range(rng.randint(1, most_sessions)):
            items, paths = zip(*(view(male) for _ in range(rng.randint(1, 5))), strict=True)
            sessions.append(Session(items, paths, start, start + 10_000 * (len(items) - 1)))
            start += rng.choice((1, 3, 30)) * HOUR
        return Visitor(male, sessions)

    return [visitor(START + 60_000 * at) for at in range(number)]


def views(people, id_field="anonymous_id", named=False):
    """Native events. With no `session_id`, a session is known as "visitor-start"."""
    return [
        {
            "type": "view",
            id_field: f"v{number}",
            "item_id": item,
            "category": path,
            "ts": session.start + 10_000 * step,
            "session_id": f"v{number}-{session.start}" if named else None,
        }
        for number, visitor in enumerate(people)
        for session in visitor.sessions
        for step, (item, path) in enumerate(zip(session.items, session.categories, strict=True))
    ]


def history(people):
    """The events of a shop that knows these visitors' genders."""
    users = [
        {"type": "user", "user_id": f"v{number}", "gender": "male" if visitor.male else "female"}
        for number, visitor in enumerate(people)
    ]
    return users + views(people, "user_id")


def batch(events):
    values = [msgspec.json.encode(event) for event in events]
    return Batch(Origin(file="simulated"), values, range(len(values)), [START] * len(values))


def write_pakdd(folder, people):
    """Files in the competition's form."""
    ids, rows, labels = count(10_001), [], []
    for visitor in people:
        for session in visitor.sessions:
            times = (format_time(ts)[:-1].replace("T", " ") for ts in (session.start, session.end))
            viewed = zip(session.categories, session.items, strict=True)
            paths = ";".join(f"{path}/{item}/" for path, item in viewed)
            rows.append(",".join([f"u{next(ids)}", *times, paths]))
            labels.append("male" if visitor.male else "female")
    (folder / "trainingData.csv").write_text("\n".join(rows))
    (folder / "trainingLabels.csv").write_text("\n".join(labels))
    return folder

"""The competition's sessions through `train` and then `run`, a fold of visitors at a time.

    python -m tests.sessions.replay FOLDER [--seed N] [--kafka]

The tested visitors are anonymous in `run`, so none of their labels enters the stream.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from aislewise.models.evaluation.session_folds import By, split
from aislewise.models.evaluation.session_measures import Verdicts, measure
from aislewise.models.evaluation.session_report import pakdd_examples
from aislewise.models.evaluation.session_served import final_scores
from aislewise.models.model import load_models
from aislewise.schemas.formats.pakdd import read_pakdd, read_rows
from tests.broker import Broker
from tests.cluster import AISLEWISE, Cluster


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def aislewise(*arguments):
    subprocess.run([*AISLEWISE, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def embedded(views, model, folder):
    out = folder / "out"
    events = write_events(folder / "views.jsonl", views)
    aislewise("run", events, "--model", model, "--state", folder / "state", "--out", out)
    return [json.loads(line) for line in (out / "session-tags.jsonl").read_text().splitlines()]


def on_kafka(broker, views, model, folder, workers=2, parts=20):
    with Cluster(broker, folder, workers=workers, options=("--model", model)) as cluster:
        size = -(-len(views) // parts)
        for first in range(0, len(views), size):
            cluster.send(views[first : first + size])
            cluster.wait_idle()
        return cluster.read("session-tags")


def last_scores(tags):
    last = {tag["session_id"]: tag for tag in sorted(tags, key=lambda tag: tag["revision"])}
    return {name: tag["p_male"] for name, tag in last.items() if not tag.get("withdrawn")}


def replay(data, folder, seed, stream=embedded, config=""):
    """The measures, and how many streamed scores differ from the offline ones."""
    _, rows = read_rows([data])
    events = [json.loads(value) for batch in read_pakdd([data]) for value in batch.values]
    tested, differing = [], 0
    for fold, labels in split(pakdd_examples(rows), By.VISITOR, 3, seed):
        unseen = [rows[at] for at in np.flatnonzero(~fold.train)]
        names = {row.visitor_id for row in unseen}
        work = Path(tempfile.mkdtemp(dir=folder))
        known = write_events(work / "known.jsonl", (e for e in events if e["user_id"] not in names))
        (work / "train.toml").write_text(config)
        aislewise("train", known, "--model", work / "model", "--config", work / "train.toml")
        views = [
            event | {"user_id": None, "anonymous_id": event["user_id"]}
            for event in events
            if event["user_id"] in names and event["type"] == "view"
        ]
        streamed = last_scores(stream(views, work / "model", work))
        scores = np.array([streamed[row.session_id] for row in unseen])
        model = load_models(work / "model")["default"].sessions
        differing += int((scores != final_scores(model, fold.rows.only(~fold.train))).sum())
        tested.append((Verdicts(scores, round(model.share_male, 4)), labels))
    return measure(tested), differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kafka", action="store_true", help="also on two workers")
    given = parser.parse_args()

    def show(name, **options):
        with tempfile.TemporaryDirectory() as folder:
            found, differing = replay(given.data, folder, given.seed, **options)
        print(
            f"{name}: balanced accuracy {found.balanced_accuracy:.4f}, AUC {found.auc:.4f}; "
            f"{differing} of {found.sessions:,} scores differ from the offline ones"
        )

    show("run")
    show("run, no window", config="[session_model]\nwindow = 1")
    if given.kafka:
        with Broker() as broker:
            show("Kafka", stream=lambda *arguments: on_kafka(broker.address, *arguments))


if __name__ == "__main__":
    main()

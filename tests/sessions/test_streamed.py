"""The stream's last word on a session is the offline score."""

import random

import msgspec
import pytest

from aislewise.models.evaluation.session_served import final_scores
from aislewise.models.model import ShopModel, save_models
from aislewise.models.training.session_examples import Examples
from aislewise.models.training.sessions import fit_sessions
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.sessions import SessionOptions
from aislewise.streams.embedded import Runner
from tests.sessions.replay import last_scores, on_kafka, replay
from tests.sessions.simulated import HOUR, MENS, START, batch, history, views, visitors, write_pakdd

KNOWN = visitors(400, telling=0.6)
# Some have more sessions than a shopper's record keeps at hand.
UNSEEN = visitors(25, seed=1, most_sessions=40)


@pytest.fixture(scope="module")
def model():
    return fit_sessions(KNOWN)


def stream(model, events, size, topic="session-tags"):
    outputs = []

    def sink(name, records):
        outputs.extend(msgspec.to_builtins(value) for _, value in records if name == topic)

    with Runner(Settings(), None, {"default": ShopModel(sessions=model)}, sink) as runner:
        for first in range(0, len(events), size):
            runner.feed(batch(events[first : first + size]))
        runner.settle()
    return outputs


def offline(model):
    names = [f"v{at}-{s.start}" for at, visitor in enumerate(UNSEEN) for s in visitor.sessions]
    return dict(zip(names, final_scores(model, Examples.of(UNSEEN)), strict=True))


def in_time_order(events):
    return sorted(events, key=lambda event: event["ts"])


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize("design", ["leanings", "paper"])
def test_sessions_formed_by_idle_time(design, size):
    model = fit_sessions(KNOWN[:150], SessionOptions(design))
    assert last_scores(stream(model, in_time_order(views(UNSEEN)), size)) == offline(model)


@pytest.mark.parametrize("size", [1, 100])
def test_views_in_any_order_and_repeated(model, size):
    events = views(UNSEEN, named=True)
    events += events[::5]
    random.Random(0).shuffle(events)
    assert last_scores(stream(model, events, size)) == offline(model)


def test_a_declared_gender_never_enters_a_sessions_score(model):
    assert last_scores(stream(model, history(UNSEEN), 100)) == offline(model)


def view(item, path, ts):
    return {"type": "view", "anonymous_id": "a", "item_id": item, "category": path, "ts": ts}


def test_a_later_session_reclassifies_an_earlier_one(model):
    events = [view("spade", "Garden", START)]
    events += [view(f"boot-{at}", MENS, START + 24 * HOUR * (1 + at // 6)) for at in range(18)]
    first = [tag for tag in stream(model, events, 1) if tag["session_id"] == f"a-{START}"]
    assert (first[0]["tag"], first[-1]["tag"]) == ("neutral", "male")
    revisions = [tag["revision"] for tag in first]
    assert revisions == sorted(set(revisions))


def test_a_session_id_that_returns_after_many_others_is_still_one_session(model):
    names = ["tab", *range(30), "tab"]
    events = [
        view(f"boot-{at}", MENS, START + at * HOUR) | {"session_id": name}
        for at, name in enumerate(names)
    ]
    assert last_scores(stream(model, events, 1)) == last_scores(stream(model, events, 100))


def test_a_few_telling_views_tag_an_anonymous_visitor(model):
    events = [view(f"boot-{at}", MENS, START + at) for at in range(4)]
    last = stream(model, events, 1, "user-tags")[-1]
    assert (last["tag"], last["source"]) == ("male", "session")


def test_through_train_and_run(tmp_path):
    found, differing = replay(write_pakdd(tmp_path, KNOWN[:200]), tmp_path, seed=0)
    assert differing == 0
    assert found.balanced_accuracy > 0.75


def test_on_kafka(model, kafka_broker, tmp_path):
    save_models({"default": ShopModel(sessions=model)}, tmp_path / "model")
    events = in_time_order(views(UNSEEN))
    tags = on_kafka(kafka_broker.address, events, tmp_path / "model", tmp_path, workers=1, parts=3)
    assert last_scores(tags) == offline(model)

import os
import re
import sys
from random import Random

import msgspec
import pytest

from aislewise.cli.main import main
from aislewise.models.evaluation.simulated import Recipe
from aislewise.models.model import load_models
from aislewise.schemas.times import DAY
from aislewise.streams.kafka.follower import read_to_end
from aislewise.streams.kafka.published_models import ModelAssembler
from tests.kafka_settings import settings_for
from tests.scenario import (
    T0,
    EmbeddedShop,
    bought_by,
    encoded,
    flat,
    item,
    people,
    purchase,
    request,
    user,
    view,
)


@pytest.fixture
def aislewise(monkeypatch, capsys):
    """Returns what was printed, or the message of a command that failed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["aislewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr().out
        return f"failed: {end.value.code}" if end.value.code else printed

    return run


@pytest.fixture
def write(tmp_path):
    def to_file(*events, name="events.jsonl"):
        (tmp_path / name).write_bytes(b"\n".join(map(encoded, flat(events))))
        return tmp_path / name

    return to_file


@pytest.fixture(scope="module")
def events():
    simulated = Recipe(users=500, items=80, share_known=0.4).simulate(3)
    events = msgspec.to_builtins(list(simulated.events()))
    return [event | {"user_id": f"person-{event['user_id']}"} for event in events]


def row(report, name):
    return re.search(rf"^{re.escape(name)}  +(.*)", report, re.MULTILINE)[1].split()


def test_train_says_what_it_fitted_and_the_pipeline_uses_it(aislewise, write, events, tmp_path):
    path = tmp_path / "model"
    report = aislewise("train", write(events, user("x", client_id="tiny")), "--model", path)
    assert re.search(r"sessions +not fitted +It needs 10 known users", report)
    assert re.search(r"EM +fitted", report)
    assert re.search(r"leans +fitted", report)
    assert b"person-" not in path.read_bytes()
    models = load_models(path)
    assert list(models) == ["default"]
    shop = EmbeddedShop(models=models).send(user("new"))
    mens = [item_id for item_id in shop.items if shop.tag(item_id) == ("male", "inferred")]
    shop.send([purchase("new", item_id) for item_id in mens[:4]])
    assert shop.user_tag("new") == ("male", "behaviour")


def test_order_and_repeats_give_the_same_model(aislewise, write, events, tmp_path):
    shuffled = Random(0).sample(events * 2, len(events) * 2)
    for name, some in {"a": events, "b": shuffled}.items():
        aislewise("train", write(some), "--model", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_topics_give_the_same_model_and_it_is_published(
    aislewise, write, events, tmp_path, kafka_broker, topic_prefix, monkeypatch
):
    monkeypatch.setenv("AISLEWISE_TOPICS_PREFIX", topic_prefix)
    path, broker = write(events), kafka_broker.address
    aislewise("train", path, "--model", tmp_path / "files")
    aislewise("send", path, "--broker", broker)
    assert "Published" in aislewise("train", "--broker", broker, "--model", tmp_path / "topics")
    expected = (tmp_path / "files").read_bytes()
    assert (tmp_path / "topics").read_bytes() == expected
    [(_, [record])] = read_to_end(broker, settings_for(topic_prefix), [f"{topic_prefix}models"])
    assert ModelAssembler().add(record.key, record.value) == {"default": expected}


def test_train_destroys_neither_a_model_nor_an_input(aislewise, write, events, tmp_path):
    path, source = tmp_path / "model", write(events)
    aislewise("train", source, "--model", path)
    before = path.read_bytes(), source.read_bytes()
    little, junk = write(user("ann"), name="a.jsonl"), write(b"{no", name="b.jsonl")
    assert "Nothing could be fitted" in aislewise("train", little, "--model", path)
    assert "could be read" in aislewise("train", junk, "--model", path)
    assert "is not a model" in aislewise("train", little, "--model", source)
    assert (path.read_bytes(), source.read_bytes()) == before


def test_train_does_not_put_a_file_in_place_of_a_device_or_pipe(aislewise, write, events, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "is a device or pipe" in aislewise("train", write(events), "--model", pipe)
    assert pipe.is_fifo()


def test_train_needs_a_source_and_a_destination(aislewise, write, monkeypatch, tmp_path):
    assert "Name the files" in aislewise("train", "--model", tmp_path / "model")
    monkeypatch.setenv("AISLEWISE_BROKER", "not to be used")
    assert "Say where the model goes" in aislewise("train", write(user("ann")))


def test_the_replay_knows_only_earlier_days(aislewise, write):
    days = {0: ["m1", "m2", "m3"], 1: ["m4", "mug"], 2: ["w1"]}
    titles = {"mug": "Mug", "w1": "Women's socks"}
    path = write(
        [purchase("ann", one, ts=T0 + day * DAY) for day in (2, 0, 1) for one in days[day]],
        user("ann", "female", ts=None),
        purchase("stranger", "m1"),
        [item(one, titles.get(one, "Men's socks"), ts=0) for day in days for one in days[day]],
    )
    report = aislewise("evaluate", path)
    assert row(report, "Aislewise") == ["6", "50.00%", "5", "60.00%", "50.00%"]
    assert row(report, "By gender alone") == ["6", "100.00%", "5", "80.00%", "66.67%"]
    assert "model" in aislewise("evaluate", path, "--model", path.with_name("absent"))


def test_thresholds_show_what_each_would_tag_remove_and_hide(aislewise, write):
    path = write(
        people(60, 60),
        bought_by("tee", men=10, women=50),
        purchase("m59", "tee", ts=T0 + DAY),
        request("m58", ["tee", "mug"], ts=T0 + 2 * DAY),
    )
    report = aislewise("evaluate", "thresholds", path, "--threshold", "0.5")
    assert row(report, "0.5") == ["0", "1", "50.00%", "50.00%", "1", "1.64%"]
    assert row(report, "0.6 (now)") == ["0", "0", "0.00%", "0.00%", "0", "0.00%"]


@pytest.mark.parametrize(("share_gendered", "low", "high"), [(0.6, 0.85, 1), (0, 0.4, 0.6)])
def test_withheld_genders_are_ranked_from_purchases_alone(
    aislewise, write, share_gendered, low, high
):
    recipe = Recipe(users=400, items=60, share_known=1, share_gendered=share_gendered)
    path = write(list(recipe.simulate(4).events()))
    report = aislewise("evaluate", "shoppers", path, "--folds", "2", "--purchases", "5")
    assert low < float(row(report, "After train")[1]) < high


def test_em_on_a_shops_own_events_is_checked_against_withheld_users(aislewise, write):
    path = write(list(Recipe(users=600, items=80, share_known=1).simulate(5).events()))
    _, by_em, _, agreeing = row(aislewise("evaluate", "em", path), "10% of the known")
    assert int(by_em) > 10
    assert 85 < float(agreeing.rstrip("%")) < 100


@pytest.mark.parametrize(
    ("report", "some", "message"),
    [
        ("filter", [user("ann", "female")], "no purchases"),
        ("filter", [purchase("ann", "tee")], "No user's gender is known"),
        ("filter", [user("ann", "f"), purchase("ann", "tee", ts=None)], "No purchase has a time"),
        ("filter", [purchase("ann", "tee"), purchase("ann", "tee", client_id="b")], "--client"),
        ("shoppers", [user("ann", "female"), purchase("ann", "tee")], "--purchases"),
        ("--seed=1", [view("ann", "tee")], "no views by users of known gender"),
    ],
)
def test_a_report_says_what_the_files_lack(aislewise, write, report, some, message):
    assert message in aislewise("evaluate", report, write(some))

import json
import subprocess

import pytest

from aislewise.cli.simulation.shop import Recipe, SimulatedShop
from aislewise.models.model import ShopModel
from aislewise.schemas.outputs import OUTPUT_TOPICS
from aislewise.streams import out_files
from aislewise.streams.out_files import OutFiles
from tests.cluster import AISLEWISE, wait_until
from tests.scenario import (
    EmbeddedShop,
    Outputs,
    bought_by,
    encoded,
    item,
    override,
    people,
    purchase,
    request,
    user,
)


def lines(events):
    return b"".join(encoded(event) + b"\n" for event in events)


def command(folder, file, *options):
    return [*AISLEWISE, "run", file, "--state", folder / "state", "--out", folder / "out", *options]


def run(folder, events, *options, **environ):
    folder.mkdir(exist_ok=True)
    (folder / "events.jsonl").write_bytes(lines(events))
    arguments = command(folder, folder / "events.jsonl", *options)
    return subprocess.run(arguments, capture_output=True, text=True, env=environ or None)


def written(folder):
    def read(topic):
        return [json.loads(line) for line in (folder / "out" / f"{topic}.jsonl").open()]

    return Outputs(read)


def test_state_lasts_from_run_to_run_and_the_summary_names_the_first_dead_letter(tmp_path):
    run(tmp_path, [*people(50, 50), *bought_by("x", men=20), request("m0", ["x"])])
    second = run(tmp_path, [purchase("m49", "x"), b"oops", request("f0", ["x", "y"])])
    assert second.returncode == 0
    assert "line 2: The record is not JSON" in second.stdout
    assert written(tmp_path).buyers("x") == (21, 0)
    assert [answer["items"] for answer in written(tmp_path).answers.values()] == [["y"]]
    assert {path.stem for path in (tmp_path / "out").iterdir()} == set(OUTPUT_TOPICS)


def test_a_file_with_nothing_readable_fails(tmp_path):
    result = run(tmp_path, [{"type": "view"}])
    assert (result.returncode, "Nothing in" in result.stderr) == (1, True)


def test_a_request_is_answered_from_the_events_before_it():
    asked = [request("u", ["x", "y"]) for _ in range(4)]
    steps = [user("u", "male"), item("x", "Women's Coat"), override("x", "neutral")]
    events = [asked[0], *(event for pair in zip(steps, asked[1:], strict=True) for event in pair)]
    answers = EmbeddedShop().send(events).answers.values()
    assert [len(answer["removed"]) for answer in answers] == [0, 0, 1, 0]


def test_an_interrupted_run_is_simply_run_again(tmp_path):
    shop = SimulatedShop(Recipe(users=500))
    opening, days = list(shop.opening()), list(shop.history(7))
    clean, broken = tmp_path / "clean", tmp_path / "broken"
    for folder in (clean, broken):
        run(folder, opening)
    with subprocess.Popen(command(broken, "-", "--format", "native"), stdin=subprocess.PIPE) as one:
        one.stdin.write(lines(days))
        wait_until((broken / "state" / "db.draft").exists, "the run to start")
        other = run(broken, opening)
        assert (other.returncode, "in use by another process" in other.stderr) == (1, True)
        one.kill()
    for folder in (clean, broken):
        assert run(folder, days).returncode == 0
    for topic in OUTPUT_TOPICS:
        assert written(broken).all(topic) == written(clean).all(topic)


def test_state_of_a_newer_format_is_refused(tmp_path):
    run(tmp_path, [user("u")])
    (tmp_path / "state" / "format.json").write_text('{"format_version": 99}')
    assert "format version 99" in run(tmp_path, [user("u")]).stderr


def test_state_of_an_older_format_is_stamped_anew_so_that_its_release_refuses_it(tmp_path):
    run(tmp_path, [user("u")])
    stamp = tmp_path / "state" / "format.json"
    stamp.write_text('{"format_version": 1, "written_by": "run"}')
    assert run(tmp_path, [user("v")]).returncode == 0
    assert stamp.read_text() == '{"format_version":2,"written_by":"run"}'


def test_damaged_state_is_reported_and_not_replaced(tmp_path):
    run(tmp_path, people(5, 5))
    (tmp_path / "state" / "db" / "CURRENT").write_text("junk")
    result = run(tmp_path, [user("u")])
    assert (result.returncode, "is damaged" in result.stderr) == (1, True)


def test_a_changed_setting_reaches_what_is_already_stored(tmp_path):
    run(tmp_path, [user("u", first_name="James"), purchase("u", "x")])
    assert written(tmp_path).buyers("x") == (1, 0)
    config = tmp_path / "aislewise.toml"
    config.write_text("infer_from_names = true\n")
    run(tmp_path, [item("y")], "--config", config, AISLEWISE_INFER_FROM_NAMES="false")
    assert (written(tmp_path).buyers("x"), written(tmp_path).balance) == ((0, 0), (0, 0, 1))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("treshold = 0.5", "treshold"),
        ("[clients.acme]\nthreshold = 60", "clients.acme"),
        ("threshold = ", "Can't read the config"),
        ("kafka = 1", "must be a section"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, config, cause):
    (tmp_path / "bad.toml").write_text(config)
    result = run(tmp_path, [user("u")], "--config", tmp_path / "bad.toml")
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr


def test_last_revisions_are_kept_on_disk_once_they_are_many(tmp_path, monkeypatch):
    monkeypatch.setattr(out_files, "_SESSIONS_IN_MEMORY", 2)
    with OutFiles(tmp_path) as files:
        for revision in range(20):
            files.write("session-tags", b"%d" % (revision % 5), b"%d" % revision)
    assert (tmp_path / "session-tags.jsonl").read_text().split() == ["15", "16", "17", "18", "19"]


def test_the_state_keeps_its_model_for_runs_that_name_none(tmp_path):
    model = ShopModel()
    EmbeddedShop(tmp_path, {"default": model}).send(user("u")).runner.close()
    assert EmbeddedShop(tmp_path).runner.context.shop("default").model.digest == model.digest

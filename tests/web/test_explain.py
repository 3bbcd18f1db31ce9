import json

import pytest
import typer
from typer.testing import CliRunner

from aislewise.cli import conflicts, explain
from aislewise.models.model import Inferred, ShopModel, save_models
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import Settings
from aislewise.streams.embedded import Runner
from tests.scenario import (
    MINUTE,
    T0,
    batch_of,
    bought_by,
    item,
    override,
    people,
    purchase,
    user,
    view,
)
from tests.web.serving import make_state, small_shop

ESCAPES = "\x1b[2J\x9b1m\u202e[bold red]Tee[/]"
MENS = [f"mens-{n}" for n in range(6)]


def run(command, *arguments, env=None):
    app = typer.Typer()
    app.command()(command.command)
    result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def explained(state, *arguments):
    return json.loads(run(explain, *arguments, "--state", state, "--json"))


def by_source(found):
    return {each["source"]: each for each in reversed(found["evidence"])}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    events = [
        *small_shop(),
        *(item(each, "Men's Shirt") for each in MENS),
        item("dress", "Summer Dress"),
        item("loud", f"Women's {ESCAPES}"),
        override("loud", "male", author=ESCAPES),
        *bought_by("mug", men=2, women=1),
        user("named", first_name="Maria"),
        user("chose", "female", shops_for="male"),
        user("refused", "female", consent=False),
        user("blank"),
        *(purchase("f59", each) for each in MENS),
        *(view(None, each, anonymous_id="phone") for each in MENS),
        *(view("returning", each) for each in MENS),
        view("returning", "mug", ts=T0 + 600 * MINUTE),
    ]
    return make_state(tmp_path_factory.mktemp("explained"), events)


@pytest.mark.parametrize(
    ("kind", "own_id", "source", "tag"),
    [
        ("item", "loud", "override", "male"),
        ("item", "boots", "catalog", "male"),
        ("item", "coat", "keywords", "male"),
        ("item", "tee-w", "buyers", "female"),
        ("item", "tee-m-small", "buyers", "male"),
        ("item", "dress", "keywords", "female"),
        ("item", "mug", None, "neutral"),
        ("user", "refused", "consent", "neutral"),
        ("user", "chose", "preference", "male"),
        ("user", "f55", "declared", "female"),
        ("user", "named", "name", "female"),
        ("user", "f59", "purchases", "neutral"),
        ("user", "returning", "earlier sessions", "male"),
        ("anonymous", "phone", "session", "male"),
        ("user", "blank", None, "neutral"),
    ],
)
def test_exactly_the_deciding_evidence_is_marked(state, kind, own_id, source, tag):
    found = explained(state, kind, own_id)
    assert found["tag"] == tag
    deciding = [each["source"] for each in found["evidence"] if each["decided"]]
    assert deciding == ([source] if source else [])


def test_outranked_evidence_is_shown_in_order(state):
    said = [(each["source"], each["tag"]) for each in explained(state, "item", "coat")["evidence"]]
    assert said[:4] == [
        ("override", None),
        ("catalog", None),
        ("keywords", "male"),
        ("buyers", "female"),
    ]


def test_it_says_why_the_counts_did_not_decide(state, tmp_path):
    assert "too few" in by_source(explained(state, "item", "mug"))["buyers"]["reason"]
    skewed = make_state(tmp_path, [*people(5, 1000), *bought_by("hat", men=1)])
    reason = by_source(explained(skewed, "item", "hat"))["buyers"]["reason"]
    assert "could be chance in a shop of 5 men and 1,000 women" in reason


def test_an_override_that_has_expired_since_the_run_decides_nothing(tmp_path):
    with Runner(Settings(), tmp_path, clock=lambda: T0) as runner:
        runner.feed(batch_of([item("mug"), override("mug", "male", expires=T0 + MINUTE)]))
    found = explained(tmp_path, "item", "mug")
    assert found["source"] == "none"
    assert "expired at 2026-01-01T00:01:00Z" in by_source(found)["override"]["reason"]
    assert "The published tag is male" in found["notes"][0]


def test_the_states_own_model_is_used_unless_another_is_given(tmp_path):
    def taking_it_for(tag):
        return {"default": ShopModel(inferred={"hat": Inferred(tag, 10, 10)})}

    state, other = tmp_path / "state", tmp_path / "model.json"
    with Runner(Settings(), state, taking_it_for("male")) as runner:
        runner.feed(batch_of([item("hat", gender="male")]))
    save_models(taking_it_for("female"), other)
    for options, says in (((), "male"), (("--model", other), "female"), ((), "male")):
        assert by_source(explained(state, "item", "hat", *options))["inferred"]["tag"] == says
        assert ("hat" in run(conflicts, "--state", state, *options)) == (says == "female")


def test_conflicts_come_busiest_first(state):
    lines = run(conflicts, "--state", state, "--json").splitlines()
    assert [json.loads(line)["item_id"] for line in lines] == ["coat", "boots", "loud"]
    text = run(conflicts, "--state", state, "--limit", 1)
    assert "Sources disagree on 3 of" in text and "40 of its 40 buyers" in text
    assert "boots" not in text


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_shops_text_is_neither_escapes_nor_markup(state, options):
    for command in ((explain, "item", "loud"), (conflicts,)):
        text = run(*command, "--state", state, *options, env={"COLUMNS": "200"})
        assert r"\u001b[2J\u009b1m\u202e[bold red]Tee[/]" in text
        assert not set("\x1b\x9b\u202e") & set(text)
    assert explained(state, "item", "loud")["title"].endswith(ESCAPES)


def test_the_state_is_neither_changed_nor_created(state, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}

    before = contents()
    for command in ((explain, "item", "coat"), (conflicts,)):
        run(*command, "--state", state)
        with pytest.raises(AislewiseError, match="holds no state"):
            run(*command, "--state", tmp_path / "typo")
    assert contents() == before
    assert not list(tmp_path.iterdir())


def test_clients_are_apart(state):
    assert explained(state, "item", "secret", "--client", "other")["client_id"] == "other"
    with pytest.raises(AislewiseError, match="has no item with the id 'secret'"):
        explained(state, "item", "secret")
    with pytest.raises(AislewiseError, match="no control characters"):
        explained(state, "item", "coat\x1flisting")
    with pytest.raises(AislewiseError, match="has no items"):
        run(conflicts, "--state", state, "--client", "typo")

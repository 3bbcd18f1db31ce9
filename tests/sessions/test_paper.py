import pytest
from msgspec.structs import replace

from aislewise.models.sessions.paper import Terms, weigh
from aislewise.models.sessions.visitors import Session, Visitor
from aislewise.models.training.session_examples import Examples
from aislewise.models.training.session_terms import learn_terms
from aislewise.models.training.sessions import fit_sessions
from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings import load_settings
from aislewise.schemas.settings.sessions import SessionOptions
from tests.sessions.simulated import visitors

PLAIN = SessionOptions("paper", bigrams=False, label_features=False, identical_hierarchy=False)


def viewer(male, item, path):
    return Visitor(male, [Session([item], [path], 0, 0)])


def test_ids_decompose_at_any_depth():
    assert Terms(True, False).of(["D", "E"], ["A/B/C", ""]) == ["A", "B", "C", "/D", "/E"]
    assert Terms(False, True).of(["D", "E"], ["A/B/C", "A"]) == ["A/B", "B/C", "C//D", "A//E"]


def test_an_item_is_not_the_category_of_the_same_name():
    assert len(set(Terms(True, False).of(["7"], ["7"]))) == 2


def test_the_three_weightings():
    terms = ["a", "a", "a", "b"]
    assert weigh(terms, "binary") == {"a": 1, "b": 1}
    assert weigh(terms, "cosine") == pytest.approx({"a": 0.5**0.5, "b": 0.5**0.5})
    assert weigh(terms, "tf") == {"a": 3 / 4, "b": 1 / 2}


def test_a_label_feature_is_the_training_lean_and_not_the_sessions_own_label():
    people = [viewer(at < 4, f"i{at}", "Tools") for at in range(5)]
    people += [viewer(False, f"j{at}", "Lips") for at in range(5)]
    terms = learn_terms(Examples.of(people), replace(PLAIN, label_features=True))
    assert not people[4].male
    assert terms.of(["i4"], ["Tools"]) == ["Tools", "/i4", "Tools///male", "///male"]


def test_a_category_of_one_gender_brings_its_parents_and_children():
    people = [viewer(True, "d1", "A/B1/C1"), viewer(True, "d2", "A/B1/C2")]
    people += [viewer(True, "d3", "A/B2/C3"), viewer(False, "d3", "A/B2/C3")]
    terms = learn_terms(Examples.of(people), replace(PLAIN, identical_hierarchy=True))
    assert terms.brings == {"B1": ["A", "C1", "C2"], "C1": ["B1", "/d1"], "C2": ["B1", "/d2"]}


def test_each_switch_changes_the_served_model():
    people = (
        visitors(60, telling=0.9)
        + [viewer(True, item, "Men/Shaving") for item in ("razor", "foam")] * 2
    )
    whole = SessionOptions("paper")
    switches = [{name: False} for name in ("unigrams", "bigrams", "label_features")]
    switches += [{"identical_hierarchy": False}, {"window": 1}]
    switches += [{"weighting": name} for name in ("binary", "cosine", "tf")]
    models = [fit_sessions(people, replace(whole, **switch)) for switch in switches]
    scores = {m.scorer.score(["razor"] * 2, ["Men/Shaving"] * 2, 0) for m in models}
    assert len(scores) == len(switches)


@pytest.mark.parametrize("weighting", ["binary", "cosine", "tf"])
@pytest.mark.parametrize("unigrams", [True, False])
def test_the_served_score_is_the_dot_product(weighting, unigrams):
    options = SessionOptions("paper", unigrams=unigrams, weighting=weighting)
    people = visitors(40, share_male=0.5, telling=0.9) + [viewer(True, "/p//1", "Men")] * 2
    svm = fit_sessions(people, options).scorer
    for session in Examples.of(people[-20:] + visitors(20, seed=1)).sessions:
        terms = svm.terms.of(session.items, session.categories)
        weights = weigh((term for term in terms if term in svm.coefficients), weighting)
        expected = svm.intercept + sum(svm.coefficients[t] * w for t, w in weights.items())
        assert svm.score(session.items, session.categories, 0) == pytest.approx(
            expected if weights else 0
        )


def test_the_switches_are_settings_of_each_client(tmp_path):
    config = tmp_path / "aislewise.toml"
    config.write_text('[clients.b.session_model]\ndesign = "paper"\nweighting = "tf"')
    settings = load_settings(config)
    assert settings.shop("a").session_model.reach == 8
    assert settings.shop("b").session_model == SessionOptions("paper", weighting="tf")
    config.write_text("[session_model]\nunigrams = false\nbigrams = false")
    with pytest.raises(AislewiseError, match="can't both be off"):
        load_settings(config)

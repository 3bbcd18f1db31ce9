import subprocess
import sys
from itertools import product

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aislewise.models.evaluation.session_measures import Verdicts, measure
from aislewise.models.evaluation.session_served import final_scores
from aislewise.models.sessions.first_day import FirstDay
from aislewise.models.sessions.model import LEAST_DOUBT, SessionModel
from aislewise.models.sessions.odds import logit
from aislewise.models.sessions.visitors import Session, Visitor
from aislewise.models.sessions.window import Window
from aislewise.models.training import session_leanings
from aislewise.models.training.outcome import NotFitted
from aislewise.models.training.session_examples import Examples
from aislewise.models.training.sessions import fit_sessions
from aislewise.schemas.settings.sessions import SessionOptions
from tests.sessions.simulated import HOUR, MENS, SHARED, START, WOMENS, visitors

KNOWN = visitors(900, share_male=0.2)
UNSEEN = Examples.of(visitors(1500, seed=1, share_male=0.2))


@pytest.fixture(scope="module", params=["leanings", "paper"])
def model(request):
    return fit_sessions(KNOWN, SessionOptions(request.param))


def measured(model, examples=UNSEEN):
    verdicts = Verdicts(np.array(final_scores(model, examples)), model.share_male)
    return measure([(verdicts, examples.male)])


def score(model, *paths):
    return model.score([f"new-{at}" for at in range(len(paths))], paths, START)


def tag(model, *paths):
    return model.tag(model.p_male([score(model, *paths)], [START], 0))


def test_unseen_visitors_get_accurate_and_calibrated_scores(model):
    found = measured(model)
    assert found.auc > 0.8
    assert found.calibration.error < 0.04
    assert found.calibration.tags_right > 0.85


def test_the_window_beats_no_window():
    with_window, without = (fit_sessions(KNOWN, SessionOptions(window=n)) for n in (None, 1))
    assert without.reach == 0
    assert measured(with_window).auc > measured(without).auc + 0.05


def test_no_evidence_is_neutral_in_a_shop_of_mostly_women(model):
    assert model.share_male < 0.25
    assert score(model, "Garden/Hoses", "") == score(model) == 0
    assert model.p_male([0.0, 0.0], [0, 1], 1) == pytest.approx(model.share_male)
    assert tag(model, "Garden/Hoses") == tag(model, SHARED) == "neutral"


def test_telling_views_decide():
    model = fit_sessions(visitors(900, telling=0.9))
    assert tag(model, *[MENS] * 4) == "male"
    assert tag(model, *[WOMENS] * 4) == "female"


def test_a_new_category_leans_as_its_parent():
    model = fit_sessions(KNOWN)
    assert score(model, "Men/Hats/Wool/Knitted") == score(model, "Men") > 0


def test_items_alone_are_enough():
    model = fit_sessions(visitors(900, categories=False))
    assert measured(model, Examples.of(visitors(600, seed=1, categories=False))).auc > 0.78


def test_a_shop_where_gender_has_no_bearing_gets_no_model():
    with pytest.raises(NotFitted, match="no better than chance"):
        fit_sessions(visitors(600, telling=0))


@given(st.data())
def test_the_order_of_views_does_not_matter(model, data):
    session = data.draw(st.sampled_from(UNSEEN.sessions))
    views = data.draw(st.permutations(list(zip(session.items, session.categories, strict=True))))
    expected = model.score(session.items, session.categories, 0)
    assert model.score(*zip(*views, strict=True), 0) == expected


@given(
    st.lists(st.tuples(st.integers(0, 20 * HOUR), st.floats(-9, 9)), min_size=1, max_size=22),
    st.integers(0, 8),
)
def test_the_window_is_a_weighted_sum_within_its_reach(sessions, reach):
    starts, scores = zip(*sorted(sessions), strict=True)
    for index, start in enumerate(starts):
        weights = [
            1 if at == index else (abs(at - index) <= reach) * (0.1, 0.4)[abs(s - start) > 6 * HOUR]
            for at, s in enumerate(starts)
        ]
        expected = (np.dot(weights, scores), sum(weights))
        assert Window(reach, 0.1, 0.4).blend(scores, starts, index) == pytest.approx(expected)


@given(st.floats(-1e9, 1e9))
def test_any_score_gives_a_probability(model, evidence):
    sure = msgspec.structs.replace(model, doubt_male=LEAST_DOUBT, slope=100)
    added = logit(sure.p_male([evidence], [0], 0)) - logit(model.share_male)
    assert added == pytest.approx(sure.alone(evidence), abs=1e-4)


def test_a_model_survives_json_and_damage_is_refused(model):
    stored = msgspec.json.encode(model)
    assert msgspec.json.decode(stored, type=SessionModel) == model
    sound = msgspec.json.decode(stored)
    for damage in ({"share_male": 1}, {"slope": -1}, {"window": sound["window"] | {"reach": 9}}):
        with pytest.raises(msgspec.ValidationError):
            msgspec.convert(sound | damage, SessionModel)


def test_the_order_of_visitors_does_not_matter():
    assert fit_sessions(KNOWN[:200]).scorer == fit_sessions(KNOWN[199::-1]).scorer


def test_too_few_of_one_gender_give_no_model():
    people = visitors(200, telling=1, most_sessions=20)
    men, women = ([v for v in people if v.male == male] for male in (True, False))
    with pytest.raises(NotFitted, match="the rarer has 0"):
        fit_sessions([])
    with pytest.raises(NotFitted, match="the rarer has 9"):
        fit_sessions([*men[:9], Visitor(True, []), *women])
    assert fit_sessions(men[:10] + women[:10]).share_male == 0.5


@pytest.mark.parametrize("design", ["leanings", "paper"])
def test_what_one_visitor_alone_viewed_is_not_stored(design):
    people = [
        Visitor(at % 2 == 0, [Session([f"secret-{at}"], [f"Top{at}/Own{at}"], at, at)] * 3)
        for at in range(40)
    ]
    model = fit_sessions(people, SessionOptions(design), least_gain=-1)
    assert b"secret" not in msgspec.json.encode(model)
    assert tag(model, "Top0/Own0") == "neutral"


def test_a_large_shop_is_tuned_on_a_sample(monkeypatch):
    monkeypatch.setattr(session_leanings, "_TUNING_SESSIONS", 1_000)
    assert measured(fit_sessions(KNOWN)).auc > 0.8


def test_on_the_first_day_three_telling_items_decide():
    model = FirstDay()
    for male, female in product(range(4), range(4)):
        expected = {(3, 0): "male", (0, 3): "female"}.get((male, female), "neutral")
        assert model.tag(model.p_male([model.score(male, female)], [0], 0)) == expected


def test_on_the_first_day_a_later_session_moves_those_in_reach():
    model = FirstDay()
    scores = [0.0, 0.0, model.score(1, 0), model.score(4, 0)]
    tags = [model.tag(model.p_male(scores, range(4), index)) for index in range(4)]
    assert tags == ["neutral", "neutral", "male", "male"]


def test_scoring_needs_no_numpy():
    code = "import sys, aislewise.models.sessions.model; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

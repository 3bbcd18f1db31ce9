import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aislewise.models.preference import Behaviour, Weights, preference
from aislewise.models.sessions.first_day import FirstDay
from aislewise.models.shelf import Shelf
from aislewise.schemas.state import ShelfEntry

OPPOSITE = {"male": "female", "female": "male"}
counts = st.integers(0, 300)
behaviours = st.builds(Behaviour, counts, counts, st.floats(-50, 50), counts, counts)
odds = st.floats(-40, 40)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def ask(declared=None, bought=(0, 0), other=0, earlier=(), now=None, name_p=None, shops_for=None):
    behaviour = Behaviour(*bought, other_items=other)
    return preference(shops_for, declared, name_p, behaviour, earlier, now, None)[:2]


def viewing(men=0, women=0):
    return FirstDay().score(men, women)


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({}, ("neutral", "none")),
        ({"declared": "male"}, ("male", "declared")),
        ({"name_p": 0.1}, ("female", "name")),
        ({"declared": "male", "name_p": 0.01}, ("male", "declared")),
        ({"declared": "male", "bought": (40, 0), "shops_for": "female"}, ("female", "preference")),
        ({"declared": "male", "shops_for": "neutral"}, ("neutral", "preference")),
        ({"declared": "neutral", "bought": (40, 0), "now": 9.0}, ("neutral", "declared")),
    ],
)
def test_what_they_said_comes_first(evidence, expected):
    assert ask(**evidence) == expected


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"declared": "female", "bought": (1, 0)}, ("female", "declared")),
        ({"name_p": 0.02, "bought": (1, 0)}, ("female", "name")),
        ({"name_p": 0.1, "bought": (1, 0)}, ("neutral", "behaviour")),
        ({"bought": (1, 0)}, ("neutral", "none")),
        ({"declared": "female", "bought": (2, 0)}, ("neutral", "behaviour")),
        ({"declared": "female", "bought": (2, 0), "other": 200}, ("female", "declared")),
        ({"declared": "female", "bought": (2, 30)}, ("female", "declared")),
        ({"declared": "female", "bought": (15, 0)}, ("male", "behaviour")),
        ({"declared": "female", "bought": (20, 80)}, ("neutral", "behaviour")),
        ({"bought": (20, 80)}, ("neutral", "behaviour")),
        ({"bought": (0, 3)}, ("female", "behaviour")),
    ],
)
def test_purchases_move_the_tag_and_one_gift_does_not(evidence, expected):
    assert ask(**evidence) == expected


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"now": viewing(men=2)}, ("neutral", "none")),
        ({"now": viewing(men=3)}, ("male", "session")),
        ({"earlier": [viewing(women=3)], "now": 0.0}, ("female", "behaviour")),
        ({"earlier": [viewing(women=5)], "now": viewing(men=5)}, ("neutral", "session")),
        ({"declared": "female", "now": viewing(men=1)}, ("female", "declared")),
        ({"declared": "female", "bought": (0, 90), "now": viewing(men=3)}, ("neutral", "session")),
        ({"declared": "female", "earlier": [3.0] * 3, "now": 3.0}, ("male", "behaviour")),
        ({"bought": (6, 6), "now": viewing(men=20)}, ("neutral", "behaviour")),
    ],
)
def test_sessions_move_the_tag(evidence, expected):
    assert ask(**evidence) == expected


@seeded
@given(st.sampled_from(["male", "female"]), behaviours, st.lists(odds, max_size=4), odds)
def test_one_session_takes_nobody_past_neutral(declared, behaviour, earlier, session):
    before = preference(None, declared, None, behaviour, earlier, None, None)[0]
    during = preference(None, declared, None, behaviour, earlier, session, None)[0]
    after = preference(None, declared, None, behaviour, [*earlier, session], None, None)[0]
    assert OPPOSITE.get(before) not in (during, after)


@seeded
@given(behaviours, st.lists(odds, max_size=4), odds)
def test_the_genders_are_treated_alike_and_the_tag_agrees_with_p_male(bought, earlier, session):
    mirrored = Behaviour(
        bought.female_items,
        bought.male_items,
        -bought.lean_sum,
        bought.lean_items,
        bought.other_items,
    )
    weights = Weights(bias=0, damping=5)
    tag, source, p_male, _ = preference(None, None, None, bought, earlier, session, weights)
    other = preference(None, None, None, mirrored, [-one for one in earlier], -session, weights)
    assert other[:3] == (OPPOSITE.get(tag, tag), source, pytest.approx(1 - p_male, abs=0.011))
    assert {"male": p_male >= 0.75, "female": p_male <= 0.25, "neutral": True}[tag]


def test_leans_speak_only_for_the_unknown_and_never_hide_what_they_buy():
    def tag(declared, behaviour):
        return preference(None, declared, None, behaviour, (), None, Weights(0, 5))[0]

    assert tag(None, Behaviour(0, 0, 9.0, 4, 4)) == "male"
    assert tag(None, Behaviour(0, 0, 9.0, 1, 1)) == "neutral"
    assert tag("female", Behaviour(0, 0, 90.0, 4, 4)) == "female"
    assert tag(None, Behaviour(0, 5, 90.0, 9, 4)) == "neutral"


def test_behaviour_adds_up_however_it_is_split():
    shelf, behaviour = Shelf(), Behaviour()
    bought = [("male", 0.5), (None, 0.0), ("female", -1.0), ("neutral", 0.25), ("male", 0.0)]
    for product, (tag, lean) in zip("abcde", bought, strict=True):
        shelf.put(product, ShelfEntry(tag, lean=lean))
    for some in ("ab", "cde"):
        behaviour.add(some, shelf, with_leans=True)
    assert behaviour == Behaviour(2, 1, -0.25, 3, 2)

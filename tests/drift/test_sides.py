"""The test for changed sides, on counts drawn straight from their distributions."""

import numpy as np
import pytest

from aislewise.models.sides import SPANS, find_moves

ITEMS = 100
IDS = [str(number) for number in range(ITEMS)]
# The log-odds that a buyer is a man: for men, for women and neutral in turn.
LEANS = np.resize([2.2, -2.2, 0.0], ITEMS)


def day(random, buyers, leans=LEANS, wobble=0.0, women=1.0):
    share = 1 / (1 + np.exp(-leans - wobble * random.normal(size=ITEMS)))
    return random.poisson(np.stack([share, (1 - share) * women], axis=1) * buyers / ITEMS)


def look(days, purchases=None):
    sums = [np.sum(days[-span:], axis=0) for span in SPANS]
    purchases = purchases or [each.sum() for each in days]
    trade = [sum(purchases[-span:]) for span in SPANS]
    return find_moves(IDS, np.stack(sums, axis=1).astype(np.int32), trade)


def flipped(count):
    moved = np.flatnonzero(LEANS)[:count]
    leans = LEANS.copy()
    leans[moved] *= -1
    return leans, {IDS[number] for number in moved}


@pytest.mark.parametrize(
    ("buyers", "wobble"), [(30, 0), (300, 0), (3_000, 0.5), (1_000_000, 0), (1_000_000, 0.8)]
)
def test_a_steady_shop_of_any_size_raises_none_from_its_first_day(buyers, wobble):
    random = np.random.default_rng(1)
    days = [day(random, buyers, wobble=wobble) for _ in range(50)]
    assert not any(look(days[:end]).is_alarming for end in range(1, 51))


@pytest.mark.parametrize("women", [0.05, 20])
def test_a_shift_of_the_whole_shop_neither_raises_an_alert_nor_hides_one(women):
    random = np.random.default_rng(2)
    past, (leans, moved) = [day(random, 20_000) for _ in range(10)], flipped(10)
    assert look([*past, day(random, 20_000, women=women)]).moves == ()
    found = look([*past, day(random, 20_000, leans, women=women)])
    assert found.is_alarming
    assert {move.item_id for move in found.moves} <= moved
    assert len(found.moves) >= 7


def test_an_item_that_has_sold_to_most_of_its_own_side_has_not_moved():
    random, left, days = np.random.default_rng(6), np.full((ITEMS, 2), 1_000), []

    def sell(leans):
        share = 1 / (1 + np.exp(-leans))
        return random.binomial(left, 0.1 * np.stack([share, 1 - share], axis=1))

    for number in range(60):
        purchases = [10_000] * (number + 1)
        if number == 35:
            leans, moved = flipped(10)
            found = look([*days, sell(leans)], purchases)
            assert found.is_alarming
            assert {move.item_id for move in found.moves} <= moved
        days.append(sell(LEANS))
        left -= days[-1]
        assert look(days, purchases).moves == ()
    # By now most of a men's item's new buyers are women.
    assert days[-1][0, 1] > days[-1][0, 0]


def test_mixed_items_with_a_buyer_or_two_have_not_moved():
    """Half of them went from one man to one woman or back, as chance would have it."""
    random, mixed = np.random.default_rng(7), np.zeros(ITEMS)
    for _ in range(50):
        assert look([day(random, 100, mixed) for _ in range(2)]).moves == ()


def test_a_small_move_is_none_however_certain():
    random = np.random.default_rng(3)
    leans = np.where(np.arange(ITEMS) < 30, LEANS * 0.6, LEANS)
    assert look([day(random, 10**6) for _ in range(5)] + [day(random, 10**6, leans)]).moves == ()


def test_one_item_in_a_hundred_is_named_and_raises_no_alert():
    random, (leans, moved) = np.random.default_rng(4), flipped(1)
    found = look([day(random, 5_000) for _ in range(5)] + [day(random, 5_000, leans)])
    assert ({move.item_id for move in found.moves}, found.is_alarming) == (moved, False)


def test_a_slow_shop_gathers_its_evidence_over_several_windows():
    random, (leans, moved) = np.random.default_rng(5), flipped(10)
    days = [day(random, 100) for _ in range(28)] + [day(random, 100, leans) for _ in range(8)]
    assert not look(days[:29]).is_alarming
    assert look(days).is_alarming
    assert {move.item_id for move in look(days).moves} <= moved

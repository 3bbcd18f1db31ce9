import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from aislewise.models.training.logistic import fit_line, fit_logistic, fit_with_intercept


@pytest.fixture(scope="module")
def shop():
    """Simulated baskets, in which a few items are in most and most are in a few."""
    random = np.random.default_rng(0)
    bought = random.random((4_000, 300)) < 0.9 / np.arange(1, 301)
    male = random.random(4_000) < expit(bought @ random.normal(size=300) - 1)
    return sparse.csr_array(bought.astype(float)), male


@pytest.mark.parametrize("penalty", [0.05, 1, 50])
def test_the_fit_agrees_with_scikit_learn(shop, penalty):
    expected = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10).fit(*shop)
    weights, intercept = fit_with_intercept(*shop, penalty)
    assert weights == pytest.approx(expected.coef_[0], abs=0.02)
    assert intercept == pytest.approx(expected.intercept_[0], abs=0.01)


def test_a_start_that_is_far_off_ends_in_the_same_place(shop):
    far = fit_logistic(*shop, np.ones(300), start=np.full(300, 20.0))
    assert far == pytest.approx(fit_logistic(*shop, np.ones(300)), abs=0.02)


def test_row_weights_and_the_offset_are_counted():
    ones, male = sparse.csr_array(np.ones((2, 1))), np.array([True, False])
    [weight] = fit_logistic(ones, male, np.array([1e-9]), 2.0, np.array([3.0, 1.0]))
    assert expit(weight + 2) == pytest.approx(0.75, abs=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_line_stays_finite_where_scores_separate_the_genders_or_say_nothing():
    male = np.arange(100) < 25
    assert 5 < fit_line(np.where(male, 1.0, -1.0), male)[0] < 20
    assert fit_line(np.zeros(100), male) == (0, pytest.approx(np.log(1 / 3)))

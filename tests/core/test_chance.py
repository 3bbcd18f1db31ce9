import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from aislewise.models.counts import chance_of_at_least


@given(st.integers(1, 10**6), st.floats(0, 1 - 1e-9), st.floats(0, 8))
def test_the_tail_is_scipys(total, share, deviations):
    mean = total * share
    count = min(total, int(mean + deviations * (mean * (1 - share)) ** 0.5) + 1)
    expected = binom.sf(count - 1, total, share)
    assert chance_of_at_least(count, total, share) == pytest.approx(expected, rel=1e-6, abs=1e-300)

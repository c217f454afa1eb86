from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmseg.kernels import intervals


def error(values, weights, starts):
    parts = zip(np.split(values, starts[1:]), np.split(weights, starts[1:]), strict=True)
    return sum(w @ (x - np.average(x, weights=w)) ** 2 for x, w in parts)


@given(st.integers(1, 11), st.integers(1, 5), st.integers(0, 99))
def test_no_split_is_better_than_the_one_found(n, k, seed):
    rng, k = np.random.default_rng(seed), min(k, n)
    values, weights = np.sort(rng.standard_cauchy(n)), rng.uniform(1, 50, n)
    best = min(error(values, weights, [0, *cuts]) for cuts in combinations(range(1, n), k - 1))
    found = error(values, weights, intervals.best_intervals(values, weights, k))
    assert found == pytest.approx(best, rel=1e-9, abs=1e-18)


def test_splitting_in_halves_to_save_memory_gives_the_same_intervals(monkeypatch):
    rng = np.random.default_rng(0)
    values, weights = np.sort(rng.standard_normal(3000)), rng.uniform(1, 9, 3000)
    expected = intervals.best_intervals(values, weights, 13)
    monkeypatch.setattr(intervals, "_STARTS_IN_MEMORY", 1000)
    np.testing.assert_array_equal(intervals.best_intervals(values, weights, 13), expected)


def test_a_flat_16_bit_histogram_is_cut_evenly():
    starts = intervals.best_intervals(np.arange(65536.0), np.ones(65536), 8)
    assert starts.tolist() == list(range(0, 65536, 8192))


def test_a_wild_value_does_not_blur_the_others():
    values = np.array([-1e30, 0.0, 0.1, 0.2, 5.0, 5.1, 9.0, 9.1])
    assert intervals.best_intervals(values, np.ones(8), 4).tolist() == [0, 1, 4, 6]

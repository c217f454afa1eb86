from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmseg.report.study.comparison import Observation, compare
from swarmseg.report.study.statistics import (
    blocks_needed,
    friedman,
    holm,
    mean_ranks,
    merge_ties,
    summarise,
    wilcoxon,
)

pytestmark = pytest.mark.filterwarnings("error")


def observations(table, subject="a"):
    """From each method's values by seed, where None is a missing run."""
    return [
        Observation(subject, method, seed, value)
        for method, values in table.items()
        for seed, value in enumerate(values)
        if value is not None
    ]


def test_a_summary_has_the_sample_deviation_and_leaves_out_infinity():
    assert summarise([1, 2, 3, np.inf], "higher") == (3, 1, 2.0, 1.0, 3.0, 1.0)
    assert summarise([5]) == (1, 0, 5.0, None, 5.0, 5.0)
    assert summarise([np.inf]) == (0, 1, None, None, None, None)
    assert summarise([0.1] * 3) == (3, 0, 0.1, 0.0, 0.1, 0.1)


def test_tied_methods_share_their_ranks():
    scores = np.array([[1, 1, 2], [3, 2, 1]])
    assert mean_ranks(scores).tolist() == [2.25, 1.75, 2]
    assert mean_ranks(scores, "higher").tolist() == [1.75, 2.25, 2]


def test_only_differences_of_rounding_are_ties():
    merged = merge_ties([1e-20 * (1 + 1e-9), np.nan, 1e-20, 2e-20, np.inf, 0])
    np.testing.assert_array_equal(merged, [1e-20, np.nan, 1e-20, 2e-20, np.inf, 0])


def test_holm_matches_a_case_worked_by_hand():
    np.testing.assert_allclose(holm([0.01, 0.04, 0.03, 0.005]), [0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_friedman_matches_its_formula_for_a_unanimous_order():
    # 12 n / (k (k + 1)) * sum((rank - 2)^2) = 12, and the tail with two degrees is exp(-x / 2).
    assert friedman(np.tile([1.0, 2, 3], (6, 1))) == pytest.approx((12, np.exp(-6)))


@pytest.mark.parametrize("shape", [(20, 2), (4, 3)])
def test_friedman_declines_with_too_few_methods_or_blocks(shape):
    assert friedman(np.random.default_rng(0).random(shape)) is None


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_wilcoxon_equals_flipping_every_sign(differences):
    untied = np.array([each for each in differences if each])
    ranks = stats.rankdata(abs(untied))
    sums = abs(np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks)
    expected = (sums >= abs(np.sign(untied) @ ranks)).mean()
    (pair,) = wilcoxon(np.column_stack([differences, np.zeros(len(differences))]), "ab")
    assert pair.p == pytest.approx(expected)
    assert pair.ties == differences.count(0)


@pytest.mark.parametrize("decimals", [1, 9])
def test_pairs_tested_together_equal_pairs_tested_alone(decimals):
    scores = (np.random.default_rng(0).random((60, 4)) + np.arange(4) / 20).round(decimals)
    scores[:30, 3] = np.nan
    pairs = wilcoxon(scores, "0123")
    assert len(pairs) == 6
    for pair in pairs:
        first, second = scores[:, int(pair.first)], scores[:, int(pair.second)]
        alone = stats.wilcoxon(first, second, nan_policy="omit")
        assert (pair.statistic, pair.p) == pytest.approx(tuple(alone))


@pytest.mark.parametrize("n_methods", [2, 5, 30])
def test_the_blocks_said_to_be_needed_are_just_enough(n_methods):
    def winners(n_blocks):
        scores = np.outer(np.arange(1.0, n_blocks + 1), np.arange(n_methods))
        return {pair.winner for pair in wilcoxon(scores, [str(n) for n in range(n_methods)])}

    assert winners(blocks_needed(n_methods) - 1) == {None}
    assert None not in winners(blocks_needed(n_methods))


def test_equal_methods_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    trials = [wilcoxon(rng.integers(0, 5, (15, 4)).astype(float), "abcd") for _ in range(150)]
    assert np.mean([any(pair.winner for pair in pairs) for pairs in trials]) <= 0.05


def test_identical_results_have_no_leader_and_a_p_of_one():
    result = compare(observations({"x": [7.0] * 9, "y": [7 + 1e-12] * 9, "z": [7.0] * 9}))
    assert result.ranks == {"x": 2, "y": 2, "z": 2}
    assert result.friedman == (0, 1)
    assert [(pair.p_holm, pair.ties) for pair in result.pairs] == [(1, 9)] * 3
    assert result.verdict == "All methods have the same mean rank."


@pytest.mark.parametrize(("better", "winner"), [("lower", "y"), ("higher", "x")])
def test_the_winner_follows_the_direction_of_the_score(better, winner):
    result = compare(observations({"x": range(10, 18), "y": range(8)}), better)
    assert result.leaders == [winner] == [result.pairs[0].winner]
    assert "significantly ahead of 1 of 1 rival" in result.verdict


def test_seeds_do_not_count_as_evidence_once_there_are_enough_subjects():
    def blocks(n_subjects):
        table = {"x": range(10), "y": range(1, 11)}
        result = compare([row for n in range(n_subjects) for row in observations(table, str(n))])
        return result.n_blocks, result.block, result.remarks

    assert blocks(6) == (6, "one image, averaged over its seeds", [])
    assert blocks(2) == (
        20,
        "one seed on one image",
        ["The tests speak only of the 2 images given."],
    )


def test_too_few_blocks_are_named_as_such():
    result = compare(observations({"x": [1, 1, 1], "y": [2, 3, 4]}))
    assert result.pairs[0].p == 0.25
    assert "too few to test" in result.verdict
    assert any("Too few blocks" in remark for remark in result.remarks)


def test_a_method_with_few_runs_does_not_cost_the_others_their_blocks():
    result = compare(observations({"x": [1] * 9, "y": [2] * 8 + [None], "rare": [0, 0]}))
    assert (result.ranks, result.n_blocks) == ({"x": 1, "y": 2}, 8)
    assert [pair.wins + pair.losses for pair in result.pairs] == [8, 2, 2]
    assert "Not ranked, for lack of runs: rare." in result.remarks
    assert "Ranks leave out 1 block in which a method has no run." in result.remarks


def test_methods_that_never_met_are_not_compared():
    result = compare(observations({"x": [1, None], "y": [None, 2]}))
    assert (result.ranks, result.pairs, result.friedman) == ({}, [], None)
    assert compare(observations({"x": [1, 2], "y": [np.inf, np.inf]})) is None

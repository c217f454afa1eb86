"""Summaries, ranks and tests on plain arrays. Nothing here knows of images."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

Better = Literal["higher", "lower"]

ALPHA = 0.05
TIE_TOLERANCE = 1e-6  # relative; runs that reach one optimum differ by rounding
FEWEST_FRIEDMAN_BLOCKS = 5  # its chi-squared approximation is poor with fewer
FEWEST_RANK_SUM_SEEDS = 4  # with fewer, no outcome has a chance below 5 %
MOST_PERMUTED_BLOCKS = 13  # as in SciPy


class Summary(NamedTuple):
    runs: int  # those that count
    infinite: int  # those left out
    mean: float | None
    deviation: float | None  # of a sample, so there is none for one run
    best: float | None
    worst: float | None


class Friedman(NamedTuple):
    statistic: float
    p: float


class Pair(NamedTuple):
    """Wilcoxon's two-sided signed-rank test. Wins and differences are the first method's."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    median_difference: float
    statistic: float
    p: float
    p_holm: float
    winner: str | None  # if the corrected p is significant


def summarise(values: ArrayLike, better: Better = "lower") -> Summary:
    given = np.asarray(values, float)
    finite, infinite = given[np.isfinite(given)], int(np.isinf(given).sum())
    if not finite.size:
        return Summary(0, infinite, None, None, None, None)
    low, high = float(finite.min()), float(finite.max())
    # Measured from the lowest, identical values have their own mean and no deviation, exactly.
    excess = finite - low
    deviation = float(excess.std(ddof=1)) if finite.size > 1 else None
    best, worst = (low, high) if better == "lower" else (high, low)
    return Summary(finite.size, infinite, low + float(excess.mean()), deviation, best, worst)


def merge_ties(values: ArrayLike) -> np.ndarray:
    """A copy of a row in which values that differ only by rounding are equal."""
    merged = np.array(values, float)
    anchor = None
    for index in np.argsort(merged):
        if not np.isfinite(value := merged[index]):
            continue
        if anchor is None or value - anchor > TIE_TOLERANCE * abs(anchor):
            anchor = value
        merged[index] = anchor
    return merged


def mean_ranks(scores: np.ndarray, better: Better = "lower") -> np.ndarray:
    """Of (n_blocks, n_methods) finite scores. The best has rank 1, and ties share their ranks."""
    return stats.rankdata(scores if better == "lower" else -scores, axis=1).mean(axis=0)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down correction of a family of p-values, in their own order."""
    given = np.asarray(p_values, float)
    order, corrected = given.argsort(), np.empty_like(given)
    corrected[order] = np.maximum.accumulate(given[order] * np.arange(given.size, 0, -1))
    return corrected.clip(max=1)


def friedman(scores: np.ndarray) -> Friedman | None:
    """Whether any methods differ, of (n_blocks, n_methods) finite scores. None with too few."""
    n_blocks, n_methods = scores.shape
    if n_methods < 3 or n_blocks < FEWEST_FRIEDMAN_BLOCKS:
        return None
    if (scores == scores[:, :1]).all():  # SciPy would divide 0 by 0
        return Friedman(0.0, 1.0)
    result = stats.friedmanchisquare(*scores.T)
    return Friedman(float(result.statistic), float(result.pvalue))


def rank_sum_tests(
    pairs: Sequence[tuple[Sequence[float], Sequence[float]]], better: Better
) -> list[tuple[float, bool] | None]:
    """For each pair of samples, Wilcoxon's two-sided p, and whether the first is ahead.

    None if they are too small to test. All pairs of one size go to SciPy in one call.
    """
    tests: list[tuple[float, bool] | None] = [None] * len(pairs)
    sizes = [(len(first), len(second)) for first, second in pairs]
    for n, m in {size for size in sizes if min(size) >= FEWEST_RANK_SUM_SEEDS}:
        members = [index for index, size in enumerate(sizes) if size == (n, m)]
        both = np.array([merge_ties([*pairs[index][0], *pairs[index][1]]) for index in members])
        test = stats.mannwhitneyu(both[:, :n], both[:, n:], axis=1, method="asymptotic")
        is_ahead = (test.statistic > n * m / 2) == (better == "higher")
        for index, p, ahead in zip(members, np.fmin(test.pvalue, 1), is_ahead, strict=True):
            tests[index] = float(p), bool(ahead)
    return tests


def sign_of(p: float, is_ahead: bool) -> str:
    return "=" if p > ALPHA else "+" if is_ahead else "-"


def blocks_needed(n_methods: int) -> int:
    """With fewer blocks, not even a method that wins them all passes the corrected test."""
    n_pairs = max(1, n_methods * (n_methods - 1) // 2)
    return int(np.ceil(np.log2(2 * n_pairs / ALPHA)))


def wilcoxon(scores: np.ndarray, methods: Sequence[str], better: Better = "lower") -> list[Pair]:
    """Test every pair of columns of (n_blocks, n_methods), on the blocks where neither is NaN.

    All pairs are one family for Holm's correction: to test only the leader against the rest
    would be to choose the hypotheses after seeing the data.
    """
    differences = {}
    for first, second in combinations(range(len(methods)), 2):
        difference = scores[:, first] - scores[:, second]
        if not np.isnan(difference).all():
            differences[methods[first], methods[second]] = difference[~np.isnan(difference)]
    signed = [_signed_ranks(difference) for difference in differences.values()]
    p_values = _signed_rank_p_values(signed)
    sign = 1 if better == "higher" else -1
    pairs = []
    for (names, difference), ranks, p, p_holm in zip(
        differences.items(), signed, p_values, holm(p_values).tolist(), strict=True
    ):
        won, lost = abs(ranks[sign * ranks > 0]), abs(ranks[sign * ranks < 0])
        counts = won.size, difference.size - ranks.size, lost.size
        median, statistic = float(np.median(difference)), float(min(won.sum(), lost.sum()))
        winner = names[0 if won.sum() > lost.sum() else 1] if p_holm <= ALPHA else None
        pairs.append(Pair(*names, *counts, median, statistic, p, p_holm, winner))
    return pairs


def _signed_ranks(differences: np.ndarray) -> np.ndarray:
    """Equal results are dropped, as Wilcoxon did."""
    unequal = differences[differences != 0]
    return np.sign(unequal) * stats.rankdata(abs(unequal))


def _signed_rank_p_values(samples: Sequence[np.ndarray]) -> list[float]:
    """What `scipy.stats.wilcoxon` gives by default for each sample of signed ranks; 1 if empty.

    Thirty methods make 435 pairs, so all samples of one kind go to SciPy in one call.
    """
    kinds = [(sample.size, np.unique(abs(sample)).size < sample.size) for sample in samples]
    p_values = np.ones(len(samples))
    for size, has_ties in set(kinds) - {(0, False)}:
        members = [n for n, kind in enumerate(kinds) if kind == (size, has_ties)]
        ranks = np.stack([samples[n] for n in members])
        if has_ties and size <= MOST_PERMUTED_BLOCKS:
            # `wilcoxon` would rank every one of the sign flips anew, at a hundred times the cost.
            result = stats.permutation_test(
                [ranks], np.sum, permutation_type="samples", n_resamples=np.inf, batch=512, axis=1
            )
        else:
            result = stats.wilcoxon(ranks, axis=1)
        p_values[members] = result.pvalue
    return p_values.tolist()

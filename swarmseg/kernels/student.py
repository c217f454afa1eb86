"""A mixture of Student's t: its classes' votes on a tile, and the sums of a round of EM.

A class's density is proportional to its `tail`, 1 + distance^2 / degrees, to the power of minus
(degrees + n_features) / 2. That power is a whole number, so no pixel needs a logarithm.
"""

from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels import atrous
from swarmseg.kernels.atrous import FAR, MARGIN, average_row, load_row, ring
from swarmseg.kernels.blocks import empty_lanes
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    larger,
    load,
    multiply_add,
    smaller,
    splat,
    store,
    where_less,
)

_LEAST_VOTE = 1e-12  # smaller ones would end in subnormal numbers, which are slow


class Terms(NamedTuple):
    """A class's density, times its share, is (handicap * tail) ** -power."""

    # (k, n_features, 1 + n_features) float32. The tail is 1 + |roots @ [1, x]|^2; the part that
    # multiplies x is lower triangular.
    roots: np.ndarray
    handicaps: np.ndarray  # (k,) float32
    power: int


def vote(
    features: np.ndarray,
    valid: np.ndarray,
    terms: Terms,
    reach: np.ndarray,
    gaps: tuple[int, ...],
    decisive: np.ndarray,
    with_votes: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """A tile's winning classes, as uint16 from 1, and if asked its (k, height, width) votes.

    The votes are smoothed among neighbours whose features are within `reach`. A pixel keeps its
    own if one of them reaches that class's entry in `decisive`.
    """
    k, width = len(terms.roots), valid.shape[1]
    labels = np.zeros(valid.shape, np.uint16)
    planes = np.zeros((k if with_votes else 0, *valid.shape), np.float32)
    _vote(
        *atrous.packed(features, valid),
        *terms._replace(roots=terms.roots * np.append(1, reach).astype(np.float32)),
        _LEAST_VOTE ** (1 / terms.power),
        np.array(gaps, np.intp),
        np.asarray(reach, np.float32),
        np.array([decisive, np.zeros(k)], np.float32),
        atrous.make_rows(sum(gaps) + max(gaps, default=0) + 1, len(features), width, FAR),
        atrous.make_rows(atrous.ring_rows(gaps) + 1, k, width, 0),
        empty_lanes(8, WIDTH),
        labels,
        planes,
    )
    return labels, planes


class Sums:
    """Sums over (n_features, n) points for expectation-maximisation, which reuses its buffers."""

    def __init__(self, points: np.ndarray, k: int) -> None:
        n_features, n = points.shape
        self._length = 8 * WIDTH
        padded = np.zeros((n_features + 1, -(-n // self._length) * self._length), np.float32)
        padded[:-1, :n], padded[-1, :n] = points, 1
        runs = padded.reshape(n_features + 1, -1, self._length).swapaxes(0, 1)
        self._rows = atrous.make_rows(len(runs), n_features + 1, self._length, 0)
        self._rows[..., MARGIN:-MARGIN] = runs
        self._votes = atrous.make_rows(2, k, self._length, 0)
        self._offsets = atrous.make_rows(1, n_features + 1, self._length, 1)
        self._totals = empty_lanes(k, n_features + 1, n_features + 2, WIDTH)

    def __call__(self, terms: Terms, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's sum of votes, and of vote / tail * y y', for y = [1, point - centre]."""
        self._totals.fill(0)
        least = _LEAST_VOTE ** (1 / terms.power)
        rounded = np.ascontiguousarray(centres, np.float32)
        _add_up(self._rows, *terms, least, rounded, self._votes, self._offsets, self._totals)
        totals = self._totals.sum(axis=3, dtype=np.float64)
        lower = totals[..., :-1]
        return totals[:, 0, -1], lower + np.tril(lower, -1).swapaxes(1, 2)


@kernel
def _vote_row(
    rows: np.ndarray,
    row: int,
    roots: np.ndarray,
    handicaps: np.ndarray,
    power: int,
    least: float,
    votes: np.ndarray,
    target: int,
) -> None:
    """Fill the row `target` of `votes`. Their last row gets each class's handicap * tail."""
    k, n_features, length = len(roots), roots.shape[1], rows.shape[2]
    start, scores = row * rows.shape[1] * length, (len(votes) - 1) * k * length
    for x in range(MARGIN, length - MARGIN, WIDTH):
        best = splat(FAR)
        for each in range(k):
            tail = splat(1.0)
            for axis in range(n_features):
                along = splat(roots[each, axis, 0])
                for feature in range(axis + 1):
                    value = load(rows, start + feature * length + x)
                    along = multiply_add(value, splat(roots[each, axis, feature + 1]), along)
                tail = multiply_add(along, along, tail)
            score = smaller(tail * splat(handicaps[each]), splat(FAR))  # also in place of NaN
            store(votes, scores + each * length + x, score)
            best = smaller(score, best)
        total = splat(0.0)
        for each in range(k):
            ratio = larger(best / load(votes, scores + each * length + x), splat(least))
            odds = _raised(ratio, power)
            store(votes, (target * k + each) * length + x, odds)
            total = total + odds
        share = splat(1.0) / total
        for each in range(k):
            at = (target * k + each) * length + x
            store(votes, at, load(votes, at) * share)


@inline
def _raised(base: Any, power: int) -> Any:
    result = base if power & 1 else splat(1.0)
    while power > 1:
        base, power = base * base, power >> 1
        if power & 1:
            result = result * base
    return result


@kernel
def _vote(
    features: np.ndarray,
    valid: np.ndarray,
    roots: np.ndarray,
    handicaps: np.ndarray,
    power: int,
    least: float,
    gaps: np.ndarray,
    reach: np.ndarray,
    bars: np.ndarray,
    guide: np.ndarray,
    votes: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
) -> None:
    last = len(votes) - 1
    newest, y = np.intp(0), np.intp(-1)
    while y < len(labels) - 1:
        row = newest % len(guide)
        load_row(features, valid, reach, newest, guide, row)
        target = newest % (2 * gaps[0] + 1) if len(gaps) else last
        _vote_row(guide, row, roots, handicaps, power, least, votes, target)
        if len(gaps) and newest < len(labels):
            _decide(votes, target, bars[0], valid, newest, weights, labels, planes)
        y, first = newest, np.intp(0)
        for level in range(len(gaps)):
            gap = gaps[level]
            y -= gap
            guide_taps = ring(np.intp(0), len(guide), y, gap)
            taps = ring(first, 2 * gap + 1, y, gap)
            first += 2 * gap + 1
            target = last if first == last else first + y % (2 * gaps[level + 1] + 1)
            if y >= 0:
                average_row(
                    guide, len(features), guide_taps, votes, taps, gap, -1.0, weights, target
                )
        if y >= 0:
            _decide(votes, last, bars[1], valid, y, weights, labels, planes)
        newest += 1


@kernel
def _decide(
    votes: np.ndarray,
    row: int,
    bars: np.ndarray,
    valid: np.ndarray,
    y: int,
    winners: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Label those pixels of row y that have no label yet, and whose winner reaches its bar."""
    k, length, done = votes.shape[1], votes.shape[2], np.uintp(y)
    for start in range(0, labels.shape[1], WIDTH):
        most = winner = zero = splat(0.0)
        for each in range(k):
            shares = load(votes, (row * k + each) * length + MARGIN + start)
            number = where_less(shares, splat(bars[each]), zero, splat(each + 1))
            most, winner = larger(most, shares), where_less(most, shares, number, winner)
        store(winners, 0, winner)
        count = min(WIDTH, labels.shape[1] - start)
        for each in range(len(planes)):
            for lane in range(count):
                x = np.uintp(start + lane)
                if not labels[done, x]:
                    share = votes[np.uintp(row), each, np.uintp(MARGIN + start + lane)]
                    planes[each, done, x] = max(share, np.float32(0)) * valid[done, x]
        for lane in range(count):
            x = np.uintp(start + lane)
            found, earlier = np.uint16(np.int32(winners[0, lane])) * valid[done, x], labels[done, x]
            labels[done, x] = earlier if earlier else found


@kernel
def _add_up(
    rows: np.ndarray,
    roots: np.ndarray,
    handicaps: np.ndarray,
    power: int,
    least: float,
    centres: np.ndarray,
    votes: np.ndarray,
    offsets: np.ndarray,
    totals: np.ndarray,
) -> None:
    """`rows` have points, and then their weights, 1 or 0. `offsets` starts with ones."""
    k, size, length = len(roots), rows.shape[1], rows.shape[2]
    for row in range(len(rows)):
        _vote_row(rows, row, roots, handicaps, power, least, votes, np.intp(0))
        for each in range(k):
            first = each * size * (size + 1) * WIDTH
            for x in range(MARGIN, length - MARGIN, WIDTH):
                at = row * size * length + x
                share = load(votes, each * length + x) * load(rows, at + (size - 1) * length)
                store(totals, first + size * WIDTH, load(totals, first + size * WIDTH) + share)
                share = share * splat(handicaps[each]) / load(votes, (k + each) * length + x)
                for a in range(size):
                    if a:
                        value = load(rows, at + (a - 1) * length)
                        store(
                            offsets, a * length + x, value - splat(centres[each, np.uintp(a - 1)])
                        )
                    weighted = share * load(offsets, a * length + x)
                    for b in range(a + 1):
                        place = first + (a * (size + 1) + b) * WIDTH
                        other = load(offsets, b * length + x)
                        store(totals, place, multiply_add(weighted, other, load(totals, place)))

"""What K-means does to its classes between two rounds.

A row of (k, n_bands + 2) `totals` is the weighted sum of a class's points, their weight and their
number. `means` are the centres in float64, and `centres` their float32 copies.
"""

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, first_lane, load, not_less, smaller, splat, store
from swarmseg.kernels.nearest import nearest_two
from swarmseg.kernels.seeding import come_closer, copy_point

# A point is worth a closer look if its second centre is at most this share farther than its first.
_WIDEST_BORDER = 0.3
_BANDS_BETWEEN_CHECKS = 8


@inline
def add_point(
    totals: np.ndarray,
    label: float,
    blocks: np.ndarray,
    block: int,
    lane: int,
    weight: float,
    count: float,
) -> None:
    centre, n_bands = np.uintp(np.int32(label)), blocks.shape[1]
    band = 0
    while band < n_bands:
        totals[centre, np.uintp(band)] += weight * blocks[block, np.uintp(band), np.uintp(lane)]
        band += 1
    totals[centre, np.uintp(n_bands)] += weight
    totals[centre, np.uintp(n_bands + 1)] += count


@inline
def move_to_means(means: np.ndarray, totals: np.ndarray) -> tuple[float, float, int]:
    """Put each centre at its class's mean. Returns the gain, the longest move and the empties."""
    gain, longest, n_empty = 0.0, 0.0, 0
    for centre in range(len(means)):
        weight, moved = totals[centre, -2], 0.0
        if totals[centre, -1] == 0:
            n_empty += 1
        elif weight > 0:
            for band in range(means.shape[1]):
                mean = totals[centre, band] / weight
                moved += (mean - means[centre, band]) * (mean - means[centre, band])
                means[centre, band] = mean
        gain += weight * moved
        longest = moved if moved > longest else longest
    return gain, np.sqrt(longest), n_empty


@inline
def refill(
    blocks: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    centres: np.ndarray,
    totals: np.ndarray,
    errors: np.ndarray,
) -> bool:
    """Move each empty class's centre to the point with the largest weighted error, if any has."""
    moved = False
    for start in range(0, len(errors), WIDTH):
        store(errors, start, splat(np.inf))
    for centre in range(len(means)):
        if totals[centre, -1]:
            for band in range(means.shape[1]):
                centres[centre, band] = means[centre, band]
            come_closer(blocks, weights, centres, centre, errors, errors)
    for centre in range(len(means)):
        if not totals[centre, -1]:
            worst = 0
            for point in range(len(errors)):
                worst = point if errors[point] > errors[worst] else worst
            if errors[worst] > 0:
                copy_point(blocks, worst, centres, centre)
                come_closer(blocks, weights, centres, centre, errors, errors)
                for band in range(means.shape[1]):
                    means[centre, band], totals[centre, band] = centres[centre, band], 0
                totals[centre, -2], moved = 0, True
    return moved


@kernel
def transfer(
    blocks: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Hartigan's rule: move each point that gains once both means follow it. Returns the gain.

    A heavy point holds its own centre near, so plain K-means never lets it go.
    """
    gain, lightest = 0.0, np.inf
    for centre in range(len(means)):
        lightest = totals[centre, -2] if totals[centre, -2] < lightest else lightest
    for block in range(len(blocks)):
        _, best, second = nearest_two(blocks, block, centres)
        border = smaller(
            load(weights, block * WIDTH) * splat(2.5 / lightest), splat(_WIDEST_BORDER)
        )
        near = not_less(best + best * border, second)
        while near:
            lane = first_lane(near)
            near &= near - 1
            point = block * WIDTH + lane
            weight, own = np.float64(weights[point]), np.intp(labels[point])
            if 0 < weight < 0.99 * totals[own, -2]:
                other, saving = _best_transfer(blocks, block, lane, weight, own, means, totals)
                if saving > 0:
                    gain, labels[point] = gain + saving, other
                    add_point(totals, np.float32(own), blocks, block, lane, -weight, -1.0)
                    add_point(totals, labels[point], blocks, block, lane, weight, 1.0)
                    for band in range(means.shape[1]):
                        means[own, band] = totals[own, band] / totals[own, -2]
                        means[other, band] = totals[other, band] / totals[other, -2]
    return gain


@inline
def _best_transfer(
    blocks: np.ndarray,
    block: int,
    lane: int,
    weight: float,
    own: int,
    means: np.ndarray,
    totals: np.ndarray,
) -> tuple[int, float]:
    """The class that a point would burden least, and what moving it there would save."""
    mass = totals[own, -2]
    relief = _distance(blocks, block, lane, means, own, np.inf) * mass / (mass - weight)
    burden, other = relief, own
    for centre in range(len(means)):
        mass = totals[centre, -2]
        too_far = burden * (mass + weight) / mass if centre != own else 0.0
        distance = _distance(blocks, block, lane, means, centre, too_far)
        if distance < too_far:
            burden, other = distance * mass / (mass + weight), centre
    return other, weight * (relief - burden)


@inline
def _distance(
    blocks: np.ndarray, block: int, lane: int, means: np.ndarray, centre: int, too_far: float
) -> float:
    """A point's squared distance to a mean, or some part of it that is `too_far` already."""
    distance, band = 0.0, 0
    while band < means.shape[1] and (band % _BANDS_BETWEEN_CHECKS or distance < too_far):
        difference = blocks[block, np.uintp(band), lane] - means[centre, np.uintp(band)]
        distance += difference * difference
        band += 1
    return distance

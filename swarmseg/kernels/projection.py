"""From stored bands to float32 features in one sweep: convert, compress and project."""

import numpy as np

from swarmseg.kernels.blocks import empty_lanes, readable
from swarmseg.kernels.compiling import kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    larger,
    load,
    log2,
    multiply_add,
    smaller,
    splat,
    store,
    where_less,
)
from swarmseg.kernels.stored import load_converted

_RUN = 8  # blocks that are read band by band


def project(
    values: np.ndarray, conversion: np.ndarray, limits: np.ndarray | None, weights: np.ndarray
) -> np.ndarray:
    """weights @ [z, 1] as (n_features, n), for z = values * conversion[0] + conversion[1].

    With (2, n_bands) `limits`, z is held between them and becomes sign(z) * log2(1 + |z|).
    A pixel gets the same bits wherever it lies in the array.
    """
    n_bands, n = values.shape
    if n < WIDTH:
        return project(np.pad(values, ((0, 0), (0, WIDTH - n))), conversion, limits, weights)[:, :n]
    features = np.empty((len(weights), n), np.float32)
    _project(
        readable(np.ascontiguousarray(values)),
        conversion,
        np.empty((0, n_bands), np.float32) if limits is None else limits.astype(np.float32),
        np.ascontiguousarray(weights, np.float32),
        empty_lanes(_RUN, n_bands, WIDTH),
        features,
    )
    return features


@kernel
def _project(
    values: np.ndarray,
    conversion: np.ndarray,
    limits: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    features: np.ndarray,
) -> None:
    """The last block overlaps the one before it."""
    n_bands, n = values.shape
    zero, last = splat(0.0), n - WIDTH
    for first in range(0, n, _RUN * WIDTH):
        for band in range(n_bands):
            factor, term = conversion[0, band], conversion[1, band]
            for block in range(_RUN):
                z = load_converted(values, band, min(first + block * WIDTH, last), factor, term)
                if len(limits):
                    z = smaller(larger(z, splat(limits[0, band])), splat(limits[1, band]))
                    size = log2(splat(1.0) + larger(z, zero - z))
                    z = where_less(z, zero, zero - size, size)
                store(blocks, (block * n_bands + band) * WIDTH, z)
        for feature in range(len(weights)):
            for block in range(_RUN):
                total = splat(weights[feature, n_bands])
                for band in range(n_bands):
                    z = load(blocks, (block * n_bands + band) * WIDTH)
                    total = multiply_add(z, splat(weights[feature, band]), total)
                store(features, feature * n + min(first + block * WIDTH, last), total)

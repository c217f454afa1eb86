"""Cohen's kappa of change maps, beside the textbook method of each sensor.

Each folder in PAIRS has before.tif, after.tif and truth.tif (0 unlabelled, 1 unchanged, 2 changed).
The textbook is reweighted MAD for optical pairs, and for radar K-means on the log ratio's windows.
"""

from pathlib import Path

import click
import numpy as np
import rasterio
from measuring import print_table
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, stats
from skimage.filters import threshold_otsu
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import cohen_kappa_score

import swarmseg

SET_ASIDE = ("beijing", "ottawa", "sardinia-lake")


def read(path):
    with rasterio.open(path) as raster:
        return np.moveaxis(raster.read(), 0, -1).astype(float), str(raster.descriptions[0])


def reweighted_mad(before, after):
    both, n = np.dstack([before, after]), before.shape[-1]
    sample = np.random.default_rng(0).permutation(both.reshape(-1, 2 * n))[:50_000]
    weights = np.ones(len(sample))
    for _ in range(15):
        mean, spread = np.average(sample, 0, weights), np.cov(sample.T, aweights=weights)
        first, second, across = spread[:n, :n], spread[n:, n:], spread[:n, n:]
        squares, left = linalg.eigh(across @ np.linalg.solve(second, across.T), first)
        correlations = np.sqrt(squares.clip(1e-9, 1 - 1e-9))
        right = np.linalg.solve(second, across.T @ left) / correlations
        axes = np.vstack([left, -right]) / np.sqrt(2 * (1 - correlations))
        sizes = np.square((sample - mean) @ axes).sum(axis=1)
        weights = stats.chi2.sf(sizes * stats.chi2.median(n) / np.median(sizes), n) + 1e-9
    sizes = np.linalg.norm((both - mean) @ axes, axis=-1)
    return sizes > threshold_otsu(sizes)


def clustered_log_ratio(before, after):
    sizes = np.linalg.norm(np.log((after + 1) / (before + 1)), axis=-1)
    windows = sliding_window_view(np.pad(sizes, 2, "reflect"), (5, 5)).reshape(-1, 25)
    labels = KMeans(2, n_init=3, random_state=0).fit_predict(PCA(3).fit_transform(windows))
    labels = labels.reshape(sizes.shape)
    return labels == int(sizes[labels == 1].mean() > sizes[labels == 0].mean())


def kappas(pair):
    dates = [pair / "before.tif", pair / "after.tif"]
    (before, band), (after, _) = map(read, dates)
    textbook = clustered_log_ratio if band.lower() in ("vv", "vh", "hh", "hv") else reweighted_mad
    maps = swarmseg.segment(dates, change=True).labels > 1, textbook(before, after)
    truth = read(pair / "truth.tif")[0][..., 0]
    return [100 * cohen_kappa_score(each[truth > 0], truth[truth > 0] == 2) for each in maps]


@click.command(help=__doc__)
@click.argument("pairs", type=click.Path(exists=True, path_type=Path))
def main(pairs):
    rows = {path.parent.name: kappas(path.parent) for path in sorted(pairs.glob("*/truth.tif"))}
    aside = [row for name, row in rows.items() if name in SET_ASIDE]
    rows |= {"mean": np.mean([*rows.values()], axis=0), "set aside": np.mean(aside, axis=0)}
    table = ([name, *(f"{each:.1f}" for each in row)] for name, row in rows.items())
    print_table(["pair", "swarmseg", "textbook"], table)


if __name__ == "__main__":
    main()

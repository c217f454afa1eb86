"""How close land-cover maps come to reference labels, beside scikit-learn's.

LISTING is a CSV file with the columns name, image and truth, whose paths start at its folder. In a
truth raster 0 is unlabelled. docs/features.md explains the scores. Fails if a target is missed.
"""

import csv
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import rasterio
from quality import print_table
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import jaccard_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import swarmseg

SCORES = "matched accuracy", "matched IoU", "named accuracy", "named IoU"
TARGETS = 73, 55, 87, 68  # over all scenes
# The method's constants were chosen on these. Other scenes are scored apart from them.
TUNED_ON = {
    *("indian-pines", "jasper-ridge", "slovenia", "north-carolina", "amazon-landsat5"),
    *("buffalo-sentinel2", "chiapas-landsat7", "carson-sentinel2", "spain-flood-sentinel1"),
    *("uzbekistan-crops", "sanfrancisco-polsar", "potsdam-aerial", "dubai-coast"),
    "flevoland-polsar",
}
PEER_PIXELS = 20_000

Mapper = Callable[[Path, int, int], np.ndarray]  # from an image, k and a seed to labels


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The pixels with bands last, and where they are valid."""
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    with rasterio.open(path) as file:
        image = np.moveaxis(file.read(), 0, -1)
        return image, (np.isfinite(image) & (image != file.nodata)).all(axis=-1)


def ours(path: Path, k: int, seed: int, **settings: Any) -> np.ndarray:
    return swarmseg.segment(path, clusters=k, seed=seed, **settings).labels


def peer(path: Path, k: int, seed: int, is_mixture: bool) -> np.ndarray:
    image, valid = read(path)
    pixels, model = image[valid].astype(float), KMeans(k, n_init=10, random_state=seed)
    if is_mixture:
        pixels, model = scale(pixels), GaussianMixture(k, reg_covar=1e-4, random_state=seed)
        if pixels.shape[1] > 15:
            pixels = PCA(10, random_state=seed).fit_transform(pixels)
    model.fit(np.random.default_rng(seed).permutation(pixels)[:PEER_PIXELS])
    labels = np.zeros(valid.shape, int)
    labels[valid] = model.predict(pixels) + 1
    return labels


MAPPERS: dict[str, Mapper] = {
    "scikit-learn's K-means": partial(peer, is_mixture=False),
    "scikit-learn's Gaussian mixture": partial(peer, is_mixture=True),
    "`preset=none`": partial(ours, preset="none"),
    "`preset=landcover`": partial(ours, preset="landcover"),
}


def score(mapper: Mapper, image: Path, reference: Path, seed: int) -> list[float]:
    truth = read(reference)[0][..., 0] * read(image)[1]
    classes, wanted = np.unique(truth[truth > 0], return_inverse=True)
    scores = []
    for k in len(classes), 3 * len(classes):
        labels, overlaps = mapper(image, k, seed)[truth > 0], np.zeros((k + 1, len(classes)))
        np.add.at(overlaps, (labels, wanted), 1)
        names = overlaps[1:].argmax(axis=1)
        if k == len(classes):
            names = linear_sum_assignment(overlaps[1:], maximize=True)[1]
        found = np.append(-1, names)[labels]
        iou = jaccard_score(wanted, found, labels=range(len(classes)), average="macro")
        scores += [100 * np.mean(found == wanted), 100 * iou]
    return scores


def planted_water(image: Path, reference: Path, water: int) -> list[float]:
    """The per cent of creeks one pixel wide, and of ponds of 3 x 3, that the default map keeps."""
    (pixels, valid), rng = read(image), np.random.default_rng(0)
    is_water = valid & (read(reference)[0][..., 0] == water)
    # The more typical half, as a reference's outlines also hold some of the shore.
    own = pixels[is_water]
    distances = np.square(scale(own.astype(float)) - np.median(scale(own.astype(float)), 0)).sum(1)
    own = own[distances <= np.median(distances)]
    (height, width), (creeks, ponds) = valid.shape, np.zeros((2, *valid.shape), bool)
    across, down = np.arange(width), np.arange(height)
    creeks[(height * (0.3 + 0.08 * np.sin(9 * across / width))).astype(int), across] = True
    creeks[down, (width * (0.2 + 0.6 * down / height)).astype(int)] = True
    for row, column in rng.integers([height - 2, width - 2], size=(height // 15, 2)):
        ponds[row : row + 3, column : column + 3] = True
    creeks, ponds = creeks & valid & ~is_water, ponds & valid & ~is_water
    pixels = np.where(valid[..., None], pixels, np.nan)
    pixels[creeks | ponds] = rng.choice(own, np.count_nonzero(creeks | ponds))
    labels = swarmseg.segment(pixels, preset="landcover", band_axis="last").labels
    in_water = np.bincount(labels[is_water], minlength=256) / is_water.sum()
    return [100 * np.mean(in_water[labels[planted]] > 0.1) for planted in (creeks, ponds)]


@click.command(help=__doc__)
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seeds", default=1, type=click.IntRange(1), help="Scores are means over so many.")
@click.option("--peers/--no-peers", default=True, help="Also score the other mappers.")
@click.option(
    "--water", multiple=True, type=(str, int), help="A scene and its water label: plant creeks."
)
def main(listing: Path, seeds: int, peers: bool, water: list[tuple[str, int]]) -> None:
    scenes = {
        row["name"]: (listing.parent / row["image"], listing.parent / row["truth"])
        for row in csv.DictReader(listing.read_text(encoding="utf-8-sig").splitlines())
    }
    scores = {}
    for title, mapper in list(MAPPERS.items())[0 if peers else -1 :]:
        rows = {
            name: np.mean([score(mapper, *files, seed) for seed in range(seeds)], axis=0)
            for name, files in scenes.items()
        }
        print_table([title, *SCORES], rows, digits=1)
        scores[title] = rows
    for kind, names in ("set aside", {*scenes} - TUNED_ON), ("tuned on", {*scenes} & TUNED_ON):
        if names:
            means = {title: np.mean([of[n] for n in names], 0) for title, of in scores.items()}
            print_table([f"{len(names)} scenes {kind}, %", *SCORES], means, digits=1)
    kept = {name: planted_water(*scenes[name], label) for name, label in water}
    if kept:
        print_table(["mapped as water, %", "creeks", "ponds"], kept, digits=0)
    overall = np.mean([*scores["`preset=landcover`"].values()], axis=0)
    if (overall < TARGETS).any() or np.min([*kept.values()], initial=100) < 85:
        raise click.ClickException(f"Missed: scores of {TARGETS}, or 85 % of the planted water.")


if __name__ == "__main__":
    main()

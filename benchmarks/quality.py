"""How close the photo preset and the filters bring a map to reference labels.

DATA holds labelled/brain_mri and bsds/{images,groundTruth},
as docs/features.md describes. Prints Markdown tables, and fails if a target is missed.
"""

from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.io import loadmat
from skimage.io import imread
from skimage.segmentation import felzenszwalb
from sklearn.metrics.cluster import contingency_matrix

import swarmseg
from swarmseg.io import readers
from swarmseg.maps.regions.connected import label_regions
from swarmseg.metrics.grading import best_pairs, compare_partitions, pair_scores
from swarmseg.settings import Settings

NOISE_ROWS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "`denoise=median`": {"denoise": "median"},
    "`neighbourhood=10 neighbourhood_filter=median`": {
        "neighbourhood": 10,
        "neighbourhood_filter": "median",
    },
    "`majority=3`": {"majority": 3},
}


def read(path: Path) -> np.ndarray:
    """As stored, with bands last."""
    raster = readers.open_path(path, Settings())
    return np.moveaxis(raster.read(raster.grid.whole).pixels, 0, -1)


def accuracy(image: Path | np.ndarray, truth: np.ndarray, seeds: int, **settings: Any) -> float:
    """In per cent, at the true number of classes, as a mean over seeds. Truth 0 is unlabelled."""
    known, scores = truth > 0, []
    k = len(np.unique(truth[known]))
    for seed in range(seeds):
        labels = swarmseg.segment(image, clusters=k, seed=seed, **settings).labels
        confusion = contingency_matrix(truth[known], labels[known])
        scores.append(pair_scores(confusion, best_pairs(confusion)))
    return 100 * float(np.mean([score["accuracy"] for score in scores]))


def against_annotators(labels: np.ndarray, path: Path) -> np.ndarray:
    """PRI and VoI of a map's connected regions."""
    reference = path.parents[2] / "groundTruth" / path.parent.name / f"{path.stem}.mat"
    drawn = [cell["Segmentation"][0, 0] for cell in loadmat(reference)["groundTruth"].flat]
    regions = label_regions(labels)[0].ravel()
    return np.mean([compare_partitions(regions, segments.ravel()) for segments in drawn], axis=0)


def photos(folder: Path, seeds: int) -> bool:
    paths = sorted(folder.glob("images/*/*.jpg"), key=lambda path: path.name)
    methods = {
        "the defaults": lambda path, seed: swarmseg.segment(path, seed=seed).labels,
        "scikit-image's `felzenszwalb(300, 0.8, 1000)`": lambda path, _: (
            felzenszwalb(imread(path), 300, 0.8, 1000) + 1
        ),
        "`preset=photo`": lambda path, seed: (
            swarmseg.segment(path, preset="photo", seed=seed).labels
        ),
    }
    rows = {}
    for title, method in methods.items():
        runs = [[against_annotators(method(p, seed), p) for p in paths] for seed in range(seeds)]
        scores = np.mean(runs, axis=0)
        # The preset was chosen on the first image by name, the third, and so on.
        rows[title] = [*scores.mean(axis=0), *scores[1::2].mean(axis=0)]
    print_table([f"{len(paths)} photos", "PRI", "VoI", "PRI, held out", "VoI, held out"], rows, 3)
    return rows["`preset=photo`"][0] >= 0.82 and rows["`preset=photo`"][1] <= 1.56


def noisy_slices(folder: Path, seeds: int) -> bool:
    paths, rng = sorted(folder.glob("*[0-9].png")), np.random.default_rng(0)
    columns = {}
    for path in paths:
        clean, truth = read(path), read(path.with_stem(f"{path.stem}_gt"))[..., 0] + 1
        salt_and_pepper = rng.choice(np.uint8([0, 255]), clean.shape)
        noisy = np.where(rng.random(clean.shape) < 0.1, salt_and_pepper, clean)
        cases = [(clean, {}), *((noisy, settings) for settings in NOISE_ROWS.values())]
        columns[path.stem] = [
            accuracy(image, truth, seeds, method="fcm", **settings) for image, settings in cases
        ]
    titles = ["the clean slice", *(f"noisy, with {title}" for title in NOISE_ROWS)]
    rows = dict(zip(titles, np.transpose(list(columns.values())), strict=True))
    print_table(["accuracy of `fcm`, %", *columns], rows, digits=1)
    return bool((rows["the clean slice"] - rows["noisy, with `denoise=median`"]).max() <= 1.5)


def print_table(header: list[str], rows: dict[str, Any], digits: int) -> None:
    lines = [header, ["---"] * len(header)]
    lines += [[title, *(f"{score:.{digits}f}" for score in row)] for title, row in rows.items()]
    click.echo("".join(f"| {' | '.join(line)} |\n" for line in lines))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", default=3, type=click.IntRange(1), help="Scores are means over so many.")
def main(data: Path, seeds: int) -> None:
    if not (data / "labelled").is_dir() or not (data / "bsds").is_dir():
        raise click.UsageError(f"{data} needs the folders labelled/ and bsds/.")
    targets = {
        "photo: PRI 0.82 and VoI 1.56": photos(data / "bsds", seeds),
        "noise: within 1.5 points": noisy_slices(data / "labelled" / "brain_mri", seeds),
    }
    if missed := [target for target, is_met in targets.items() if not is_met]:
        raise click.ClickException(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()

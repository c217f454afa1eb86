"""Maps from labels, beside scikit-learn's random forest. docs/teaching.md explains the method."""

import csv
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from inputs import KEPT, Inputs
from landcover import read
from measuring import PEERS, all_cores, megabytes, print_table, seconds, time_command, time_workflow
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import jaccard_score

import swarmseg

# No constant of the method was chosen on these scenes.
SET_ASIDE = {
    *("slovenia", "buffalo-sentinel2", "spain-flood-sentinel1", "potsdam-aerial"),
    *("costarica-landsat5", "spain-flood-sentinel2", "flevoland-polsar", "dubai-city"),
}
PER_CLASS, ANSWERS, BATCH, SCORED = (1, 10, 200), (10, 20, 40), 10, 5000
DENSE = 0.45  # of a scene is labelled
AS_FAST, MOST_MB = 7, 450
EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)


class Ours:
    """Pixels are flat numbers, and the class 0 is no answer."""

    def __init__(self, path: Path, settings: dict[str, str]) -> None:
        self.path, self.settings, self.width = path, settings, read(path)[1].shape[1]

    def classify(self, known: np.ndarray, classes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return self._map(known, classes).labels.ravel()[wanted]

    def ask(self, known: np.ndarray, classes: np.ndarray) -> list[int]:
        return [x["row"] * self.width + x["column"] for x in self._map(known, classes).ask(BATCH)]

    def _map(self, known: np.ndarray, classes: np.ndarray):
        rows, columns = np.divmod(known, self.width)
        points = {"row": rows, "column": columns, "class": [each or "" for each in classes]}
        return swarmseg.segment(self.path, points=points if len(known) else None, **self.settings)


class Forest:
    """It sees the bands, and their means and deviations in 5 x 5 and 15 x 15 pixels."""

    def __init__(self, path: Path, _settings: dict[str, str]) -> None:
        image, self.valid = read(path)
        few = image[self.valid].astype(np.float32)
        few = PCA(10, random_state=0).fit_transform(few) if few.shape[1] > 15 else few
        bands = np.full((*self.valid.shape, few.shape[1]), np.median(few, axis=0), float)
        bands[self.valid], layers = few, [np.nan_to_num(image)]
        for side in 5, 15:
            mean, square = (ndimage.uniform_filter(x, (side, side, 0)) for x in (bands, bands**2))
            layers += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
        self.features = np.dstack(layers).reshape(self.valid.size, -1).astype(np.float32)
        self.rng = np.random.default_rng(0)

    def classify(self, known: np.ndarray, classes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        forest = RandomForestClassifier(random_state=0)
        forest.fit(self.features[known[classes > 0]], classes[classes > 0])
        return forest.predict(self.features[wanted])

    def ask(self, _known: np.ndarray, _classes: np.ndarray) -> list[int]:
        return self.rng.choice(np.flatnonzero(self.valid), BATCH).tolist()


def agreement(mapped: np.ndarray, truth: np.ndarray) -> list[float]:
    overlap = jaccard_score(truth, mapped, labels=np.unique(truth), average="macro")
    return [100 * np.mean(mapped == truth), 100 * overlap]


def training_half(truth: np.ndarray, seed: int) -> np.ndarray:
    """Choose the squares of a chessboard, or half of each class's polygons."""
    rows, columns = np.indices(truth.shape)
    if (truth > 0).mean() > DENSE:
        side = max(8, min(truth.shape) // 8)
        return (rows // side + columns // side + seed) % 2 == 0
    half, rng = np.zeros(truth.shape, bool), np.random.default_rng(seed)
    for each in np.unique(truth[truth > 0]):
        patches, n = ndimage.label(truth == each, np.ones((3, 3)))
        if n > 1:
            half |= np.isin(patches, 1 + rng.permutation(n)[: n // 2])
        else:
            half |= (patches > 0) & (rows < np.median(rows[patches > 0]))
    return half


def from_points(mapper: Ours | Forest, truth: np.ndarray) -> Iterator[list[list[float]]]:
    flat = truth.ravel()
    for seed in 0, 1:
        half, rng = training_half(truth, seed), np.random.default_rng(seed)
        by_class = (np.flatnonzero((truth == each) & half) for each in np.unique(flat[flat > 0]))
        pools = [*map(rng.permutation, by_class)]
        scored = rng.permutation(np.flatnonzero((truth > 0) & ~half))[:SCORED]
        drawn = (np.concatenate([pool[:n] for pool in pools]) for n in PER_CLASS)
        yield [agreement(mapper.classify(x, flat[x], scored), flat[scored]) for x in drawn]


def from_answers(mapper: Ours | Forest, truth: np.ndarray) -> Iterator[list[list[float]]]:
    flat, known, scores = truth.ravel(), np.zeros(0, int), []
    while (truth > 0).mean() > DENSE and len(known) < ANSWERS[-1]:
        known = np.append(known, mapper.ask(known, flat[known]))
        if len(known) in ANSWERS:
            others = np.setdiff1d(np.flatnonzero(flat), known)
            scored = np.random.default_rng(0).permutation(others)[:SCORED]
            scores.append(agreement(mapper.classify(known, flat[known], scored), flat[scored]))
    yield from [scores] * bool(scores)


def mean_scores(
    trial: Callable, kind: type, scenes: list[tuple[Path, Path]], settings: dict
) -> list:
    found = []
    for image, reference in scenes:
        truth = (np.nan_to_num(read(reference)[0][..., 0]) * read(image)[1]).astype(int)
        found += trial(kind(image, settings), truth)
    return [f"{accuracy:.1f} / {overlap:.1f}" for accuracy, overlap in np.mean(found, axis=0)]


@click.group(help=__doc__)
def main() -> None:
    warnings.filterwarnings("ignore", module="sklearn")


@main.command()
@click.argument("listing", type=EXISTING)
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--all", "is_all", is_flag=True, help="Every scene, not only those set aside.")
def quality(listing: Path, pairs: tuple[str, ...], is_all: bool) -> None:
    """Accuracy / mean IoU on a LISTING of scenes, as for landcover.py."""
    settings = dict(pair.split("=", 1) for pair in pairs)
    scenes = [
        (listing.parent / row["image"], listing.parent / row["truth"])
        for row in csv.DictReader(listing.read_text().splitlines())
        if is_all or row["name"] in SET_ASIDE
    ]
    for title, sizes, trial in (
        ("labels a class", PER_CLASS, from_points),
        ("answers", ANSWERS, from_answers),
    ):
        rows = ([x.__name__, *mean_scores(trial, x, scenes, settings)] for x in (Ours, Forest))
        print_table([title, *map(str, sizes)], rows)


@main.command()
@click.argument("raster", type=EXISTING, required=False)
@click.option("--side", default=10_980, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def speed(raster: Path | None, side: int, repeats: int) -> None:
    """Time `snakemake maps` on a scene grown from RASTER. Fails if a target is missed."""
    inputs, results = Inputs(raster), KEPT / "results"
    scene, points = inputs.scene(side), inputs.points(side)
    time_workflow("maps", inputs.scene(512), results, 1, points=inputs.points(512))  # compiles
    cases = {
        "400 points": {"points": points},
        "400 points, on Dask processes": {"points": points, "scheduler": "processes"},
        "40,000 points": {"points": inputs.points(side, 40_000)},
    }
    times = {key: time_workflow("maps", scene, results, repeats, **x) for key, x in cases.items()}
    script = [sys.executable, PEERS / "forest_sklearn.py", scene, points, KEPT / "forest.tif"]
    times["a forest on the bands, 400 points"] = peer = time_command([*script, all_cores()], 1)
    rows = (
        [key, seconds(x.seconds), f"{peer.seconds / x.seconds:.1f}x", megabytes(x.peak_mb)]
        for key, x in times.items()
    )
    print_table(["map from", "time", "as fast", "peak MB"], rows)
    ours = times["400 points"]
    if peer.seconds < AS_FAST * ours.seconds or ours.peak_mb > MOST_MB:
        raise click.ClickException(f"The targets are {AS_FAST}x and {MOST_MB} MB.")


if __name__ == "__main__":
    main()

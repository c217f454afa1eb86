"""What `embedding` gains and costs. It needs the extra `learned`.

DATA holds aerial.csv (columns name, image and truth), bsds/{images,groundTruth} and
labelled/underwater/{images,masks}. Each part prints a Markdown table of docs/aerial.md.
"""

import csv
import tempfile
from pathlib import Path

import click
import numpy as np
import tifffile
from measuring import empty, megabytes, print_table, seconds, snakemake, time_command
from quality import against_annotators, read
from sklearn.metrics import jaccard_score

import swarmseg
from swarmseg.maps.regions.connected import label_regions
from swarmseg.metrics.grading import compare_partitions

WITHOUT_AND_WITH = "none", "dinov2-small"


def scenes(data: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((data / "aerial.csv").read_text().splitlines()))


def from_labels(image: Path, truth: np.ndarray, embedding: str, seed: int) -> list[float]:
    """Train on ten pixels a class from a chessboard's white squares, and score on the black."""
    squares = sum(np.indices(truth.shape) // (min(truth.shape) // 8))
    is_white, rng = (squares + seed) % 2 == 0, np.random.default_rng(seed)
    classes = np.unique(truth[truth > 0])
    pools = (np.argwhere(is_white & (truth == each)) for each in classes)
    rows, columns = np.vstack([rng.permutation(pool)[:10] for pool in pools]).T
    points = {"row": rows, "column": columns, "class": truth[rows, columns]}
    scored = ~is_white & (truth > 0)
    mapped = swarmseg.segment(image, points=points, embedding=embedding).labels[scored]
    overlap = jaccard_score(truth[scored], mapped, labels=classes, average="macro", zero_division=0)
    return [100 * np.mean(mapped == truth[scored]), 100 * overlap]


def labels(data: Path) -> None:
    rows = {}
    for scene in scenes(data):
        image, truth = data / scene["image"], read(data / scene["truth"])[..., 0]
        draws = [
            [from_labels(image, truth, x, seed) for x in WITHOUT_AND_WITH] for seed in range(6)
        ]
        rows[scene["name"]] = np.mean(draws, axis=0)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    cells = ([name, *(f"{a:.1f} / {b:.1f}" for a, b in row)] for name, row in rows.items())
    print_table(["scene", "without", "with `embedding`"], cells)


def photos(data: Path) -> None:
    def underwater(mapped: np.ndarray, path: Path) -> tuple[float, float]:
        truth = (read(path.parents[1] / "masks" / f"{path.stem}.bmp") > 127) @ [4, 2, 1]
        return compare_partitions(label_regions(mapped)[0].ravel(), truth.ravel())

    bsds = sorted(data.glob("bsds/images/*/*.jpg"), key=lambda path: path.name)
    sets = {
        "BSDS, tuned on": (bsds[::2], against_annotators),
        "BSDS, set aside": (bsds[1::2], against_annotators),
        "underwater, tuned on": (sorted(data.glob("labelled/underwater/images/*")), underwater),
    }

    def cell(paths, score, embedding: str) -> str:
        maps = (swarmseg.segment(x, preset="photo", embedding=embedding).labels for x in paths)
        return "{:.3f} / {:.2f}".format(*np.mean(list(map(score, maps, paths)), axis=0))

    rows = (
        [f"{len(paths)} {name}", *(cell(paths, score, x) for x in WITHOUT_AND_WITH)]
        for name, (paths, score) in sets.items()
    )
    print_table(["photos", "without", "with `embedding`"], rows)


def speed(data: Path, sides: tuple[int, ...]) -> None:
    """Time a first run on a mirrored scene, and then a run with other labels."""
    scene = scenes(data)[-1]
    picture, truth = read(data / scene["image"]), read(data / scene["truth"])[..., 0]

    def row(side: int, folder: Path) -> list[str]:
        image, points, results = folder / "scene.tif", folder / "points.csv", folder / "results"
        large = np.pad(picture, ((0, side), (0, side), (0, 0)), "symmetric")[:side, :side]
        # Noise keeps the windows distinct, as equal ones would be described only once.
        noise = np.random.default_rng(0).integers(2, size=large.shape, dtype=np.uint8)
        tifffile.imwrite(image, large ^ noise, tile=(512, 512))
        command = snakemake("maps", image, results, points=points, embedding="dinov2-small")
        empty(results)
        runs = []
        for seed in 0, 1:
            labelled = np.argwhere(truth[:side, :side])
            places = np.random.default_rng(seed).choice(labelled, 50)
            table = np.column_stack([places, truth[*places.T]])
            np.savetxt(points, table, "%d", ",", header="row,column,class", comments="")
            runs.append(time_command(command, 1))
        first, again = runs
        rate = f"{side**2 / 1e6 / first.seconds:.2f}"
        cells = seconds(first.seconds), rate, megabytes(first.peak_mb), seconds(again.seconds)
        return [f"{side:,} x {side:,}", *cells]

    with tempfile.TemporaryDirectory() as folder:
        header = ["pixels", "first run", "million pixels a second", "peak MB", "with new labels"]
        print_table(header, (row(side, Path(folder)) for side in sides))


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["labels", "photos", "speed"]))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--side", multiple=True, default=[3000, 6000], help="Of each picture for `speed`.")
def main(part: str, data: Path, side: tuple[int, ...]) -> None:
    if part == "speed":
        speed(data, side)
    else:
        {"labels": labels, "photos": photos}[part](data)


if __name__ == "__main__":
    main()

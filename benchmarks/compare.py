"""swarmseg beside the alternatives, on the same cores in one run. Prints a Markdown table.

SOURCE is an integer raster of at least 512 x 512 pixels, from which the large scenes are grown.
By default it is the example scene. Ours is `snakemake maps`, with the defaults for land cover and
`preset=none scale=none` for K-means, unless a row says otherwise.
GRASS is left out where it is not installed.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import clustering
import numpy as np
from inputs import Inputs
from measuring import (
    PEERS,
    PLAIN,
    Measured,
    all_cores,
    compile_kernels,
    empty,
    map_of,
    megabytes,
    print_table,
    score_map,
    seconds,
    snakemake,
    time_call,
    time_command,
    time_workflow,
)
from PIL import Image
from skimage.metrics import structural_similarity

import swarmseg
from swarmseg import metrics
from swarmseg.core.raster import ArrayLabels
from swarmseg.io import readers
from swarmseg.settings import Settings

SIDE = 10_980


class Row(NamedTuple):
    work: str
    peer: str
    ours: Measured
    theirs: Measured
    target: float | None  # times as fast as the peer

    @property
    def speedup(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def missed(self) -> bool:
        return self.target is not None and self.speedup < self.target

    def cells(self) -> list[str]:
        ours, theirs = self.ours, self.theirs
        scored = ours.objective is not None and theirs.objective is not None
        return [
            self.work,
            self.peer,
            seconds(ours.seconds),
            seconds(theirs.seconds),
            f"{self.speedup:.2f}x",
            f"{self.target:g}x{', **missed**' * self.missed}" if self.target else "",
            " / ".join(filter(None, map(megabytes, (ours.peak_mb, theirs.peak_mb)))),
            f"{100 * (ours.objective / theirs.objective - 1):+.3f} %" if scored else "",
        ]


class Comparison:
    def __init__(self, inputs: Inputs, scratch: Path, repeats: int) -> None:
        self.inputs, self.repeats = inputs, repeats
        self.results, self.peer_map = scratch / "results", scratch / "peer.tif"

    def landcover(self) -> Iterator[Row]:
        scene = self.inputs.scene(SIDE)
        row = self._beside_mixture(scene, f"{SIDE:,}² x 4", 3.5)
        yield row
        yield Row("`segment` on that file", row.peer, self._segment(scene), row.theirs, 2.5)
        whole = time_workflow("all", scene, self.results, self.repeats)
        yield Row("the whole default job on it", "our own `maps`", whole, row.ours, 0.75)

    def ten_bands(self) -> Iterator[Row]:
        yield self._beside_mixture(self.inputs.cube(SIDE, 10), f"{SIDE:,}² x 10", 3)

    def many_classes(self) -> Iterator[Row]:
        yield self._beside_mixture(self.inputs.scene(SIDE), f"{SIDE:,}² x 4, k=32", 2.5, 32)

    def larger_landcover(self) -> Iterator[Row]:
        yield self._beside_mixture(self.inputs.scene(2 * SIDE), f"{2 * SIDE:,}² x 4", 3)

    def kmeans(self) -> Iterator[Row]:
        scene = self.inputs.scene(SIDE)
        maps, sampled = self._plain(scene), self._peer(scene, "sampled_sklearn.py", all_cores())
        yield Row(f"K-means, {SIDE:,}² x 4", "sampled K-means", maps, sampled, 2)
        new_k = self._run(snakemake("maps", scene, self.results, **PLAIN), self._forget_k8)
        yield Row("a new k on that cached scene", "sampled K-means", new_k, sampled, 2)
        segment = self._segment(scene, **PLAIN)
        yield Row("K-means by `segment` on that file", "sampled K-means", segment, sampled, 2)

    def larger_kmeans(self) -> Iterator[Row]:
        scene, title = self.inputs.scene(2 * SIDE), f"K-means, {2 * SIDE:,}² x 4"
        maps, sampled = self._plain(scene), self._peer(scene, "sampled_sklearn.py", all_cores())
        yield Row(title, "sampled K-means", maps, sampled, 2)
        floor = self._run([sys.executable, PEERS / "decode_only.py", scene, all_cores()])
        yield Row(title, "decoding alone", maps, floor, None)

    def slow_peers(self) -> Iterator[Row]:
        scene, size = self.inputs.scene(SIDE), f"{SIDE:,}² x 4"
        if shutil.which("grass"):
            maps = time_workflow("maps", scene, self.results, self.repeats)
            grass = self._peer(scene, "grass.sh", repeats=1)
            yield Row(f"land cover, {size}", "GRASS", maps, grass, 3.5)
        whole = self._peer(scene, "whole_sklearn.py", repeats=1)
        yield Row(f"K-means, {size}", "whole-image K-means", self._plain(scene), whole, 12)

    def photos(self) -> Iterator[Row]:
        folder, theirs = self.inputs.photos(200), self.peer_map.with_suffix("")
        maps = time_workflow("maps", folder, self.results, self.repeats)
        loop = self._run([sys.executable, PEERS / "photos_sklearn.py", folder, theirs, 8])
        photos = sorted(folder.iterdir())
        ours = np.mean([_score_photo(photo, map_of(self.results, photo)) for photo in photos])
        peers = np.mean([_score_photo(photo, theirs / f"{photo.name}.tif") for photo in photos])
        maps, loop = maps._replace(objective=ours), loop._replace(objective=peers)
        yield Row("K-means, 200 photos", "a loop over KMeans", maps, loop, 1)

    def repeat(self) -> Iterator[Row]:
        command = snakemake("all", self.inputs.photos(1000), self.results)
        time_command(command, 1, lambda: empty(self.results))
        nothing = self.results / "Snakefile"
        nothing.write_text("rule all:\n    input: []\n")
        bare = [sys.executable, "-m", "snakemake", "--snakefile", nothing, "--cores", all_cores()]
        bare += ["--scheduler", "greedy", "--max-jobs-per-timespan", "100/0s"]
        again = self._run(command)
        yield Row("a repeat run, 1,000 photos", "an empty Snakefile", again, self._run(bare), 0.5)

    def ssim(self) -> Iterator[Row]:
        path, settings = self.inputs.scene(2048), Settings(metrics="ssim", exact_scores=True)
        raster = readers.open_path(path, Settings(nodata="none"))
        pixels = raster.read(raster.grid.whole).pixels
        result = swarmseg.segment(path, nodata="none", **PLAIN)
        centres, bands = result.centres, result.model.bands
        labels = ArrayLabels(result.labels, len(centres))
        held = readers.ArrayRaster(pixels, Settings(band_axis="first"))
        case = metrics.Case(
            held, held, labels, centres, result.model.classifier, centres, np.array(bands.low),
            np.array(bands.high), [""] * len(centres), result.model.colours,
        )  # fmt: skip
        pair = pixels.astype(float), centres.T[:, result.labels - 1]
        options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 0}
        metrics.evaluate(case, settings)
        ours = time_call(lambda: metrics.evaluate(case, settings), self.repeats)
        theirs = time_call(
            lambda: structural_similarity(*pair, data_range=65535, **options), self.repeats
        )
        yield Row("exact SSIM, 2,048² x 4", "scikit-image", ours, theirs, 3)

    def estimators(self) -> Iterator[Row]:
        for compare in clustering.COMPARISONS.values():
            for row in compare(self.inputs.source):
                excess = row.objective_excess
                ours = Measured(row.seconds, objective=None if excess is None else 1 + excess)
                yield Row(row.work, row.peer, ours, Measured(row.peer_seconds, None, 1), row.target)

    def _run(self, command, before=lambda: None) -> Measured:
        return time_command(command, self.repeats, before)

    def _beside_mixture(self, scene: Path, title: str, target: float, k: int = 8) -> Row:
        """The default map. Neither tool minimises J, so the maps are not scored here."""
        maps = time_workflow("maps", scene, self.results, self.repeats, clusters=k)
        script = [sys.executable, PEERS / "sampled_sklearn.py", scene, self.peer_map]
        mixture = self._run([*script, k, all_cores(), "mixture"])
        return Row(f"land cover, {title}", "sampled mixture", maps, mixture, target)

    def _segment(self, scene: Path, **settings: str) -> Measured:
        call = f"import swarmseg, sys; swarmseg.segment(sys.argv[1], **{settings})"
        return self._run([sys.executable, "-c", call, scene])

    def _plain(self, scene: Path) -> Measured:
        timed = time_workflow("maps", scene, self.results, self.repeats, **PLAIN)
        return timed._replace(objective=score_map(scene, map_of(self.results, scene)))

    def _peer(self, scene: Path, script: str, *more: object, repeats: int = 0) -> Measured:
        runner = "bash" if script.endswith(".sh") else sys.executable
        command = [runner, PEERS / script, scene, self.peer_map, 8, *more]
        timed = time_command(command, repeats or self.repeats)
        return timed._replace(objective=score_map(scene, self.peer_map))

    def _forget_k8(self) -> None:
        for path in list(self.results.rglob("*_k8_seed0*")):
            empty(path) if path.is_dir() else path.unlink()


def _score_photo(photo: Path, labels: Path) -> float:
    pixels = np.asarray(Image.open(photo), float).reshape(-1, 3).T
    classes = np.asarray(Image.open(labels)).ravel()
    counts = np.bincount(classes).clip(1)
    explained = sum((np.bincount(classes, band) ** 2 / counts).sum() for band in pixels)
    return (np.square(pixels).sum() - explained) / len(classes)


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = [row for row in reversed(rows) if row.target]
    figure = Figure((10, 1 + 0.3 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(rows))
    colours = ["#d98324" if row.missed else "#2a6fb0" for row in rows]
    axes.barh(places, [row.speedup for row in rows], color=colours)
    for place, row in zip(places, rows, strict=True):
        axes.text(1.03 * max(row.speedup, row.target), place, f"{row.speedup:.2g}x", va="center")
    axes.scatter([row.target for row in rows], places, marker="|", s=160, color="black")
    axes.set_yticks(
        places,
        [f"{row.work.replace('`', '')}, against {row.peer.replace('`', '')}" for row in rows],
        fontsize=8,
    )
    axes.set(xscale="log", xlabel="times as fast as the peer (tick: target; orange: missed)")
    axes.set_xticks([0.5, 1, 2, 3, 5, 10])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


PARTS = [
    *("landcover", "ten_bands", "many_classes", "larger_landcover"),
    *("kmeans", "larger_kmeans", "slow_peers", "photos", "repeat", "ssim", "estimators"),
]


@click.command(help=__doc__)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(PARTS))
@click.option("--repeats", default=3, show_default=True, help="Times are medians of this many.")
@click.option("--plot", type=click.Path(path_type=Path), help="Also draw the table to this PNG.")
def main(source, only, repeats, plot):
    inputs, rows = Inputs(source), []
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(inputs, Path(scratch), repeats)
        compile_kernels(inputs.scene(512), comparison.results)

        def measured():
            for part in only or PARTS:
                for row in getattr(comparison, part)():
                    rows.append(row)
                    yield row.cells()

        header = [
            "work",
            "peer",
            "ours",
            "peer's",
            "as fast",
            "target",
            "peak MB",
            "J against peer's",
        ]
        print_table(header, measured())
    if plot:
        draw(rows, plot)


if __name__ == "__main__":
    main()

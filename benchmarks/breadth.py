"""Every method, metric, preset, format and output, through each interface. Prints Markdown tables.

Each is timed on a scene and on one with ten times the pixels. SOURCE is as for compare.py.
"""

import re
import shutil
import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

import click
import matplotlib
import numpy as np
import rasterio
import rasterio.features
import rasterio.shutil
import zarr
from inputs import Inputs
from measuring import (
    compile_kernels,
    empty,
    map_of,
    megabytes,
    print_table,
    seconds,
    snakemake,
    time_call,
    time_command,
    time_workflow,
)
from scipy.ndimage import median_filter
from skimage.filters.rank import majority

import swarmseg
from swarmseg.optimisers import methods
from swarmseg.settings.outputs import Outputs
from swarmseg.settings.scoring import Scoring

SIDES = (1280, 4048)
FEATURES = [
    {},
    {"preset": "none"},
    {"preset": "photo"},
    {"clusters": "auto"},
    {"preset": "none", "fitness": "exact", "method": "pso", "iterations": 20},
    {"bands": 1, "objective": "otsu"},
    {"indices": "ndvi", "roles": "blue,green,red,nir"},
    {"bias_field": True},
    {"noise": "gaussian"},
    {"denoise": "median"},
    {"neighbourhood": 2},
    {"smoothing": "[0,1]"},
    {"majority": 5},
    {"sieve": 10},
    {"area": Inputs.zones},
    {"points": Inputs.points},
    {"model": lambda inputs, _: saved_model(inputs), "adapt": True},
    {"dataset": Inputs.pieces, "mosaic": True},
    {"dataset": partial(Inputs.dates, count=4), "mosaic": "median"},
    {"dataset": Inputs.two_dates, "change": True},
    {"polygons": True, "sieve": 10},
    {"memberships": True},
    {"zarr": True},
    {"metrics": "psnr,ssim,fsim"},
    {"truth": Inputs.points},
    {"preset": "none", "metrics": "all", "method": "fcm", "exact_scores": True},
]
FORMATS = {
    "jp2": {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100},
    "png": {"driver": "PNG", "zlevel": 1},
    "img": {"driver": "ENVI"},
    "nc": {"driver": "netCDF"},
    "zarr": {"driver": "Zarr"},
    "vrt": {"driver": "VRT"},
}
HEADER = ["", "Snakemake", "x10", "`swarmseg run` x10", "Python", "x10", "peak MB x10"]


def saved_model(inputs):
    path = inputs.folder / "saved" / "model.json"
    swarmseg.segment(inputs.scene(2048)).model.save(path)
    return path


def through_each_interface(title, case, inputs, results):
    """A value of `case` may be a function, which makes a file for a scene of some side."""

    def given(side):
        made = {key: x(inputs, side) if callable(x) else x for key, x in case.items()}
        return made.pop("dataset", None) or inputs.scene(side), made

    is_scored = bool(case.keys() & Scoring.model_fields)
    target = "all" if is_scored else "maps"

    def workflow(side):
        dataset, settings = given(side)
        return time_workflow(target, dataset, results, 1, **settings)

    def python(side):
        dataset, settings = given(side)
        outputs = {key: settings.pop(key) for key in settings.keys() & Outputs.model_fields}

        def call():
            result = swarmseg.segment(dataset, **settings)
            return result.save(results, **outputs) if outputs else is_scored and result.scores

        empty(results)
        return seconds(time_call(call, 1).seconds)

    _, *workflows = map(workflow, (512, *SIDES))  # the first compiles the kernels
    dataset, settings = given(SIDES[1])
    run = [sys.executable, "-m", "swarmseg", "run", dataset, "--out", results, "--target", target]
    pairs = [f"{key}={value}" for key, value in settings.items()]
    command = time_command([*run, *pairs], 1, lambda: empty(results))
    has_variants = any(str(value).startswith("[") for value in settings.values())
    _, *calls = [""] * 3 if has_variants else map(python, (512, *SIDES))
    times = [seconds(timed.seconds) for timed in (*workflows, command)]
    return [title, *times, *calls, megabytes(workflows[1].peak_mb)]


def _title(case):
    words = (key if callable(x) else f"{key}={str(x).lower()}" for key, x in case.items())
    return f"`{' '.join(words).removeprefix('dataset ')}`" if case else "the defaults"


def features():
    return {_title(case): case for case in FEATURES}


def all_methods():
    cases = [{"method": name} | ({"bands": 1} if name == "exact" else {}) for name in methods.ALL]
    return {_title(case): {"preset": "none"} | case for case in cases}


def formats():
    def converted(inputs, side, ending):
        scene = inputs.scene(side)
        if not (path := scene.parent / ending / f"{scene.stem}.{ending}").exists():
            path.parent.mkdir(exist_ok=True)
            if ending == "zarr":
                with rasterio.open(scene) as source:
                    zarr.create_array(path, data=source.read(), chunks=(source.count, 1024, 1024))
            else:
                rasterio.shutil.copy(scene, path, **FORMATS[ending])
        return path

    makers = {FORMATS[x]["driver"]: partial(converted, ending=x) for x in FORMATS} | {
        "a file for each band": Inputs.band_files,
        "those in a `.zip`": partial(Inputs.archive, kind="zip"),
        "those in a `.tar.gz`": partial(Inputs.archive, kind="gztar"),
    }
    return {title: {"dataset": make, "preset": "landcover"} for title, make in makers.items()}


def commands(inputs, results):
    """`ask` and `sample` on a finished map from 400 labels. Neither is a step of the workflow."""

    def rows(side):
        scene, points = inputs.scene(side), inputs.points(side)
        time_workflow("maps", scene, results, 1, points=points)
        result = swarmseg.segment(scene, points=points)
        for name in "ask", "sample":
            command = time_command([sys.executable, "-m", "swarmseg", name, results], 1)
            times = command.seconds, time_call(getattr(result, name), 1).seconds
            yield [f"`{name}`", f"{side:,}²", *map(seconds, times), megabytes(command.peak_mb)]

    list(rows(512))  # compiles the kernels
    header = ["", "scene", "command line", "Python", "peak MB"]
    print_table(header, chain.from_iterable(map(rows, (SIDES[0], 10_980))))


def peers(inputs, results):
    """What a setting adds to a run on the cached scene, beside a peer that does only that."""
    scene = inputs.scene(SIDES[1])
    time_workflow("maps", scene, results, 1)
    labels, out = results.with_name("labels.tif"), results.with_name("peer.gpkg")
    map_of(results, scene).rename(labels)
    with rasterio.open(labels) as plain, rasterio.open(scene) as image:
        classes, pixels = plain.read(1), image.read()

    def ours(**settings):
        return time_workflow("maps", scene, results, 3, **settings).seconds

    def command(*words):
        return time_command(words, 1, lambda: out.unlink(missing_ok=True)).seconds

    cases = [
        (
            {"sieve": 10},
            "GDAL's sieve, in memory",
            lambda: time_call(lambda: rasterio.features.sieve(classes, 10), 3).seconds,
        ),
        (
            {"majority": 5},
            "scikit-image's `majority`",
            lambda: time_call(lambda: majority(classes, np.ones((5, 5))), 1).seconds,
        ),
        (
            {"denoise": "median"},
            "SciPy's `median_filter`",
            lambda: time_call(lambda: median_filter(pixels, (1, 3, 3)), 1).seconds,
        ),
    ]
    if script := shutil.which("gdal_polygonize.py"):
        cases.append(
            (
                {"polygons": True},
                "`gdal_polygonize.py`",
                lambda: command("/usr/bin/python3", script, "-q", labels, out),
            )
        )
    plain = ours()
    rows = (
        [
            f"`{next(iter(settings))}`",
            name,
            seconds(max(ours(**settings) - plain, 0)),
            seconds(peer()),
        ]
        for settings, name, peer in cases
    )
    print_table(["setting", "peer", "it adds", "the peer takes"], rows)


def first_run(inputs, results):
    """What compiling adds to a first run on a small scene, and whether larger ones need more."""

    def row(preset):
        with tempfile.TemporaryDirectory() as cache:

            def run(target, side):
                command = ["env", f"NUMBA_CACHE_DIR={cache}", f"XDG_CACHE_HOME={cache}"]
                command += [f"MPLCONFIGDIR={matplotlib.get_cachedir()}"]  # its list of fonts
                command += snakemake(target, inputs.scene(side), results, preset=preset)
                return time_command(command, 1, lambda: empty(results)).seconds

            added = [seconds(run(target, 512) - run(target, 512)) for target in ("maps", "all")]
            kernels = set(Path(cache).rglob("*.nbc"))
            for side in (*SIDES, 10_980):
                run("all", side)
            later = sorted(path.stem for path in set(Path(cache).rglob("*.nbc")) - kernels)
        return [f"`{preset}`", *added, ", ".join(later) or "none"]

    header = ["preset", "compiling for `maps`", "more for `all`", "kernels left for larger scenes"]
    print_table(header, map(row, ["auto", "none"]))


CASES = {"features": features, "methods": all_methods, "formats": formats}
OTHER_PARTS = {"commands": commands, "peers": peers, "first_run": first_run}


@click.command(help=__doc__)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice([*CASES, *OTHER_PARTS]))
@click.option("--rows", default="", help="Only those whose titles match this pattern.")
def main(source, only, rows):
    inputs = Inputs(source)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results"
        compile_kernels(inputs.scene(512), results)
        for part in only or [*CASES, *OTHER_PARTS]:
            if part in OTHER_PARTS:
                OTHER_PARTS[part](inputs, results)
                continue
            cases = (case for case in CASES[part]().items() if re.search(rows, case[0]))
            print_table(HEADER, (through_each_interface(*x, inputs, results) for x in cases))


if __name__ == "__main__":
    main()

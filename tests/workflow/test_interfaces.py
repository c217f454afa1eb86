"""Every setting takes effect, and does the same through Snakemake, `swarmseg run` and `segment`.

A workflow takes seconds to start, so settings go in bundles. All interfaces must agree on a whole
bundle, and in Python the result must change when any one setting is left out of it.
"""

import csv
import json
import re
from typing import NamedTuple

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image

import swarmseg
from swarmseg.metrics.scan import EXACT_UP_TO_PIXELS
from swarmseg.settings.model import KEYS
from tests.districts import write_boundary, write_scene
from tests.rasters import content_of
from tests.workflows import Project, call, swarmseg_command, textured, write_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
SAVED = ("polygons", "memberships", "zarr", "composite")  # in Python, these are arguments of `save`


class Bundle(NamedTuple):
    write: object  # writes the inputs into the working folder, and gives the dataset
    settings: dict
    common: dict = {}  # noqa: RUF012 - given too, and tested elsewhere


def scene(folder):
    pixels = textured(96, 5)
    pixels[1, 60:70, 60:70] = 7
    boxes = [shapely.box(4, 4, 50, 90), shapely.box(50, 4, 90, 90)]
    write_boundary(folder / "zones.gpkg", boxes, name=["west", "east"], code=["W", "E"])
    places = np.random.default_rng(0).integers(24, 88, (2, 6))
    points = [shapely.Point(column, row) for row, column in places.T]
    write_boundary(folder / "points.gpkg", points, cover=["water", "forest", "crop"] * 2)
    return write_scene(folder / "images/scene.tif", pixels, nodata=0)


def photo(folder):
    write_image(folder / "truth.png", np.arange(48 * 48, dtype=np.uint8).reshape(1, 48, 48) % 3)
    unevenly_lit = textured(48, 3) // 18 * np.linspace(0.5, 1, 48)
    return write_image(folder / "images/photo.png", unevenly_lit.astype(np.uint8))


def cube(folder):
    pixels = textured(40, 12).astype(np.float32) + 300
    pixels[:, :3] = -9999
    (folder / "images").mkdir()
    np.save(folder / "images/cube.npy", pixels[:, :, :9])
    return folder / "images/cube.npy"


def hot_pixel(folder):
    pixels = textured(48, 16).astype(np.float32) / 4000 + 0.1
    pixels[:, 30, 30] = 60
    swarmseg.segment(write_scene(folder / "earlier.tif", pixels * 0.7), clusters=3).save("earlier")
    pixels[:, 5, 5] = 65535
    return write_scene(folder / "images/scene.tif", pixels)


def large(folder):
    """It is just so large that SSIM is estimated."""
    pixels = np.resize(textured(64, 1) // 18, (1, 1 + EXACT_UP_TO_PIXELS // 4096, 4096))
    return write_image(folder / "images/large.tif", pixels.astype(np.uint8))


def two_scenes(folder):
    for left in (0, 32):
        quality = np.zeros((1, 32, 32), np.uint16)
        quality[:, 8:16] = 1
        pixels = np.concatenate([textured(32, seed=left) + 1000, quality])
        with rasterio.open(
            write_scene(folder / f"images/{left}_N0509.tif", pixels, 0, left), "r+"
        ) as file:
            file.descriptions = "B2", "B3", "B4", "B5", "MSK_CLASSI_OPAQUE"
    return folder / "images"


def two_dates(folder):
    for seed, name in enumerate(["june", "july", "class"]):
        picture = Image.fromarray((textured(32, 1, seed)[0] // 18).astype(np.uint8))
        picture.putpalette(np.random.default_rng(0).bytes(768))
        (folder / "images").mkdir(exist_ok=True)
        picture.save(folder / f"images/{name}.png")
    return folder / "images"


BUNDLES = {
    "scene": Bundle(
        scene,
        {"bands": "1,2,3,5", "roles": "blue,green,red,nir", "reflectance": "0.0001,0.01"}
        | {"resolution": 20, "nodata": 7, "gaps": "drop", "indices": "ndvi", "compress": False}
        | {"components": 3, "whitening": 0.2, "smoothing": 2}
        | {"area": "zones.gpkg", "area_field": "code", "figure": False}
        | {"points": "points.gpkg", "class_field": "cover"}
        | {"polygons": True, "memberships": True, "zarr": True},
    ),
    "photo": Bundle(
        photo,
        {"noise": "gaussian", "noise_level": 0.02, "noise_seed": 1, "denoise": "median"}
        | {"denoise_size": 5, "colour_space": "lab", "scale": "zscore", "neighbourhood": 0.5}
        | {"neighbourhood_size": 5, "neighbourhood_filter": "median", "method": "pso"}
        | {"refinement": "fcm", "fuzziness": 1.5, "budget": 60, "init": "box", "fitness": "exact"}
        | {"majority": 3, "sieve": 150, "metrics": "psnr,vpc", "data_range": 300}
        | {"truth": "truth.png", "truth_ignore": 0, "clusters": 6, "seed": 3},
    ),
    "uneven light": Bundle(photo, {"bias_field": True}, {"clusters": 6, "metrics": "psnr"}),
    "cube": Bundle(
        cube,
        {"band_axis": "first", "grey": True, "keep_fill": True}
        | {"objective": "tsallis", "tsallis_q": 3, "title": "A cube, 2024", "merge": 9},
        {"clusters": 3},
    ),
    "saved model": Bundle(
        hot_pixel,
        {"model": "earlier/model.json", "adapt": True, "fill": "extremes"},
        {"figure": False},
    ),
    "large": Bundle(large, {"exact_scores": True}, {"clusters": 3, "metrics": "ssim"}),
    "mosaic": Bundle(
        two_scenes,
        {"mosaic": True, "product": "sentinel2", "mask_clouds": False, "preset": "none"}
        | {"legacy_products": True, "composite": True},
        {"clusters": 3, "figure": False},
    ),
    "series": Bundle(
        two_dates, {"stack": "all", "palette": "values", "keep_codes": True}, {"clusters": 3}
    ),
}
# These change no map, or make several. Each has a test of its own.
ELSEWHERE = {
    "dataset": "every test here",
    "results": "every test here",
    "embedding": "test_embedding.py",
    "method_titles": "tests/report/test_printed.py",
    "change": "test_change_maps.py",
    "seeds": "test_a_workflow_s_own_settings_take_effect",
    "show_bands": "test_a_workflow_s_own_settings_take_effect",
    "tile": "test_a_workflow_s_own_settings_take_effect",
    "scheduler": "test_clusters.py",
    "workers": "test_clusters.py",
}


def test_every_setting_is_listed():
    assert {key for each in BUNDLES.values() for key in each.settings} | ELSEWHERE.keys() == KEYS


def files_in(folder):
    """The contents of a map's folder. A GeoPackage and a PDF hold the time of writing."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    found = {str(path.relative_to(folder)): content_of(path) for path in files}
    # Tiles are summed in another order where the pixels are read from the cache.
    found["classes.csv"] = re.sub(
        rb"\d+\.\d+", lambda number: b"%.8g" % float(number[0]), found["classes.csv"]
    )
    return {
        name: name in ("figure.pdf", "polygons.gpkg") or content
        for name, content in found.items()
        if name[0] != "." and name not in ("preview.png", "legend.record.json")
    }


def in_python(dataset, settings, folder):
    outputs = {key: settings[key] for key in SAVED if key in settings}
    result = swarmseg.segment(dataset, **{k: v for k, v in settings.items() if k not in outputs})
    scores = result.scores
    result.save(folder, **outputs)
    return files_in(folder), scores, result.trace


def in_workflow(results):
    with (results / "metrics.csv").open(newline="") as table:
        [row] = csv.DictReader(table)
    return files_in((results / row["model"]).parent), row


@pytest.mark.parametrize("name", BUNDLES)
def test_each_setting_takes_effect_and_all_interfaces_agree(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write, own, common = BUNDLES[name]
    dataset, settings = write(tmp_path), own | common
    files, scores, trace = in_python(dataset, settings, tmp_path / "python")

    Project(tmp_path, dataset, "snakemake").run(**{"clusters": None} | settings)
    pairs = [f"{key}={value}" for key, value in settings.items()]
    call(swarmseg_command("run", dataset, "--out", "run", *pairs), tmp_path)
    for interface in ("snakemake", "run"):
        theirs, row = in_workflow(tmp_path / interface)
        for legend in tmp_path.glob(f"{interface}/models/*/legend.csv"):  # of a saved model
            theirs["legend.csv"] = legend.read_bytes()
        assert theirs.keys() == files.keys()
        assert [name for name in files if theirs[name] != files[name]] == []
        for key, score in scores.items():
            assert float(row[key]) == pytest.approx(score, rel=1e-9) if row[key] else score is None

    def without_record(files):
        """model.json lists the settings, whether or not they were obeyed."""
        return files | {"model.json": json.loads(files["model.json"])["centres"]}

    ineffective = []
    for key in own:
        others = {each: value for each, value in settings.items() if each != key}
        try:
            changed, *figures = in_python(dataset, others, tmp_path / f"without {key}")
        except swarmseg.SwarmsegError:  # the others cannot do without it
            continue
        if (without_record(changed), *figures) == (without_record(files), scores, trace):
            ineffective.append(key)
    assert ineffective == []


def test_a_workflow_s_own_settings_take_effect(project):
    pixels = np.zeros((4, 40, 40), np.uint16) + 100
    pixels[3] = textured(40, 1)[0]
    write_image(project.dataset / "a.tif", pixels)
    project.run(seeds=2, tile=16, show_bands=4, metrics="psnr")
    assert [row["seed"] for row in project.table("metrics.csv")] == ["0", "1"]
    assert len(list(project.results.glob("cache/pixels/*/image.zarr/pixels/c/0/*/*"))) == 9
    shown = (
        Image.open(next(project.results.glob("cache/work/**/*.jpg"))).convert("L").resize((40, 40))
    )
    assert np.corrcoef(np.ravel(shown), pixels[3].ravel())[0, 1] > 0.95

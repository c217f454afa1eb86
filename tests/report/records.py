"""Generated records, with the pictures that they name."""

import csv

import numpy as np

from swarmseg.core.raster import Tile
from swarmseg.core.run import Run
from swarmseg.metrics.grading import Counts, grade
from swarmseg.report.pictures import write_picture, write_preview
from tests.rasters import MemoryRaster, stripes


def colours(count):
    return [f"#{(0x203040 + 0x3779B1 * n) % 0x1000000:06x}" for n in range(count)]


def write_pictures(results):
    pixels, labels = stripes([40, 120, 200])
    write_picture(results / "picture.jpg", Tile(pixels, labels > 0), MemoryRaster(pixels).info)
    write_preview(results / "preview.png", labels, colours(3))


def record(image="a.png", method="memetic", k=3, seed=0, n_bands=3, scores=(), **fields):
    """Keyword arguments replace fields, and `scores` adds to the usual ones."""
    run, found = Run(method, k, seed).name, fields.get("clusters", 3 if k == "auto" else k)
    scores = {"objective": 100.0, "psnr": 30.0, "ssim": 0.9, "data_range": 255.0} | dict(scores)
    objective = scores["objective"]
    classes = [
        {
            "number": n + 1,
            "name": f"class {n + 1}",
            "colour": colour,
            "pixels": 1024 // found,
            "share": 1 / found,
            "area_m2": None,
            "mean": (40.0 * n + np.sqrt(np.arange(n_bands))).tolist(),
            "deviation": [3.0] * n_bands,
        }
        for n, colour in enumerate(colours(found))
    ]
    return {
        "image": image,
        "run": run,
        "method": method,
        "fuzzy": method.endswith("fcm"),
        "clusters_asked": k,
        "clusters": found,
        "seed": seed,
        "height": 32,
        "width": 32,
        "band_names": [f"band_{band + 1}" for band in range(n_bands)],
        "crs": None,
        "scale": "none",
        "valid_pixels": 1024,
        "evaluations": 300,
        "seconds": 0.25,
        "trace": [[10, 2 * objective], [100, 1.5 * objective], [300, 1.1 * objective]],
        "details": {},
        "scores": {"objective_before": 1.1 * objective} | scores,
        "estimated": [],
        "classes": classes,
        "truth": None,
        "notes": [],
        "labels": f"maps/{image}/{run}/labels.tif",
        "model": f"maps/{image}/{run}/model.json",
        "preview": "preview.png",
        "picture": "picture.jpg",
    } | fields


def study(methods, images=("a.png",), ks=(3,), n_seeds=8):
    """Each method is 1 % worse than the one before it, give or take 0.1 %."""
    rng = np.random.default_rng(0)
    return [
        record(image, method, k, seed, scores={"objective": cost, "psnr": 50 - 10 * np.log10(cost)})
        for size, image in enumerate(images, 1)
        for place, method in enumerate(methods)
        for k in ks
        for seed in range(n_seeds)
        for cost in [size * (100 + place + 0.1 * rng.random())]
    ]


def truth(labels=("water", "land")):
    counts = Counts("raster", list(labels), np.array([[300, 41, 0], [0, 283, 400]]))
    return grade(counts, record()["classes"]).record


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))

"""Hundreds of samples from maps with known errors: how often do the intervals hold the truth?"""

from collections import defaultdict

import numpy as np
import pytest
import shapely

from swarmseg.core.raster import ArrayLabels, Georeference
from swarmseg.io.field_data import FieldData
from swarmseg.io.vectors import DEGREES, Shapes
from swarmseg.metrics.accuracy_sample import draw_sample
from swarmseg.metrics.field_truth import count_sites
from swarmseg.metrics.grading import grade
from tests.rasters import MemoryRaster

SIDE, N_SAMPLES, SIZE = 100, 400, 150
NAMES = ["water", "forest", "crop"]
PLACE = Georeference(DEGREES, [1e-4, 0, 0, 0, -1e-4, 0])
INFO = MemoryRaster(np.zeros((1, SIDE, SIDE), np.uint8), georeference=PLACE).info


def stripes(*widths):
    return np.tile(np.repeat(np.uint8([1, 2, 3]), widths), (SIDE, 1))


def with_errors(labels, rate, rng):
    """So large a share of the pixels gets one of the other classes."""
    other = (labels + rng.integers(0, 2, labels.shape, np.uint8)) % 3 + 1
    return np.where(rng.random(labels.shape) < rate, other, labels)


def missing_water(labels, rate, rng):
    """So large a share of the crop is water."""
    return np.where((labels == 3) & (rng.random(labels.shape) < rate), 1, labels)


def rare_class(rng):
    """Water is 2 % of the map, and up to twice as much again hides in the largest class."""
    mapped = stripes(2, 38, 60)
    true = with_errors(mapped, 0.2, rng)
    true = np.where((true == 1) & (mapped > 1), mapped, true)
    return mapped, mapped, missing_water(true, rng.uniform(0.02, 0.08), rng), None


def few_errors(rng):
    """A sample meets two to five errors on average, so that some meet none."""
    mapped = stripes(25, 35, 40)
    return mapped, mapped, missing_water(mapped, rng.uniform(2, 5) / 55, rng), None


def training_polygons(rng):
    """The map is right inside the polygon, which holds half of the water, and worse outside."""
    mapped = stripes(20, 30, 50)
    true = with_errors(mapped, 0.15, rng)
    true[:50, :35] = mapped[:50, :35]
    polygon = Shapes("training", np.array([shapely.box(0, -50e-4, 35e-4, 0)]), {}, DEGREES)
    return mapped, mapped, true, polygon


def later_map(rng):
    """It has other borders between its classes, and lacks a fifth of the sampled ground."""
    later = stripes(18, 42, 40)
    true = with_errors(later, 0.15, rng)
    later[80:] = 0
    return stripes(10, 30, 60), later, true, None


def estimate(sampled, mapped, true, named_by, seed):
    """Return the account of a sample that was drawn, filled in and read as any other is."""
    rows = draw_sample(ArrayLabels(sampled, 3), INFO, NAMES, SIZE, seed=seed)
    lon, lat = np.array([[row["lon"], row["lat"]] for row in rows]).T
    seen = true[(-lat * 1e4).astype(int), (lon * 1e4).astype(int)].astype(int) - 1
    columns = {key: [str(row[key]) for row in rows] for key in ("stratum", "stratum_ha")}
    data = FieldData(Shapes("sample", shapely.points(lon, lat), columns, DEGREES), NAMES, seen, [])
    pixel_m2 = 1e4 * rows[0]["stratum_ha"] / (sampled == rows[0]["stratum"]).sum()
    classes = [
        {"number": number, "name": NAMES[number - 1], "pixels": n, "area_m2": pixel_m2 * n}
        for number, n in enumerate(np.bincount(mapped.ravel())[1:], 1)
    ]
    counts = count_sites(data, None, ArrayLabels(mapped, 3), INFO, named_by)
    return grade(counts, classes).record, pixel_m2 / 1e4


@pytest.mark.parametrize("case", [rare_class, few_errors, training_polygons, later_map])
def test_the_intervals_cover_the_truth_93_to_99_times_in_100(case):
    rng, hits, n_flawless = np.random.default_rng(0), defaultdict(list), 0
    for seed in range(N_SAMPLES):
        sampled, mapped, true, named_by = case(rng)
        record, pixel_ha = estimate(sampled, mapped, true, named_by, seed)
        true, mapped = true[mapped > 0], mapped[mapped > 0]
        n_flawless += record["overall"] == pytest.approx(1)
        error = record["overall"] - (true == mapped).mean()
        hits["map", "accuracy"].append(abs(error) <= record["overall_interval"])
        for row in record["accuracy"]:
            is_true, is_mapped = (each == NAMES.index(row["name"]) + 1 for each in (true, mapped))
            for value, interval, right in (
                ("estimated_ha", "interval_ha", pixel_ha * is_true.sum()),
                ("users_accuracy", "users_interval", is_true[is_mapped].mean()),
                ("producers_accuracy", "producers_interval", is_mapped[is_true].mean()),
            ):
                if row[value] is not None and right != 1 and (is_true != is_mapped).any():
                    hits[row["name"], value].append(abs(row[value] - right) <= row[interval])
    # A figure that the map has exactly right is always covered, so those were left out.
    coverage = {figure: np.mean(each) for figure, each in hits.items()}
    assert min(coverage.values()) >= 0.93, coverage
    assert 0.93 <= np.mean([*coverage.values()]) <= 0.99, coverage
    assert 0.93 <= coverage["water", "estimated_ha"] <= 0.99
    assert n_flawless >= 10 or case is not few_errors

"""Mosaics without seams, and composites of many dates."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely

from swarmseg import SwarmsegError, segment
from swarmseg.io import readers
from swarmseg.io.readers.grids import mosaic
from swarmseg.settings import check_settings
from tests.districts import centres_in, noise, read_all, write_boundary, write_scene
from tests.io.products.generated import CLOUD, COLUMNS, COVERS, ROWS, four_covers, same_classes
from tests.servers import FileServer

GROUND = np.float32(four_covers())
STORED = Path(__file__).parents[2] / "stored"


def hazy(pixels, strength=1.0, seed=0):
    gain = 1 - strength * np.reshape([0.35, 0.3, 0.25, 0.15], (4, 1, 1))
    offset = strength * np.reshape([0.12, 0.09, 0.07, 0.04], (4, 1, 1))
    grain = np.random.default_rng(seed).normal(0, 0.001, pixels.shape)
    return np.float32(pixels * gain + offset + grain)


def side_by_side(folder, west, east, names="ab", shared=36):
    write_scene(folder / f"{names[0]}.tif", west[..., : 48 + shared // 2])
    write_scene(folder / f"{names[1]}.tif", east[..., 48 - shared // 2 :], left=48 - shared // 2)
    return folder


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_the_overlap_balances_a_hazier_scene_to_the_clearer(tmp_path, names):
    side_by_side(tmp_path, hazy(GROUND), GROUND, names)
    _, pixels, _ = read_all(tmp_path, mosaic=True)
    np.testing.assert_array_equal(pixels[..., 30:], GROUND[..., 30:])
    np.testing.assert_allclose(pixels, GROUND, atol=0.008)
    assert same_classes(segment(tmp_path, mosaic=True, clusters=4).labels, COVERS, COVERS >= 0)


@pytest.mark.parametrize("becomes", [(0, 0), (0, 80), "cloud"])  # water, soil
@pytest.mark.parametrize("in_hazy", [False, True])
def test_change_in_two_fifths_of_the_overlap_does_not_mislead(tmp_path, becomes, in_hazy):
    after = GROUND + 0.5 if becomes == "cloud" else GROUND[:, *becomes, None, None]
    changed = np.where((ROWS < 38) & (abs(COLUMNS - 47.5) < 18), after, GROUND)
    side_by_side(tmp_path, *((GROUND, hazy(changed)) if in_hazy else (changed, hazy(GROUND))))
    _, pixels, _ = read_all(tmp_path, mosaic=True)
    for cover in range(4):
        west, east = (pixels[:, (cover == COVERS) & side] for side in (COLUMNS < 30, COLUMNS > 65))
        np.testing.assert_allclose(west.mean(axis=1), east.mean(axis=1), atol=0.002)


def test_a_cloud_that_is_filled_from_another_date_is_no_class(tmp_path):
    write_scene(tmp_path / "a.tif", np.where(CLOUD, np.nan, GROUND))
    write_scene(tmp_path / "b.tif", np.where(ROWS > 70, np.nan, hazy(GROUND)))
    np.testing.assert_allclose(read_all(tmp_path, mosaic=True)[1], GROUND, atol=0.008)
    assert same_classes(segment(tmp_path, mosaic=True, clusters=4).labels, COVERS, COVERS >= 0)


def test_integers_beside_floats_are_balanced_or_refused(tmp_path):
    whole = np.uint16(GROUND * 1e4)
    overlapping = side_by_side(tmp_path / "overlapping", whole, GROUND)
    assert same_classes(segment(overlapping, mosaic=True, clusters=4).labels, COVERS, COVERS >= 0)
    touching = side_by_side(tmp_path / "touching", whole, GROUND, shared=0)
    for folder, rule in (touching, True), (overlapping, "median"):
        with pytest.raises(SwarmsegError, match=r"same units, but b\.tif .* 0\.48"):
            read_all(folder, mosaic=rule)


def test_an_overlap_that_shows_other_ground_changes_nothing(tmp_path):
    other = np.float32(noise(96, 96, 4) / 1e4)
    info, pixels, _ = read_all(side_by_side(tmp_path, GROUND, other), mosaic=True)
    np.testing.assert_array_equal(pixels[..., :30], GROUND[..., :30])
    np.testing.assert_array_equal(pixels[..., 66:], other[..., 66:])
    assert any(note.startswith("Not balanced") for note in info.notes)


@pytest.mark.parametrize("rule", [True, "median"])
@pytest.mark.parametrize("seed", range(4))
def test_area_tile_and_names_change_no_value_in_a_chain_of_scenes(tmp_path, rule, seed):
    rng = np.random.default_rng(seed)
    for index, (name, left) in enumerate(zip("abcde", [0, 20, 20, 40, 60], strict=True)):
        scene = hazy(GROUND, rng.random(), index)[..., left : left + 36]
        top = rng.integers(80)
        scene[:, top : top + 15, 5:30] = np.nan
        write_scene(tmp_path / "one" / f"{name}.tif", scene, left=left)
        write_scene(tmp_path / "other" / f"{9 - index}.tif", scene, left=left)
    _, pixels, valid = read_all(tmp_path / "one", mosaic=rule)
    _, renamed, _ = read_all(tmp_path / "other", mosaic=rule, tile=int(rng.integers(20, 70)))
    np.testing.assert_array_equal(renamed[:, valid], pixels[:, valid])
    for column in 8, 48, 88:  # the first and last areas miss all scenes but one
        shape = shapely.Point(column, rng.uniform(10, 86)).buffer(7)
        area = write_boundary(tmp_path / "area.geojson", [shape], "EPSG:32631")
        _, cut, inside = read_all(tmp_path / "one", mosaic=rule, area=area)
        np.testing.assert_array_equal(cut[:, inside], pixels[:, valid & centres_in(shape, 96, 96)])


def cloudy_dates(folder, count):
    rng = np.random.default_rng(0)
    dates = np.array([hazy(GROUND, rng.random(), seed) for seed in range(count)])
    dates = np.where((rng.random((count, 1, 96, 96)) < 0.4) | (ROWS + COLUMNS < 5), np.nan, dates)
    for index, date in enumerate(dates):
        write_scene(folder / f"{index}.tif", date)
    return np.ma.masked_invalid(dates)


def test_a_composite_is_numpys_median_and_is_saved_with_its_count(tmp_path, monkeypatch):
    monkeypatch.setattr(mosaic, "_SORTED_BYTES", 50_000)
    dates = cloudy_dates(tmp_path / "dates", 6)
    segment(tmp_path / "dates", mosaic="median", clusters=4).save(tmp_path / "out", composite=True)
    with rasterio.open(tmp_path / "out" / "composite.tif") as file:
        expected = np.ma.median(dates, axis=0).filled(np.nan)
        np.testing.assert_allclose(file.read(), expected, rtol=1e-6)
        assert np.isnan(file.nodata) and file.transform.c == 500_000
    with rasterio.open(tmp_path / "out" / "clear_views.tif") as file:
        np.testing.assert_array_equal(file.read(1), dates.count(axis=0)[0])


def test_a_composites_memory_does_not_grow_with_its_dates(tmp_path, monkeypatch):
    monkeypatch.setattr(mosaic, "_SORTED_BYTES", 50_000)
    peaks = []
    for count in 4, 24:
        cloudy_dates(tmp_path / str(count), count)
        raster = readers.open_path(tmp_path / str(count), check_settings({"mosaic": "median"}))
        tracemalloc.start()
        raster.read(raster.grid.whole)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 5 * GROUND.nbytes  # of the 20 dates that were added


def test_a_composite_needs_a_mosaic():
    with pytest.raises(SwarmsegError, match="mosaic=median"):
        check_settings({"composite": True})


@pytest.mark.parametrize("rule", [True, "median"])
def test_the_items_of_a_search_are_joined_without_their_clouds(tmp_path, rule):
    dates, items = [hazy(GROUND, strength) for strength in (1, 0, 0.5)], []
    clouds = [ROWS < 30, CLOUD, ROWS > 70]
    for day, (date, cloud) in enumerate(zip(dates, clouds, strict=True), 1):
        stored = np.uint16(np.rint((date + cloud / 2) * 1e4))
        write_scene(tmp_path / f"scl{day}.tif", np.uint8(np.where(cloud, 9, 4))[None])
        assets = {"scl": {"href": f"scl{day}.tif", "roles": ["data"]}}
        for key, band in zip(("blue", "green", "red", "nir"), stored, strict=True):
            write_scene(tmp_path / f"{key}{day}.tif", band[None])
            assets[key] = {"href": f"{key}{day}.tif", "raster:bands": [{"scale": 1e-4}]}
        name = f"S2B_31TEK_2024070{day}_0_L2A"
        items.append({"type": "Feature", "id": name, "properties": {}, "assets": assets})
    (tmp_path / "all.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    with FileServer(tmp_path) as server:
        info, pixels, valid = read_all(server.url("all.json"), mosaic=rule)
    median = np.nanmedian(np.where(np.array(clouds)[:, None], np.nan, dates), axis=0)
    expected, tolerance = (GROUND, 0.006) if rule is True else (median, 0.0002)
    assert valid.all()
    np.testing.assert_allclose(info.in_units(pixels), expected, atol=tolerance)


def test_an_earlier_model_keeps_the_earlier_mosaic(tmp_path):
    west, east = (np.uint16(one * 1e4) for one in (hazy(GROUND, 0.7), GROUND))
    scenes, model = side_by_side(tmp_path / "scenes", west, east), STORED / "fill" / "margin.json"
    joined = write_scene(tmp_path / "joined.tif", np.where(COLUMNS < 66, west, east))
    labels = segment(scenes, mosaic=True, model=model).labels
    np.testing.assert_array_equal(labels, segment(joined, model=model).labels)
    clear = write_scene(tmp_path / "clear.tif", east)
    assert (labels != segment(clear, model=model).labels).any()

"""The land-cover preset on generated scenes whose classes are known."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from swarmseg import segment

pytestmark = pytest.mark.filterwarnings("error")

# Blue, green, red and near infrared: water, forest, pasture, soil and marsh.
SPECTRA = np.array(
    [
        [600, 500, 300, 150],
        [300, 600, 350, 2700],
        [480, 1000, 700, 4000],
        [900, 1200, 1500, 2000],
        [420, 620, 520, 1400],
    ]
)


def patchwork(k, side=120, seed=0):
    fields = gaussian_filter(np.random.default_rng(seed).normal(size=(k, side, side)), (0, 7, 7))
    return fields.argmax(axis=0)


def scene_of(covers, noise=0.06, seed=0):
    rng = np.random.default_rng(seed)
    light = 1 + 0.5 * gaussian_filter(rng.normal(size=covers.shape), 2)[..., None]
    return (SPECTRA[covers] * (light + rng.normal(0, noise, (*covers.shape, 4)))).astype(np.uint16)


def as_covers(labels, covers):
    """Each class takes its commonest cover."""
    table = np.zeros((labels.max() + 1, covers.max() + 1))
    np.add.at(table, (labels, covers), 1)
    return table.argmax(axis=1)[labels]


def agreement(labels, covers):
    return (as_covers(labels, covers) == covers).mean()


@pytest.mark.parametrize("seed", range(3))
def test_creeks_ponds_roads_and_islands_stay(seed):
    covers = 1 + patchwork(2, seed=seed)
    covers[:, :30], covers[100:, 90:] = 0, 3
    before, columns = covers.copy(), np.arange(30, 120)
    covers[(40 + 9 * np.sin(columns / 9)).astype(int), columns] = 0
    covers[70:73, 60:63] = covers[10:13, 100:103] = 0
    covers[20:23, 10:13], covers[80, 30:] = 1, 3
    found = as_covers(segment(scene_of(covers, seed=seed), clusters=6).labels, covers)
    for cover in (0, 1, 3):
        planted = (covers != before) & (covers == cover)
        assert (found[planted] == cover).mean() > 0.85
    assert (found == 0).sum() == pytest.approx((covers == 0).sum(), rel=0.01)


@pytest.mark.parametrize("in_decibels", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_radar_with_bright_targets_is_cut_into_water_and_land(seed, in_decibels):
    rng, is_land = np.random.default_rng(seed), np.indices((96, 96))[1] >= 32
    power = np.where(is_land[..., None], [0.1, 0.02], [0.005, 0.001])
    is_bright = is_land & (rng.random(is_land.shape) < 0.02)
    power[is_bright] *= 10 ** rng.uniform(0.8, 2.5, (is_bright.sum(), 1))
    power *= rng.gamma(4, 1 / 4, power.shape)
    image = (10 * np.log10(power) if in_decibels else power).astype(np.float32)
    assert (segment(image, clusters=2).labels == 1 + is_land).mean() > 0.97


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_signed_cross_terms_of_a_polarimetric_radar_do_not_hide_its_crops(shared_data):
    folder = shared_data / "landcover" / "flevoland-polsar"
    truth = np.array(Image.open(folder / "truth.tif"))
    labels = segment(folder / "image.tif", clusters=15).labels
    assert agreement(labels[truth > 0], truth[truth > 0]) > 0.65


def test_rare_gains_and_losses_in_a_signed_band_stand_out_from_its_noise():
    covers = np.ones((100, 100), int)
    covers[10:28, 10:30], covers[60:80, 50:68] = 0, 2
    image = np.random.default_rng(0).normal(10 * (covers - 1)).astype(np.float32)
    assert (segment(image, clusters=3, preset="landcover").labels == 1 + covers).mean() > 0.995


@pytest.mark.parametrize(
    "settings", [{"preset": "landcover"}, {"preset": "landcover", "merge": 10}]
)
def test_a_few_wild_pixels_take_no_class(settings):
    rng, tissues = np.random.default_rng(0), np.indices((64, 63))[1] // 21
    image = (np.array([200, 600, 1200])[tissues] + rng.normal(0, 30, tissues.shape)).astype("u2")
    image.flat[rng.choice(image.size, 12, replace=False)] = 65_535
    assert (segment(image, clusters=3, **settings).labels == 1 + tissues).mean() > 0.99


def test_a_class_of_wild_pixels_does_not_let_merging_flatten_the_others():
    rng, tissues = np.random.default_rng(0), np.indices((64, 63))[1] // 21
    image = (np.array([200, 600, 1200])[tissues] + rng.normal(0, 30, tissues.shape)).astype("u2")
    image.flat[rng.choice(image.size, 12, replace=False)] = 65_535
    assert agreement(segment(image, clusters=4, merge=10).labels, tissues) > 0.99


@pytest.mark.parametrize("k", [2, 9, 40])
def test_no_class_is_left_empty(k):
    assert len(np.unique(segment(scene_of(patchwork(3)), clusters=k).labels)) == k


def test_an_automatic_k_keeps_river_marsh_and_forest_apart():
    covers = patchwork(5)
    assert agreement(segment(scene_of(covers, 0.1), clusters="auto").labels, covers) > 0.98


def test_noise_that_speckles_plain_clustering_leaves_whole_fields():
    covers = patchwork(5)
    image = scene_of(covers, 0.3)
    assert agreement(segment(image, clusters=5, preset="none").labels, covers) < 0.9
    assert agreement(segment(image, clusters=5).labels, covers) > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "pso", "iterations": 5},
        {"indices": "4/3", "majority": 3},
        {"smoothing": 0},
        {"compress": False, "components": 0},
        {"refinement": "fcm"},
        {"preset": "none", "refinement": "mixture", "scale": "none"},
    ],
)
def test_its_parts_are_ordinary_settings(settings):
    covers = patchwork(4, 60)
    labels = segment(scene_of(covers), clusters=5, **{"preset": "landcover"} | settings).labels
    assert agreement(labels, covers) > 0.97


def test_an_image_that_is_fitted_by_patches_has_one_map_for_any_tiles(monkeypatch):
    monkeypatch.setattr("swarmseg.model.smoothed_sample._PATCHES", 16)
    image = scene_of(patchwork(4, 200))
    image[50:70, :90] = 0
    first, *others = (
        segment(image, nodata=0, clusters=4, tile=tile, cores=cores)
        for tile, cores in [(256, 1), (37, 2), (13, 1)]
    )
    for other in others:
        assert other.model.as_json() == first.model.as_json()
        np.testing.assert_array_equal(other.labels, first.labels)


def hazy(image):
    return (0.85 * image + [160, 110, 70, 30]).astype(np.uint16)


@pytest.mark.parametrize("settings", [{}, {"preset": "none"}, {"indices": "4/3"}])
def test_a_model_on_a_hazy_day_is_reported_and_can_be_adapted(tmp_path, settings):
    covers = patchwork(5)
    own, path = segment(scene_of(covers), clusters=8, **settings), tmp_path / "model.json"
    own.model.save(path)
    again = segment(scene_of(covers), model=path)
    np.testing.assert_array_equal(again.labels, own.labels)
    assert not any("worse" in note for note in again.notes)

    is_flooded = np.indices(covers.shape)[0] < 25
    later = hazy(scene_of(np.where(is_flooded, 0, covers)))
    assert any("adapt=true" in note for note in segment(later, model=path).notes)
    adapted = segment(later, model=path, adapt=True)
    assert (adapted.labels == own.labels)[30:].mean() > 0.9
    assert np.isin(adapted.labels[:25], own.labels[covers == 0]).mean() > 0.99
    adapted.model.save(path)
    np.testing.assert_array_equal(segment(later, model=path).labels, adapted.labels)


def test_other_ground_in_the_same_light_is_not_reported(tmp_path):
    segment(scene_of(patchwork(5)), clusters=5).model.save(tmp_path / "model.json")
    other = scene_of(patchwork(3, seed=1), seed=1)
    assert not any("worse" in note for note in segment(other, model=tmp_path / "model.json").notes)


def test_a_model_of_format_1_with_the_earlier_preset_gives_the_map_that_it_gave():
    stored = Path(__file__).parents[1] / "stored"
    image = scene_of(patchwork(5, 60), 0.2)
    labels = segment(image, model=stored / "model-format-1-components.json").labels
    np.testing.assert_array_equal(labels, Image.open(stored / "map-format-1-components.png"))

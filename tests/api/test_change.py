import csv
from itertools import pairwise

import numpy as np
import pytest
import rasterio
import xarray
from scipy import ndimage
from sklearn.metrics import cohen_kappa_score

from swarmseg import SwarmsegError, segment
from swarmseg.io import readers
from swarmseg.settings import check_settings
from tests import changes
from tests.districts import write_scene

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
BEFORE, AFTER = changes.two_dates()
CLEARED = np.not_equal(*changes.covers())


def change(before=BEFORE, after=AFTER, **settings):
    return segment([before, after], change=True, band_axis="first", **settings)


def write(folder, **dates):
    return [write_scene(folder / f"{name}.tif", pixels) for name, pixels in dates.items()]


@pytest.fixture
def real(shared_data):
    with rasterio.open(shared_data / "scenes/sentinel2_4band.tif") as file:
        return file.read(window=((1100, 1400), (300, 600)))


@pytest.fixture(scope="module")
def taught():
    return change(points=changes.labels())


@pytest.mark.parametrize("noise", [0, 0.05, 0.2])
def test_a_real_scene_in_other_light_is_unchanged(real, noise):
    assert (change(real, changes.in_other_light(real, noise)).labels == 1).mean() > 0.995


@pytest.mark.parametrize("n_clearings", [3, 40])
def test_clearings_planted_in_a_real_scene_have_their_area(real, n_clearings):
    rng, greenness = np.random.default_rng(0), real[3] / real[2]
    woods = np.argwhere(ndimage.minimum_filter(greenness, 12) > np.median(greenness))
    planted, after = np.zeros(greenness.shape, bool), real.copy()
    planted[*rng.choice(woods, n_clearings).T] = True
    planted = ndimage.binary_dilation(planted, iterations=7)
    bare = real[:, real[2] > np.percentile(real[2], 90)]
    after[:, planted] = rng.choice(bare, planted.sum(), axis=1)
    found = change(real, changes.in_other_light(after)).labels > 1
    assert (found != planted).sum() < 0.05 * planted.sum()


@pytest.mark.parametrize(("name", "textbook"), [("taizhou", 92.3), ("bern", 84.7)])
def test_real_pairs_keep_up_with_the_textbook_method(shared_data, name, textbook):
    pair = shared_data / "change" / name
    with rasterio.open(pair / "truth.tif") as file:
        truth = file.read(1)
    found = segment([pair / "before.tif", pair / "after.tif"], change=True).labels
    assert 100 * cohen_kappa_score(found[truth > 0] > 1, truth[truth > 0] == 2) > textbook - 3


def test_equal_dates_show_nothing():
    assert (change(BEFORE, BEFORE).labels == 1).all()
    assert (change(BEFORE * 0 + 7, BEFORE * 0 + 9).labels == 1).all()


def test_files_arrays_and_tiles_give_one_map(tmp_path):
    result = change()
    assert result.names[1] == "unchanged"
    np.testing.assert_array_equal(result.labels > 1, CLEARED)
    from_files = segment(write(tmp_path, b=BEFORE, a=AFTER), change=True, tile=32)
    np.testing.assert_array_equal(from_files.labels, result.labels)
    cubes = [xarray.DataArray(each, dims=["band", "y", "x"]) for each in (BEFORE, AFTER)]
    np.testing.assert_array_equal(segment(cubes, change=True).labels, result.labels)


def test_datasets_and_single_bands_from_xarray_are_dates():
    dates = [
        xarray.Dataset({"red": (("y", "x"), each[2]), "nir": (("y", "x"), each[3])})
        for each in (BEFORE, AFTER)
    ]
    np.testing.assert_array_equal(segment(dates, change=True).labels["labels"] > 1, CLEARED)
    np.testing.assert_array_equal(segment([x.red for x in dates], change=True).labels > 1, CLEARED)


@pytest.mark.parametrize("unit", [np.float32, np.log10])
def test_radar_shows_a_flood_through_its_speckle(unit):
    speckle = np.random.default_rng(0).gamma(4.4, 1 / 4.4, (3, 2, 120, 120))
    dry = 0.1 + 0.06 * changes.covers()[0]
    before, again, flooded = unit(
        speckle * np.array([dry, dry, np.where(CLEARED, 0.005, dry)])[:, None]
    )
    assert (change(before, again, roles="vv,vh").labels == 1).mean() > 0.995
    assert ((change(before, flooded, roles="vv,vh").labels > 1) != CLEARED).sum() < 100


def test_an_index_of_one_date_alone_is_refused():
    with pytest.raises(SwarmsegError, match="same features on both dates"):
        change(indices="4/3")


def test_a_gap_on_either_date_is_nodata():
    before, after = np.ma.array(BEFORE), np.ma.array(AFTER)
    before[:, 100:], after[:, :, :10] = np.ma.masked, np.ma.masked
    expected = np.ma.getmaskarray(before + after)[0]
    np.testing.assert_array_equal(change(before, after).labels == 0, expected)


def test_dates_on_other_grids_are_compared_where_they_overlap(tmp_path):
    paths = [*write(tmp_path, a=BEFORE), write_scene(tmp_path / "b.tif", AFTER[..., 15:], left=15)]
    labels = segment(paths, change=True).labels
    assert ((labels > 0).sum(), (labels > 1).sum()) == (120 * 105, 500)


@pytest.mark.parametrize("shift", [(1, -2), (-0.7, 1.3)])
def test_a_small_shift_is_measured_and_corrected(shift):
    after = ndimage.shift(AFTER.astype(float), (0, *shift), mode="nearest").astype(np.float32)
    result = change(after=after)
    words = result.notes[0].split("A shift of ")[1].split()
    assert [float(words[0]), float(words[4])] == pytest.approx(shift, abs=0.15)
    assert (result.labels[~ndimage.binary_dilation(CLEARED)] > 1).mean() < 0.002
    counts = np.bincount(result.labels.ravel())
    assert counts[0] == 120**2 - np.prod(120 - abs(np.round(shift)))
    assert [row["pixels"] for row in result.classes] == counts[1:].tolist()
    assert np.isfinite(result.scores["psnr"])
    np.testing.assert_array_equal(change(after=after, tile=32).labels, result.labels)


def test_a_large_shift_is_refused():
    with pytest.raises(SwarmsegError, match=r"shifted by 7\.0 pixels down"):
        change(after=np.roll(AFTER, 7, axis=1))


def test_like_sensors_are_compared_by_the_bands_that_both_have(tmp_path):
    paths = write(tmp_path, a=BEFORE, b=AFTER[:0:-1])
    for path, names in zip(paths, ["blue green red nir", "nir red green"], strict=True):
        with rasterio.open(path, "r+") as file:
            file.descriptions = names.split()
    result = segment(paths, change=True, indices="ndvi")
    assert result.model.bands.roles == ["green", "red", "nir"] * 2
    np.testing.assert_array_equal(result.labels > 1, CLEARED)


@pytest.mark.parametrize(
    "names",
    [
        ["before", "after"],
        ["z_2019", "m_2020", "a_2021"],
        ["S2B_20200630", "S2A_20200705"],
        ["prefire_2020", "postfire_2020"],
        ["t2", "t10"],
    ],
)
def test_each_step_runs_from_one_date_to_the_next(tmp_path, names):
    write(tmp_path, **dict.fromkeys(names, BEFORE))
    settings = check_settings({"change": True})
    [found] = readers.find_inputs(tmp_path, settings)
    steps = {entry.source.name: entry.error for entry in readers.survey(found, settings)}
    assert steps == {f"{a}_to_{b}": None for a, b in pairwise(names)}


@pytest.mark.parametrize(
    ("lefts", "message"),
    [
        ({"2020": 0}, "needs two dates of the same ground, and this image has 1"),
        ({"2020": 0, "2021": 500}, "2020.tif and 2021.tif do not overlap"),
        ({"old": 0, "new": 0}, "cannot tell the order of"),
    ],
)
def test_unusable_dates_name_the_cause(tmp_path, lefts, message):
    for name, left in lefts.items():
        write_scene(tmp_path / f"{name}.tif", BEFORE, left=left)
    with pytest.raises(SwarmsegError, match=message):
        segment(tmp_path, change=True)


def test_a_saved_model_maps_its_own_dates_and_no_others(taught):
    for result in change(), taught:
        np.testing.assert_array_equal(change(model=result).labels, result.labels)
        with pytest.raises(SwarmsegError, match="its own two dates"):
            change(AFTER, BEFORE, model=result)


def test_points_give_covers_and_transitions(taught, tmp_path):
    before, after = (changes.COVERS[each] for each in changes.covers())
    expected = np.where(CLEARED, "forest to cleared", before)
    assert (np.array(["", *taught.names.values()])[taught.labels] == expected).mean() > 0.99
    taught.save(tmp_path, memberships=True)
    with (tmp_path / "transitions.csv").open(newline="") as table:
        pixels = {(x["before"], x["after"]): int(x["pixels"]) for x in csv.DictReader(table)}
    assert len(pixels) == 9
    for (first, second), n in pixels.items():
        assert n == pytest.approx(((before == first) & (after == second)).sum(), rel=0.05, abs=5)


def test_the_guide_says_on_which_date_a_label_looks_wrong():
    labels = changes.labels()
    wrong = next(row for row in labels if row["after"] == "forest")
    wrong["after"] = "water"
    notes = " ".join(change(points=labels).notes)
    assert f"water at row {wrong['row']}, column {wrong['column']} (after) looks like" in notes


def test_labels_make_no_transition_where_the_images_agree():
    result = change(BEFORE, changes.in_other_light(BEFORE), points=changes.labels())
    assert {result.names[number] for number in np.unique(result.labels)} == {*changes.COVERS}


def test_labels_may_say_only_whether_a_place_changed():
    rows = [
        {"row": x["row"], "column": x["column"]}
        | {"class": "unchanged" if x["before"] == x["after"] else "loss"}
        for x in changes.labels()
    ]
    assert change(points=rows).names == {1: "unchanged", 2: "loss"}


def test_questions_and_samples_seek_out_a_rare_change(taught):
    for result in change(), taught:
        assert any(CLEARED[row["row"], row["column"]] for row in result.ask(8))
        assert 45 <= sum(CLEARED[row["row"], row["column"]] for row in result.sample(200)) <= 105

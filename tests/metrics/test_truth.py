import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from scipy.io import savemat
from skimage import data
from sklearn.metrics import confusion_matrix, rand_score

from swarmseg.core.raster import Georeference
from swarmseg.settings.scoring import Scoring
from tests.metrics.cases import judge, make_case

ROWS, COLUMNS = np.mgrid[:60, :90]
TRUE = (COLUMNS > 25 + ROWS // 4).astype(np.uint8) + (COLUMNS > 65)
LABELS = np.array([3, 1, 2], np.uint8)[np.roll(TRUE, 2, axis=1)] * (ROWS > 3)
ACCURACY = (np.roll(TRUE, 2, axis=1) == TRUE)[LABELS > 0].mean()
COLOURS = np.array([[0, 0, 0], [0, 200, 60], [255, 128, 0]], np.uint8)
TRANSFORM = [10, 0, 500_000, 0, -10, 4_000_000]


def against(path, image="a.png", **settings):
    info = {"georeference": Georeference(rasterio.CRS.from_epsg(32618).wkt, TRANSFORM)}
    case = make_case(LABELS[None], LABELS, [1, 2, 3], 16, info, truth=path, image=image)
    return judge(case, **{"metrics": "psnr"} | settings)


def save_geotiff(path, bands, crs="EPSG:32618", transform=TRANSFORM, **more):
    count, height, width = bands.shape
    place = {"crs": crs, "transform": rasterio.Affine(*transform)}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=bands.dtype, **place, **more
    ) as file:
        file.write(bands)


def save_palette(path):
    picture = Image.fromarray(TRUE)
    picture.putpalette(COLOURS.ravel().tolist())
    picture.save(path)


FORMS = {
    "grey.png": lambda path: Image.fromarray(TRUE).save(path),
    "grey_as_colour.png": lambda path: Image.fromarray(TRUE).convert("RGB").save(path),
    "palette.png": save_palette,
    "colour.bmp": lambda path: Image.fromarray(COLOURS[TRUE]).save(path),
    "colour.tif": lambda path: save_geotiff(path, COLOURS.T[:, TRUE]),
    "float.tif": lambda path: save_geotiff(path, TRUE[None] * 0.5 - 1),
    "wide.npy": lambda path: np.save(path, TRUE.astype(np.int64) * 10**10),
    "array.mat": lambda path: savemat(path, {"groundTruth": TRUE}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_labels_gives_the_same_confusion(tmp_path, name):
    FORMS[name](tmp_path / name)
    evaluation = against(tmp_path / name)
    assert evaluation.truth_error is None
    expected = confusion_matrix(TRUE[LABELS > 0], LABELS[LABELS > 0] - 1)
    assert evaluation.truth["confusion"] == expected.tolist()
    assert evaluation.truth["stands_for"] == [1, 2, 0]
    assert evaluation.scores["accuracy"] == pytest.approx(ACCURACY)


def test_a_reference_of_many_tiles_adds_up(tmp_path):
    true, labels = (np.tile(each, (1, 30)) for each in (TRUE, LABELS))
    true[:, 2500:] = 7
    np.save(tmp_path / "a.npy", true)
    case = make_case(labels[None], labels, [1, 2, 3], truth=tmp_path / "a.npy")
    expected = [np.bincount(labels[true == each], minlength=4)[1:] for each in (0, 1, 2, 7)]
    np.testing.assert_array_equal(judge(case, metrics="ari").truth["confusion"], expected)


@pytest.mark.parametrize(
    ("name", "ignore", "left"),
    [
        ("grey.png", "0", ["1", "2"]),
        ("grey_as_colour.png", 1, ["#000000", "#020202"]),
        ("palette.png", 2, ["0", "1"]),
        ("palette.png", "#FF8000", ["0", "1"]),
        ("colour.bmp", [255, 128, 0], ["#000000", "#00c83c"]),
        ("float.tif", -1, ["-0.5", "0"]),
    ],
)
def test_the_ignored_label_is_left_out(tmp_path, name, ignore, left):
    FORMS[name](tmp_path / name)
    assert against(tmp_path / name, truth_ignore=ignore).truth["labels"] == left


@pytest.mark.parametrize("text", ["red", "1.5", "256,0,0", "1,2"])
def test_a_label_to_ignore_is_a_number_or_a_colour(text):
    with pytest.raises(ValueError, match="whole number, or a colour"):
        Scoring(truth_ignore=text)


def test_the_nodata_of_the_reference_is_left_out(tmp_path):
    save_geotiff(tmp_path / "a.tif", TRUE[None], nodata=1)
    assert against(tmp_path / "a.tif").truth["labels"] == ["0", "2"]


@pytest.mark.parametrize("mask", [COLOURS[TRUE], TRUE * 120], ids=["colour", "grey"])
def test_the_noise_of_jpeg_makes_no_classes(tmp_path, mask):
    Image.fromarray(mask).save(tmp_path / "a.jpg", quality=80)
    evaluation = against(tmp_path / "a.jpg")
    assert evaluation.truth["stands_for"] == [1, 2, 0]
    assert evaluation.scores["accuracy"] == pytest.approx(ACCURACY, abs=0.01)
    assert "noisy" in evaluation.notes[0]
    assert against(tmp_path / "a.jpg", truth_ignore="0,0,0").truth["stands_for"] == [0, 1, 2]


def test_noise_is_found_in_a_lossless_file_too(tmp_path):
    noise = np.random.default_rng(0).integers(-3, 4, (60, 90, 3))
    Image.fromarray((COLOURS[TRUE] + noise).clip(0, 255).astype(np.uint8)).save(tmp_path / "a.png")
    assert against(tmp_path / "a.png").scores["accuracy"] == pytest.approx(ACCURACY)


def test_close_colours_and_thin_classes_of_a_clean_mask_stay_apart(tmp_path):
    mask = np.zeros((60, 90, 3), np.uint8)
    mask[..., 2] = COLUMNS // 10
    mask[30], mask[40, 40] = (255, 0, 0), (0, 255, 0)
    Image.fromarray(mask).save(tmp_path / "a.png")
    assert len(against(tmp_path / "a.png").truth["labels"]) == 11


def test_each_page_takes_the_same_page_of_the_reference(tmp_path):
    Image.fromarray(TRUE).save(tmp_path / "a.tif", append_images=[Image.fromarray(LABELS)])
    pages = [against(tmp_path / "a.tif", f"a.tif#{page}") for page in (1, 2, 3)]
    assert [page.scores["accuracy"] for page in pages[:2]] == pytest.approx([ACCURACY, 1])
    assert "2 images" in pages[2].truth_error


def test_annotators_are_compared_with_connected_regions(tmp_path):
    cells = np.empty((1, 2), object)
    cells[0] = [{"Segmentation": each + 1, "Boundaries": 0 * each} for each in (TRUE, 0 * TRUE)]
    savemat(tmp_path / "a.mat", {"groundTruth": cells})
    regions = np.where(COLUMNS < 2, 4, LABELS)[LABELS > 0]  # the roll cuts class 2 in two
    expected = np.mean([rand_score(each[LABELS > 0], regions) for each in (TRUE, 0 * TRUE)])
    assert against(tmp_path / "a.mat").scores["pri"] == pytest.approx(expected)


SHIFTED = [10, 0, 500_010, 0, -10, 4_000_000]
UNUSABLE = {
    "size is 89 x 60": lambda path: save_geotiff(path, TRUE[None, :, 1:]),
    "CRS is EPSG:32619": lambda path: save_geotiff(path, TRUE[None], "EPSG:32619"),
    "1.0 pixels from": lambda path: save_geotiff(path, TRUE[None], transform=SHIFTED),
    "5 bands": lambda path: save_geotiff(path, np.stack([TRUE] * 5)),
    "no map of classes": lambda path: save_geotiff(path, ROWS[None] + COLUMNS / 90),
    "no mask": lambda path: tifffile.imwrite(path, data.astronaut()[:480:8, :450:5]),
    "from 0 to 255": lambda path: save_geotiff(path, COLOURS.T[:, TRUE] * np.uint16(257)),
    "labels none": lambda path: save_geotiff(path, 0 * TRUE[None], nodata=0),
    "empty": lambda path: path.touch(),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_reference_costs_only_its_own_scores(tmp_path, cause):
    UNUSABLE[cause](tmp_path / "a.tif")
    evaluation = against(tmp_path / "a.tif")
    assert cause in evaluation.truth_error
    assert evaluation.truth is None
    assert evaluation.scores["psnr"] == "inf"


def test_a_damaged_mat_file_is_reported(tmp_path):
    savemat(tmp_path / "a.mat", {"groundTruth": TRUE})
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes()[:300])
    assert "a.mat cannot be used" in against(tmp_path / "a.mat").truth_error

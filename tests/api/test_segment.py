import dask.array as da
import numpy as np
import pytest
import xarray as xr
from skimage.color import rgb2lab
from sklearn.metrics import pairwise_distances_argmin_min

from swarmseg import SwarmsegError, segment
from tests.rasters import stripes
from tests.workflows import CHECKOUT, textured


@pytest.fixture(scope="module")
def image():
    return np.moveaxis(textured(80), 0, 2)


@pytest.fixture(scope="module")
def plain(image):
    return segment(image, clusters=6, nodata=0)


def test_the_objective_is_in_z_scores_for_a_multiband_image(image):
    plain = segment(image, clusters=6, nodata=0, preset="none")
    pixels = image[image[..., 0] > 0].astype(float)
    nearest, distances = pairwise_distances_argmin_min(
        pixels / pixels.std(0), plain.centres / pixels.std(0)
    )
    np.testing.assert_array_equal(plain.labels[image[..., 0] > 0], nearest + 1)
    assert plain.objective == pytest.approx(np.mean(distances**2), rel=1e-5)


def test_nan_and_infinity_spoil_no_centre():
    pixels, classes = stripes([40, 200], dtype=np.float32)
    pixels[1, 0, 0], pixels[:, 5, 30], classes[5, 30] = np.nan, np.inf, 0
    np.testing.assert_array_equal(segment(pixels, clusters=2, band_axis="first").labels, classes)


def test_a_result_does_not_depend_on_what_ran_before(image, plain):
    np.random.seed(1)  # noqa: NPY002
    segment(image[::2], clusters=3, method="pso")
    np.testing.assert_array_equal(
        segment(image, clusters=6, nodata=0, tile=7).centres, plain.centres
    )


@pytest.mark.parametrize("settings", [{}, {"sieve": 20, "majority": 3}])
def test_a_dask_array_gives_lazy_labels_equal_to_numpy_s(image, settings):
    read = []
    lazy = da.from_array(image, (30, 50, 4)).map_blocks(
        lambda block: read.append(1) or block, meta=image[:0]
    )
    result = segment(lazy, clusters=6, nodata=0, **settings)
    eager, n_read = segment(image, clusters=6, nodata=0, **settings), len(read)
    assert result.labels.chunks == lazy.chunks[:2]
    np.testing.assert_array_equal(result.labels.compute(), eager.labels)
    assert settings or len(read) > n_read
    assert result.objective == pytest.approx(eager.objective)


def test_margins_do_not_compute_a_dask_array_s_chunks_nine_times():
    image, read = np.moveaxis(textured(320), 0, 2), []
    lazy = da.from_array(image, (64, 64, 4)).map_blocks(
        lambda block: read.append(1) or block, meta=image[:0]
    )
    result = segment(lazy, preset="landcover", tile=64)
    read.clear()
    labels = result.labels.compute(scheduler="synchronous")
    assert len(read) <= 2 * lazy.npartitions
    np.testing.assert_array_equal(labels, segment(image, preset="landcover").labels)


def test_xarray_objects_keep_their_kind_coordinates_band_names_and_nodata(image, plain):
    coordinates = {
        "band": list("abcd"),
        "y": np.arange(80)[::-1],
        "x": np.arange(80),
        "spatial_ref": 0,
    }
    cube = xr.DataArray(
        np.moveaxis(image, 2, 0), coordinates, ("band", "y", "x"), attrs={"_FillValue": 0}
    )
    labels = segment(cube.chunk(y=40), clusters=6).labels
    assert (labels.dims, set(labels.coords)) == (("y", "x"), {"y", "x", "spatial_ref"})
    assert isinstance(labels.data, da.Array)
    np.testing.assert_array_equal(labels, plain.labels)

    dataset = xr.Dataset({name: cube.sel(band=name, drop=True) for name in "abcd"})
    chosen = segment(dataset, clusters=6, bands="d,b")
    expected = segment(image[..., [3, 1]], clusters=6, nodata=0)
    np.testing.assert_array_equal(chosen.labels["labels"], expected.labels)


@pytest.mark.parametrize("preset", ["none", "landcover"])
def test_a_saved_model_gives_its_own_image_the_same_map(image, tmp_path, preset):
    fitted = segment(image, clusters=6, nodata=0, preset=preset, bands=[1, 2, 4])
    fitted.model.save(tmp_path / "model.json")
    applied = segment(image, model=tmp_path / "model.json")
    np.testing.assert_array_equal(applied.labels, fitted.labels)
    assert applied.evaluations == 0
    with pytest.raises(SwarmsegError, match="was fitted to band_1, band_2, band_4"):
        segment(image, model=tmp_path / "model.json", bands=[4, 2, 1])


def test_a_model_of_format_1_opens():
    pixels, classes = stripes([40, 120, 200])
    result = segment(np.moveaxis(pixels, 0, 2), model=CHECKOUT / "tests/stored/model-format-1.json")
    np.testing.assert_array_equal(result.labels, classes)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1}'])
def test_a_file_that_is_no_model_is_refused(image, tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(SwarmsegError, match="is not a model"):
        segment(image, model=tmp_path / "model.json")


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((4, 64, 64), {}, "band_axis"),
        ((200, 145, 145), {}, "band_axis"),
        ((8, 8), {"clusters": [2, 3]}, "one method, one k"),
        ((8, 8), {"polygons": True}, "belongs to the workflow"),
    ],
)
def test_what_segment_cannot_mean_is_refused(shape, settings, message):
    with pytest.raises(SwarmsegError, match=message):
        segment(np.zeros(shape), **settings)


def test_unnamed_xarray_dimensions_are_not_guessed_wrong(image, plain):
    cube = xr.DataArray(np.moveaxis(image, 2, 0), attrs={"long_name": tuple("abcd")})
    with pytest.raises(SwarmsegError, match="band_axis"):
        segment(cube)
    result = segment(cube, clusters=6, nodata=0, band_axis="first")
    np.testing.assert_array_equal(result.labels, plain.labels)
    assert result.model.bands.names == list("abcd")


def test_a_model_refuses_floats_in_other_units_but_not_a_darker_scene(image, tmp_path):
    segment(image.astype(float), nodata=0).model.save(tmp_path / "model.json")
    assert segment(image / 10, model=tmp_path / "model.json").labels.max() > 0
    with pytest.raises(SwarmsegError, match="units"):
        segment(image / 10_000, model=tmp_path / "model.json")


def test_a_few_far_off_values_do_not_end_fcm_early():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 3, (60, 60)) * 0.2 + rng.normal(0.1, 0.02, (60, 60))
    values[:3] = -9999
    centres = segment(
        values, clusters=4, method="pso-fcm", population=np.int64(20), nodata="none"
    ).centres
    np.testing.assert_allclose(centres[1:, 0], [0.1, 0.3, 0.5], atol=0.005)


def test_denoising_does_not_change_what_white_is():
    picture = np.moveaxis(stripes([40, 120, 200], noise=0)[0], 0, 2)
    centres = segment(picture, preset="photo").model.classifier.centres
    lightness = np.sort(centres[:, 0])
    np.testing.assert_allclose(lightness[[0, -1]], rgb2lab(picture[0, [0, -1]])[:, 0], atol=0.01)


def test_a_model_in_cielab_refuses_an_image_that_is_no_picture(image, tmp_path):
    segment(image[..., :3], colour_space="auto").model.save(tmp_path / "model.json")
    with pytest.raises(SwarmsegError, match="multiband image"):
        segment(image, model=tmp_path / "model.json", bands="1,2,3")

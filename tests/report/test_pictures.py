import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, ImageColor

from swarmseg.core.raster import Tile
from swarmseg.report.cards import embed
from swarmseg.report.pictures import write_picture, write_preview
from tests.rasters import MemoryRaster, stripes
from tests.report.records import colours

pytestmark = pytest.mark.filterwarnings("error")


def picture(folder, pixels, valid):
    write_picture(folder / "a.jpg", Tile(pixels.astype(float), valid), MemoryRaster(pixels).info)
    return np.asarray(Image.open(folder / "a.jpg"), float)


def test_a_dull_photo_keeps_its_colours(tmp_path):
    pixels, labels = stripes([100, 120], noise=0)
    shown = picture(tmp_path, pixels, labels > 0)
    np.testing.assert_allclose(shown[0, [0, -1]], [[100] * 3, [120] * 3], atol=2)


@pytest.mark.parametrize("n_bands", [1, 2, 4, 200])
@pytest.mark.parametrize("filler", [np.nan, -9999])
def test_a_scene_is_stretched_over_its_valid_pixels_and_nodata_is_chequered(
    tmp_path, n_bands, filler
):
    pixels, _ = stripes([1000, 1100, 1200], n_bands, noise=0, dtype=np.float32)
    pixels[:, 16:] = filler
    shown = picture(tmp_path, pixels, pixels[0] > 0)
    middle = 128 if n_bands in (1, 3) else 255 * 0.5**0.65
    np.testing.assert_allclose(shown[0, [0, 176, -1]].mean(axis=1), [0, middle, 255], atol=3)
    assert shown[200:].min() > 190
    assert shown[200:].std() > 10


@pytest.mark.parametrize("k", [2, 255, 300])
def test_a_preview_has_each_class_in_its_colour_and_clear_nodata(tmp_path, k):
    write_preview(tmp_path / "a.png", np.arange(k + 1)[None], colours(k))
    shown = np.asarray(Image.open(tmp_path / "a.png").convert("RGBA"))[0]
    assert shown[0, 3] == 0
    assert shown[1:].tolist() == [[*ImageColor.getrgb(each), 255] for each in colours(k)]


@pytest.mark.parametrize("k", [4, 300])
def test_a_shrunken_map_fits_its_allowance_and_has_no_new_colour(tmp_path, k):
    labels = np.random.default_rng(0).integers(0, k + 1, (300, 400))
    write_preview(tmp_path / "a.png", labels, colours(k))
    content = b64decode(embed(tmp_path / "a.png", 9000).uri.partition(",")[2])
    before, after = (
        {colour for _, colour in Image.open(file).convert("RGBA").getcolors(1000)}
        for file in (tmp_path / "a.png", io.BytesIO(content))
    )
    assert 2000 < len(content) <= 9000
    assert after <= before
    assert (0, 0, 0, 0) in after

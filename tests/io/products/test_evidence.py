"""Real downloads and items, and the order in which evidence of sensor and units counts."""

import json
import math
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import rasterio

from swarmseg import segment
from swarmseg.core.errors import InputError
from swarmseg.io import readers
from swarmseg.io.readers.bands.band_names import date_in
from swarmseg.settings import Settings
from tests.io.products import generated as made
from tests.io.products.generated import CLEAR, CLOUD, FILL, SHADOW, stored
from tests.io.products.test_products import SIX, TEN, assert_is_the_ground
from tests.io.readers.helpers import grid, images_in, open_file, read, whole, write

HLS = [*TEN[:6], "nirbroad", "nir", *TEN[8:]]
FOUR = {"B02": "blue", "B03": "green", "B04": "red", "B08": "nir"}


def by_sun(gain, offset, elevation):
    return np.divide([gain, offset], math.sin(math.radians(elevation)))


# The roles, the date, and the first band's gain and offset, as copied from their metadata.
REAL = {
    "downloads/LC08*": (SIX, "2016-01-21", by_sun(2e-5, -0.1, 55.48648300)),
    "downloads/LC09*": (SIX, "2022-02-09", by_sun(2e-5, -0.1, 54.14346217)),
    "downloads/LE07*": (SIX, "2022-03-10", by_sun(1.1848e-03, -0.010618, 39.03303120)),
    "downloads/LT05*": (SIX, "1997-04-06", by_sun(1.2400e-03, -0.003701, 31.98763219)),
    "downloads/*T48LWP*": (TEN, "2021-07-13", (1e-4, 0)),
    "downloads/*T55JGF*": (TEN, "2018-06-17", (1e-4, 0)),
    "downloads/*T01KAB*": (["red", "green", "blue", "nir"], "2023-08-21", (1e-4, -0.1)),
    "stac/cbers/item.json": ([""] * 4, "2018-10-29", (1, 0)),
    "stac/dea_ard/item.json": (SIX, "2020-05-25", (1e-4, 0)),
    "stac/earth_search/item.json": (TEN, "2025-07-31", (1e-4, 0)),
    "stac/hls_s30/item.json": (HLS, "2022-06-15", (1e-4, 0)),
    "stac/pc_mss/item.json": (["green", "red", "nir08", "nir"], "2013-01-07", (0.88504, 1.51496)),
    "stac/pc_s2_baseline0511/item.json": (TEN, "2024-08-25", (1e-4, -0.1)),
}


@pytest.mark.parametrize("pattern", REAL)
def test_a_real_product_is_read_as_its_provider_means_it(shared_data, pattern):
    (path,), (roles, day, factors) = (shared_data / "products").glob(pattern), REAL[pattern]
    info = open_file(path, mask_clouds=False).info
    assert (info.roles, set(info.dates)) == (roles, {day})
    np.testing.assert_allclose([info.gain[0], info.offset[0]], factors, rtol=1e-4)
    is_reflectance = any("are reflectance" in note for note in info.notes)
    assert is_reflectance == ("cbers" not in pattern and "mss" not in pattern)
    if any(name in pattern for name in ("earth_search", "hls", "pc_")):
        assert read(path).valid.mean() == 0.75


def test_an_area_changes_no_value(shared_data):
    (path,) = (shared_data / "products").glob("downloads/*T55JGF*")
    info = open_file(path, area="149.109,-31.432,149.151,-31.397").info
    assert set(info.offset) == {0} and "baseline 02.06" in " ".join(info.notes)


def test_sure_cirrus_is_masked_in_landsats_older_quality_band(shared_data):
    folder = shared_data / "scenes" / "landsat8_cloudy"
    with rasterio.open(folder / "l8_BQA.tif") as file:
        cloud, cirrus = file.read(1) >> 14 == 3, file.read(1) >> 12 & 3 == 3
    np.testing.assert_array_equal(read(folder).valid, ~(cloud | cirrus))
    np.testing.assert_array_equal(read(folder, legacy_products=True).valid, ~cloud)


def test_collection_1_has_its_cirrus_in_other_bits(tmp_path):
    write(tmp_path / "B4.tif", stored("red"))
    write(tmp_path / "BQA.tif", made.flags(2720, 6816, 2976, 1, np.uint16))
    np.testing.assert_array_equal(read(tmp_path).valid, CLEAR)


def test_radiance_gains_give_reflectance(shared_data):
    info = open_file(shared_data / "scenes" / "landsat5_1988").info
    # The almanac puts the sun 1.0129 units away on 14 August.
    red = by_sun(1.044, -2.21398, 49.75588889) * math.pi * 1.0129**2 / 1490
    np.testing.assert_allclose([info.gain[2], info.offset[2]], red, rtol=1e-3)
    assert set(info.dates) == {"1988-08-14"}


def test_digital_earth_australia_is_masked_by_its_own_codes(shared_data, tmp_path):
    folder = shutil.copytree(
        shared_data / "products/stac/dea_ard", tmp_path / "item", copy_function=shutil.copyfile
    )
    codes = np.arange(120 * 120, dtype=np.uint8).reshape(120, 120) % 6
    with rasterio.open(next(folder.rglob("*fmask.tif")), "r+") as file:
        file.write(codes, 1)
    np.testing.assert_array_equal(read(folder / "item.json").valid, np.isin(codes, [1, 4, 5]))


def write_tile(folder, start, brighter=0, offset=0.0):
    for band, role in FOUR.items():
        write(
            folder / f"{start}{band}.tif", stored(role, offset=offset) + ~FILL * np.uint16(brighter)
        )


@pytest.mark.parametrize("offset", [0, -0.1])
@pytest.mark.parametrize(
    "start", ["T33{}_20230704T100031_", "T33{}_20190704T100031_", "S2B_33{}_20230704_0_L2A/"]
)
def test_tiles_of_one_date_have_one_offset(tmp_path, start, offset):
    write_tile(tmp_path, start.format("TVM"), offset=offset)
    write_tile(tmp_path, start.format("TWM"), 1200, offset)
    sources = [entry.source for entry in images_in(tmp_path).values()]
    assert [readers.open_image(one, Settings()).info.offset[0] for one in sources] == [offset] * 2


def test_a_bright_tile_of_which_nothing_is_known_asks_for_its_offset(tmp_path):
    write_tile(tmp_path, "", 2000)
    with pytest.raises(InputError, match=r"reflectance=0.0001,-0.1"):
        open_file(tmp_path)
    assert open_file(tmp_path, reflectance="0.0001,0").info.gain == [1e-4] * 4


def write_item(folder, layers, **properties):
    """`layers` has each asset's pixels, and what the item says of its band."""
    assets = {
        key: {"href": write(folder / f"{key}.tif", pixels).name, "bands": [band]}
        for key, (pixels, band) in layers.items()
    }
    item = {"type": "Feature", "id": folder.name, "properties": properties, "assets": assets}
    (folder / "item.json").write_text(json.dumps(item))
    return folder / "item.json"


@pytest.mark.parametrize("in_floats", [False, True])
def test_factors_that_give_impossible_values_are_not_believed(tmp_path, in_floats):
    said = {"raster:scale": 1e-4, "raster:offset": -0.1}
    units = np.float32(1e-4) if in_floats else np.uint16(1)
    layers = {role: (stored(role) * units, said) for role in SIX}
    flag = {"earthsearch:boa_offset_applied": False}
    item = write_item(tmp_path, layers, platform="sentinel-2b", **flag)
    assert_is_the_ground(open_file(item), SIX, ~FILL)


@pytest.mark.parametrize("keys", [["B5", "B6", "B7", "B8"], ["d", "c", "b", "a"]])
@pytest.mark.parametrize("field", ["eo:common_name", "eo:center_wavelength"])
def test_an_item_of_any_sensor_describes_its_own_bands(tmp_path, keys, field):
    values = SIX[:4] if "name" in field else [0.485, 0.555, 0.66, 0.83]
    layers = {
        key: (stored(role, 2e-4), {field: value, "raster:scale": 2e-4, "nodata": 0})
        for key, role, value in zip(keys, SIX, values, strict=False)
    }
    raster = open_file(write_item(tmp_path / "scene_L4", layers, platform="cbers-4"))
    assert_is_the_ground(raster, SIX[:4], ~FILL)


def test_a_panchromatic_asset_does_not_hide_the_file_of_all_other_bands(tmp_path):
    layers = {"pan": (stored("red"), {}), "ms": (np.stack([stored("red"), stored("nir")]), {})}
    item = json.loads((path := write_item(tmp_path / "a", layers)).read_text())
    item["assets"]["ms"]["bands"] = [{"eo:common_name": "red"}, {"eo:common_name": "nir"}]
    path.write_text(json.dumps(item))
    assert {name: one.n_bands for name, one in images_in(path).items()} == {"a/ms": 2, "a/pan": 1}


def test_a_series_of_items_keeps_its_dates(tmp_path):
    layers, items = {role: (stored(role), {}) for role in ("red", "nir")}, []
    for name, day in ("a", "2024-07-01"), ("b", "2023-05-02"):
        items.append(json.loads(write_item(tmp_path, layers, datetime=f"{day}T10:00Z").read_text()))
        items[-1]["id"] = name
    (tmp_path / "item.json").write_text(json.dumps({"features": items}))
    info = open_file(tmp_path / "item.json", stack="all").info
    assert info.bands_by_date == {"2024-07-01": [0, 1], "2023-05-02": [2, 3]}


@pytest.mark.parametrize(
    "name",
    [
        "LC08_L2SP_190028_20200704_20200913_02_T1_SR_B4.TIF",
        "LC81900282020186LGN00_B4.TIF",
        "HLS.S30.T33TVM.2020186T100031.v2.0.B04.tif",
        "MOD09GA.A2020186.h18v04.061.2020188031234_b01.tif",
        "2020-07-04-00_00_2020-07-04-23_59_Sentinel-2_L2A_B04_(Raw).tiff",
    ],
)
def test_a_products_name_gives_its_date(name):
    assert date_in(name) == "2020-07-04"


def test_the_setting_outranks_a_name_and_a_fragment_names_nothing(tmp_path):
    for number in range(2, 6):
        write(tmp_path / "a" / f"LC08_190028_B{number}.tif", stored("nir"))
        write(tmp_path / "b" / f"CBERS_4_MUX_177_106_L4_BAND{number + 3}.tif", stored("nir"))
    assert open_file(tmp_path / "a", product="landsat7").info.roles == SIX[1:5]
    assert open_file(tmp_path / "b").info.roles == [""] * 4


@pytest.mark.parametrize(
    "name",
    ["MOD09GA.A2020186.h18v04.061_sur_refl_b{:02}.tif", "MCD43A4.A2020186.h18v04_B{:02}.TIF"],
)
def test_modis_has_its_own_roles(tmp_path, name):
    roles = {1: "red", 2: "nir", 3: "blue", 4: "green", 6: "swir1", 7: "swir2"}
    for number, role in roles.items():
        pixels = stored(role, fill=-28672, dtype=np.int16)
        write(
            tmp_path / name.format(number),
            pixels,
            transform=grid(463),
            attributes={"scales": [1e4]},
        )
    assert_is_the_ground(open_file(tmp_path), [*roles.values()], ~FILL)


def test_planets_composite_in_another_file_format_is_masked_haze_and_all(tmp_path):
    folder, none = tmp_path / "order_psscene_analytic_sr_udm2", 0 * CLEAR
    write(folder / "composite_file_format.tif", np.stack([stored(role) for role in SIX[:4]]))
    masks = np.uint8([CLEAR, none, SHADOW, CLOUD, none, none, none, FILL])
    write(folder / "composite_udm2_file_format.tif", masks)
    assert_is_the_ground(open_file(folder), SIX[:4])


def test_the_browsers_mosaics_are_not_taken_to_be_stretched(tmp_path):
    for band, role in FOUR.items():
        write(tmp_path / f"2020-07-01_Sentinel-2_Quarterly_Mosaics_{band}_(Raw).tiff", stored(role))
    raster = open_file(tmp_path)
    assert not raster.info.is_scaled and "Nothing says how" in " ".join(raster.info.notes)
    np.testing.assert_array_equal(whole(raster).valid, ~FILL)


@pytest.mark.parametrize(
    ("name", "dataset", "checksum"),
    [
        ("cbers", "products/stac/cbers/item.json", 3984240083),
        ("hls", "products/stac/hls_s30/item.json", 1469578360),
        ("baseline", "products/stac/pc_s2_baseline0511/item.json", 576706136),
        ("cirrus", "scenes/landsat8_cloudy", 2482837312),
        ("radiance", "scenes/landsat5_1988", 3634879187),
    ],
)
def test_a_model_of_0_2_1_gives_the_map_that_it_gave(shared_data, name, dataset, checksum):
    model = Path(__file__).parents[2] / "stored" / "products" / f"0.2.1-{name}.json"
    assert zlib.crc32(segment(shared_data / dataset, model=model).labels.tobytes()) == checksum

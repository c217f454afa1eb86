"""Microscopes' TIFFs: channels as pages, and the size of a pixel."""

import numpy as np
import pytest
import tifffile

from swarmseg import segment
from swarmseg.core.units import area_unit
from tests.io.readers.helpers import images_in, noise, open_file, read

CHANNELS = ["DAPI", "Opal 520", "Opal 570"]


def write_pages(path, pixels, names, in_description=False):
    with tifffile.TiffWriter(path) as tiff:
        for page, name in zip(pixels, names, strict=True):
            tag = (
                (270, "s", 0, f"<Scan><Name>{name}</Name></Scan>")
                if in_description
                else (285, "s", 0, name)
            )
            tiff.write(page, extratags=[tag], metadata=None)
        tiff.write(noise(8, 10, 3), photometric="rgb", metadata=None)
    return path


@pytest.mark.parametrize("in_description", [False, True])
def test_named_pages_are_the_bands_of_one_image(tmp_path, in_description):
    pixels = noise(3, 32, 40, dtype=np.uint16)
    path = write_pages(tmp_path / "a.tif", pixels, CHANNELS, in_description)
    assert open_file(path).info.band_names == CHANNELS
    np.testing.assert_array_equal(read(path).pixels, pixels)
    np.testing.assert_array_equal(read(f"{path}#2").pixels[0], pixels[1])
    assert len(images_in(path, stack=False)) == 4


@pytest.mark.parametrize("names", [["Page 1", "Page 2"], ["1", "2"], ["scan", "scan"], ["", "a"]])
def test_pages_that_are_only_numbered_stay_apart(tmp_path, names):
    assert len(images_in(write_pages(tmp_path / "a.tif", noise(2, 32, 40), names))) == 3


OME = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": OME},
        {"ome": True, "metadata": OME | {"axes": "CYX"}, "photometric": "minisblack"},
        {"resolution": (20_000, 40_000), "resolutionunit": "centimeter"},
        {"resolution": (50_800, 101_600), "resolutionunit": "inch"},
        {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "um"}},
    ],
)
def test_a_slide_keeps_its_scale_in_areas_and_in_its_map(tmp_path, options):
    pixels = noise(3, 20, 30) if "photometric" in options else noise(20, 30, 3)
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    result = segment(tmp_path / "a.tif", clusters=2, preset="none")
    assert sum(row["area_m2"] for row in result.classes) * 1e12 == pytest.approx(600 * 0.5 * 0.25)
    assert area_unit(sum(row["area_m2"] for row in result.classes)) == ("µm²", 1e12)
    result.save(tmp_path / "map")
    with tifffile.TiffFile(tmp_path / "map" / "labels.tif") as tiff:
        assert tiff.pages.first.get_resolution(tifffile.RESUNIT.CENTIMETER) == pytest.approx(
            (20_000, 40_000)
        )


def test_a_size_to_print_at_is_no_scale(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 30, 3), resolution=(300, 300))
    assert open_file(tmp_path / "a.tif").info.georeference.pixel_metres is None

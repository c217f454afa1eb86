"""A model of 0.2.1 takes values as that version read them."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray

from swarmseg import segment
from tests.io.readers.helpers import images_in, noise
from tests.io.readers.test_slides import CHANNELS, write_pages
from tests.volumes import dicom_slice, save_dicom

MODEL = Path(__file__).parents[2] / "stored" / "model-format-2-grey.json"
PIXELS = noise(20, 24, dtype=np.uint16)


def inverted(folder):
    return save_dicom(
        folder / "a.dcm", dicom_slice(PIXELS, PhotometricInterpretation="MONOCHROME1")
    )


def with_valid_range(folder):
    store = xarray.Dataset({"height": (("y", "x"), PIXELS, {"valid_range": [10, 150]})})
    store.to_zarr(folder / "a.zarr", consolidated=False)
    return folder / "a.zarr"


def named_page(folder):
    return f"{write_pages(folder / 'a.tif', [PIXELS] * 3, CHANNELS)}#2"


@pytest.mark.parametrize("write", [inverted, with_valid_range, named_page])
def test_each_stored_value_goes_to_its_nearest_centre(tmp_path, write):
    centres = np.ravel(json.loads(MODEL.read_text())["centres"])
    labels = segment(write(tmp_path), model=MODEL).labels.reshape(PIXELS.shape)
    np.testing.assert_array_equal(labels, abs(PIXELS[..., None] - centres).argmin(axis=2) + 1)


def test_named_pages_stay_apart(tmp_path):
    named_page(tmp_path)
    assert len(images_in(tmp_path, legacy_products=True)) == 4

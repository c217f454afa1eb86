"""Opening reference labels, and checking that they lie on the image's grid."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import RasterInfo
from swarmseg.io import readers
from swarmseg.io.placing import same_crs
from swarmseg.io.readers.decoder import decoding
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.metrics.case import Case
from swarmseg.metrics.truth_files import Name

_LARGEST_SHIFT = 0.1  # in pixels
_REMEDY = "Resample it to the image's grid, with nearest neighbours."


def read_annotators(path: Path, info: RasterInfo) -> list[np.ndarray]:
    """Each annotator's regions from a BSDS `.mat` file, and none from any other file."""
    if path.suffix.lower() != ".mat":
        return []
    from scipy.io import loadmat, matlab

    with decoding():
        if matlab.matfile_version(path)[0] > 1:  # HDF5, which the benchmark does not use
            return []
        cells = loadmat(path, variable_names=["groundTruth"]).get("groundTruth")
        if cells is None or cells.dtype.kind not in "OV":
            return []
        annotators = [np.asarray(cell["Segmentation"].squeeze()[()]) for cell in cells.flat]
    for segments in annotators:
        _check_size(segments.shape, info)
    return annotators


def open_reference(path: Path, case: Case) -> ImageRaster:
    """One band of labels or three of colours. A reference with one page serves for every page."""
    reference = readers.open_labels(path, Name.of(case.image).page, case.raster.info)
    if reference.info.n_bands not in (1, 3):
        raise InputError(f"It has {reference.info.n_bands} bands: labels have 1, and colours 3.")
    _check_size((reference.info.height, reference.info.width), case.raster.info)
    _check_place(reference.info, case.raster.info)
    return reference


def category_names(path: Path) -> list[str]:
    """The names that GDAL keeps beside a raster, by value from 0."""
    try:
        found = ElementTree.parse(f"{path}.aux.xml").iterfind(".//CategoryNames/Category")
    except (OSError, ElementTree.ParseError):
        return []
    return [(category.text or "").strip() for category in found]


def _check_size(shape: tuple[int, ...], image: RasterInfo) -> None:
    if shape != (image.height, image.width):
        raise InputError(
            f"It is on another grid: its size is {' x '.join(map(str, shape[::-1]))} pixels, and "
            f"the image's is {image.width} x {image.height}. {_REMEDY}"
        )


def _check_place(reference: RasterInfo, image: RasterInfo) -> None:
    """What only one of the two declares is taken to hold for both."""
    its, ours = reference.georeference, image.georeference
    if its.crs and ours.crs and not same_crs(its.crs, ours.crs):
        raise InputError(
            f"It is on another grid: its CRS is {its.crs_name}, and the image's is "
            f"{ours.crs_name}. {_REMEDY}"
        )
    if its.transform and ours.transform:
        corners = [[0, image.width, 0, image.width], [0, 0, image.height, image.height], [1] * 4]
        first, second = np.reshape([its.transform, ours.transform], (2, 2, 3))
        shift = np.abs(np.linalg.pinv(second[:, :2]) @ (first - second) @ corners).max()
        if shift > _LARGEST_SHIFT:
            raise InputError(
                f"It is on another grid: its transform puts it up to {shift:,.1f} pixels from "
                f"the image. {_REMEDY}"
            )

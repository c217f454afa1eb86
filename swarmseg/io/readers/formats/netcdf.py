"""NetCDF. Each variable with rows and columns is an image, and its other axes are the bands."""

import warnings
from pathlib import Path

from swarmseg.core.errors import InputError
from swarmseg.io.readers.decoder import Decoder, Part
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.coordinates import (
    COLUMN_NAMES,
    ROW_NAMES,
    as_degrees,
    is_coordinate,
)
from swarmseg.io.readers.formats.gdal import GdalDecoder, environment, open_dataset


def list_parts(path: str) -> list[Part]:
    with environment(), open_dataset(path, "netCDF") as dataset:
        if dataset.count:
            return [Part()]
        listed = dataset.tags(ns="SUBDATASETS")
    names = [
        name.rpartition(":")[2]
        for key, name in listed.items()
        if key.endswith("_NAME") and not listed[key.replace("NAME", "DESC")].endswith("character)")
    ]
    return [Part(name, name.strip("/")) for name in names if not is_coordinate(name)]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    _check_complete(path)
    pattern = f'NETCDF:"{{}}":{key}' if key else "{}"
    decoder = GdalDecoder(path, "netCDF", pattern)
    with environment():
        tags = decoder.handle.get().tags()
    axes = tags.get("NETCDF_DIM_EXTRA", "").strip("{}")
    if (ROW_NAMES | COLUMN_NAMES).intersection(axes.lower().split(",")):
        raise InputError("Its rows and columns must be its last two axes. Transpose it.")
    if not decoder.header.georeference.is_placed and "NC_GLOBAL#GDAL" not in tags:
        # With no coordinates to go by, GDAL would turn it upside down.
        decoder = GdalDecoder(path, "netCDF", pattern, GDAL_NETCDF_BOTTOMUP="NO")
    header = decoder.header
    is_in_degrees = any(key.endswith("#units") and tags[key] == "degrees_east" for key in tags)
    if is_in_degrees and header.georeference.transform and not header.georeference.crs:
        header.georeference = as_degrees(header.georeference.transform, header.notes)
    if axes and len(header.bands) > 1:
        header.notes.append(f"The steps along `{axes}` are taken as bands.")
    return decoder


def _check_complete(path: str) -> None:
    """GDAL gives zeros for what a classic file lacks. SciPy maps each variable, and so notices."""
    with Path(path).open("rb") as file:
        if file.read(3) == b"CDF":
            from scipy.io import netcdf_file

            warnings.filterwarnings("ignore", "Cannot close a netcdf_file")  # after a failure
            file.seek(0)
            netcdf_file(file, mmap=True).close()

"""NetCDF. Each variable with rows and columns is an image, and its other axes are the bands."""

import warnings
from pathlib import Path

from swarmseg.readers.band_names import is_coordinate
from swarmseg.readers.decoder import Decoder, Part
from swarmseg.readers.formats import BandAxis
from swarmseg.readers.formats.gdal import GdalDecoder, environment, open_dataset


def list_parts(path: str) -> list[Part]:
    with environment(), open_dataset(path, "netCDF") as dataset:
        if dataset.count:
            return [Part()]
        listed = dataset.tags(ns="SUBDATASETS")
    names = [name.rpartition(":")[2] for key, name in listed.items() if key.endswith("_NAME")]
    return [Part(name, name.strip("/")) for name in names if not is_coordinate(name)]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    _check_complete(path)
    decoder = GdalDecoder(path, "netCDF", f'NETCDF:"{{}}":{key}' if key else "{}")
    header = decoder.header
    with environment():
        dataset = decoder.handle.get()
        axes = dataset.tags().get("NETCDF_DIM_EXTRA", "").strip("{}")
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

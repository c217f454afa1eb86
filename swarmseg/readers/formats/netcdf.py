"""NetCDF. Each variable with rows and columns is an image, and its other axes are the bands."""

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
    decoder = GdalDecoder(f'NETCDF:"{path}":{key}' if key else path, "netCDF")
    header = decoder.header
    with environment():
        dataset = decoder.handle.get()
        axes = dataset.tags().get("NETCDF_DIM_EXTRA", "").strip("{}")
    if axes and len(header.bands) > 1:
        header.notes.append(f"The steps along `{axes}` are taken as bands.")
    return decoder

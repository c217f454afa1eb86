"""Arrays in, and the same kind out. Dask and xarray are imported only if the caller uses them."""

import json
import sys
from typing import Any
from uuid import uuid4

import numpy as np

from swarmseg.api.cubes import Described, as_cube, on_each_date, refuse_bands_first
from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch
from swarmseg.core.raster import Georeference, Labels
from swarmseg.core.tiles import Window
from swarmseg.io.placing import Place, window_on
from swarmseg.io.readers import ArrayRaster
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.arrays import guess_axes
from swarmseg.settings import Settings


class Container:
    """A NumPy, Dask or Zarr array, an xarray DataArray, or a Dataset with a variable per band."""

    def __init__(self, image: Any, settings: Settings) -> None:
        xarray = sys.modules.get("xarray")
        self._is_dataset = bool(xarray and isinstance(image, xarray.Dataset))
        self._cube, place, band_axis = None, Georeference(), settings.band_axis
        bands: Described = []
        if xarray and isinstance(image, xarray.DataArray | xarray.Dataset):
            self._cube = as_cube(image, band_axis)
            image, bands, band_axis = self._cube.array.data, self._cube.bands, "last"
            place = self._cube.georeference()
            if settings.change and self._cube.array.dims[-1] == "time":  # one band on each date
                bands = [band | {"date": str(number)} for number, band in enumerate(bands, 1)]
        elif hasattr(image, "getbands"):  # its palette, alpha and orientation would be lost
            raise InputError("Pass a Pillow image's path, or an array of its colours.")
        elif getattr(image, "ndim", 0) == 4 and hasattr(image, "reshape"):
            (image, bands), band_axis = _dates_as_bands(image, band_axis), "first"
        elif not band_axis:
            refuse_bands_first(np.shape(image))
        settings = settings.model_copy(update={"band_axis": band_axis})
        self.raster = ArrayRaster(image, settings, bands, place)
        if settings.area and self._cube and place.transform:  # labels get its window's coordinates
            array = self._cube.array
            window = window_on(Place(array.shape[0], array.shape[1], place), self.raster.info)
            assert window
            self._cube = self._cube._replace(array=array[window.slices])
            image = self._cube.array.data
        self.is_lazy = hasattr(image, "dask")
        if self.is_lazy:
            self._chunks = image.chunks[-2:] if settings.band_axis == "first" else image.chunks[:2]

    def lazy(self, labels: Labels, keep: object) -> Any:
        """A Dask array in the image's chunks, which holds on to `keep` while it exists."""
        import dask.array

        def block(block_info: dict[Any, Any], _keep: object = keep) -> np.ndarray:
            (top, bottom), (left, right) = block_info[None]["array-location"]
            return labels.read(Window(top, left, bottom - top, right - left))

        meta, name = np.empty((0, 0), labels.dtype), f"labels-{uuid4().hex}"
        return dask.array.map_blocks(
            block, chunks=self._chunks, dtype=labels.dtype, meta=meta, name=name
        )

    def wrap(self, labels: Any) -> Any:
        """The labels with the image's coordinates, if it has any."""
        if self._cube is None:
            return labels
        array, _, mapping = self._cube
        ground = array.dims[:2]
        kept = {name: at for name, at in array.coords.items() if set(at.dims) <= set(ground)}
        wrapped = type(array)(labels, kept, ground, "labels", {"_FillValue": 0})
        if mapping:
            wrapped.encoding["grid_mapping"] = mapping
        return wrapped.to_dataset() if self._is_dataset else wrapped


def as_series(dates: Any, band_axis: BandAxis) -> Any:
    """Join two arrays or xarray objects of one grid along a first axis, which is time."""
    if len({(type(one), getattr(one, "shape", None)) for one in dates}) > 1:
        raise InputError("`[before, after]` must be two paths, or two arrays of one kind and size.")
    if hasattr(dates[0], "coords"):
        xarray = sys.modules["xarray"]
        try:
            return xarray.concat(dates, "time", join="exact", coords="different", compat="equals")
        except ValueError as error:
            raise InputError(
                f"The two dates must have one grid and the same bands: {error}"
            ) from None
    series = (np.ma.stack if np.ma.isMaskedArray(dates[0]) else np.stack)(dates)
    return np.expand_dims(series, 1 if band_axis == "first" else 3) if series.ndim == 3 else series


def area_as_file(area: Any) -> tuple[Any, Scratch | None]:
    """Write a GeoDataFrame, a Shapely shape or an array to a file in a temporary folder."""
    is_shape = hasattr(area, "__geo_interface__")
    if not is_shape and getattr(area, "ndim", 0) < 2:
        return area, None
    folder = Scratch()
    if not is_shape:
        np.save(path := folder.path / "area.npy", np.asarray(area))
    elif hasattr(area, "wkb"):
        (path := folder.path / "area.wkb").write_bytes(area.wkb)
    else:
        content = dict(area.__geo_interface__)
        if crs := getattr(area, "crs", None):
            text = crs.to_wkt() if hasattr(crs, "to_wkt") else str(crs)
            content["crs"] = {"type": "name", "properties": {"name": text}}
        (path := folder.path / "area.geojson").write_text(json.dumps(content, default=str))
    return str(path), folder


def _dates_as_bands(array: Any, band_axis: BandAxis) -> tuple[Any, Described]:
    """From (time, band, y, x), or from (time, y, x, band) if that is said or evident."""
    if guess_axes(array.shape, band_axis)[-1] == "C":
        array = np.moveaxis(array, -1, 1)
    n_dates, n_bands, height, width = array.shape
    dates = [str(number) for number in range(1, n_dates + 1)]
    return array.reshape(-1, height, width), on_each_date([{}] * n_bands, dates)

"""Arrays in, and the same kind out. Dask and xarray are imported only if the caller uses them."""

import sys
from typing import Any
from uuid import uuid4

import numpy as np

from swarmseg.errors import InputError
from swarmseg.raster import Labels
from swarmseg.readers import ArrayRaster
from swarmseg.settings import Settings
from swarmseg.tiles import Window

_BAND_DIMS = {"band", "bands", "c", "channel", "channels", "variable", "wavelength"}
_GROUND_DIMS = {"y", "x", "lat", "lon", "latitude", "longitude", "row", "col", "column"}


class Container:
    """A NumPy, Dask or Zarr array, an xarray DataArray, or a Dataset with a variable per band."""

    def __init__(self, image: Any, settings: Settings) -> None:
        xarray = sys.modules.get("xarray")
        self._is_dataset = bool(xarray and isinstance(image, xarray.Dataset))
        self._cube = None
        bands: list[dict[str, Any]] = []
        if xarray and isinstance(image, xarray.DataArray | xarray.Dataset):
            self._cube, bands = _from_dataset(image) if self._is_dataset else _from_array(image)
            image, settings = self._cube.data, settings.model_copy(update={"band_axis": "last"})
        elif not settings.band_axis:
            _refuse_bands_first(np.shape(image))
        self.raster = ArrayRaster(image, settings, bands)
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
        ground = self._cube.dims[:2]
        kept = {name: at for name, at in self._cube.coords.items() if set(at.dims) <= set(ground)}
        wrapped = type(self._cube)(labels, kept, ground, "labels", {"_FillValue": 0})
        return wrapped.to_dataset() if self._is_dataset else wrapped


def _refuse_bands_first(shape: tuple[int, ...]) -> None:
    if len(shape) == 3 and shape[0] <= 16 and min(shape[1:]) >= max(8 * shape[0], 32):
        raise InputError(
            f"The shape {shape} looks like (bands, height, width). Pass `band_axis='first'`, "
            "or `band_axis='last'` if it is (height, width, bands)."
        )


def _from_array(image: Any) -> tuple[Any, list[dict[str, Any]]]:
    """The array with bands last, and what it says of each band."""
    if image.ndim > 3:
        image = image.squeeze(
            [
                dim
                for dim in image.dims
                if image.sizes[dim] == 1 and str(dim).lower() not in _GROUND_DIMS
            ]
        )
    if image.ndim != 3:
        return image, [_described(image, "")]
    named = [dim for dim in image.dims if str(dim).lower() in _BAND_DIMS]
    others = [dim for dim in image.dims if str(dim).lower() not in _GROUND_DIMS]
    band_dim = (named or others or image.dims)[-1]
    names = [name if isinstance(name, str) else "" for name in image[band_dim].to_numpy().tolist()]
    return image.transpose(..., band_dim), [_described(image, name) for name in names]


def _from_dataset(image: Any) -> tuple[Any, list[dict[str, Any]]]:
    layers = {name: layer for name, layer in image.data_vars.items() if layer.ndim >= 2}
    if len({layer.dims for layer in layers.values()}) != 1:
        raise InputError("A Dataset's variables must share their dimensions. Select the bands.")
    if len(layers) == 1:
        return _from_array(*layers.values())
    cube, _ = _from_array(image[list(layers)].to_dataarray("band"))
    return cube, [_described(layer, str(name)) for name, layer in layers.items()]


def _described(layer: Any, name: str) -> dict[str, Any]:
    """Attributes that xarray has not applied itself."""
    return {
        "name": name,
        "nodata": layer.attrs.get("_FillValue", layer.attrs.get("nodata")),
        "gain": float(layer.attrs.get("scale_factor", 1)),
        "offset": float(layer.attrs.get("add_offset", 0)),
    }

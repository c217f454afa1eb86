"""MATLAB files, in which hyperspectral benchmarks are passed around."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from swarmseg.core.errors import InputError
from swarmseg.io.readers.decoder import Decoder, Part, Shared, check_complete
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.arrays import ArrayDecoder, unnamed
from swarmseg.io.readers.grids.turning import Turned

_TYPES = {"double": "float64", "single": "float32", "logical": "uint8"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}
_SIZE_NAMES = [("nrow", "ncol"), ("h", "w"), ("height", "width"), ("lines", "samples")]
_TAGGED, _HDF5 = 1, 2  # the versions 5 to 7, and 7.3
_TRANSPOSED = 5  # as an orientation
_MOST_OBLONG = 10  # beyond this a matrix is a table, such as spectra or abundances
_FEWEST_BANDS_IN_A_TABLE = 30

Variables = dict[str, tuple[tuple[int, ...], str]]


def list_parts(path: str) -> list[Part]:
    """The cubes; failing those, a matrix of bands by pixels; failing that, grey images."""
    variables = _variables_in(path)
    shapes = {name: shape for name, (shape, _) in variables.items() if sorted(shape)[-2] > 1}
    matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
    names = [name for name, shape in shapes.items() if len(shape) == 3]
    if not names and (size := _declared_size(path, variables)):
        flat = [name for name, shape in matrices.items() if size[0] * size[1] in shape]
        names = sorted(flat, key=lambda name: np.prod(matrices[name]))[-1:]
    names = names or [
        name for name, shape in matrices.items() if max(shape) <= _MOST_OBLONG * min(shape)
    ]
    for name, shape in shapes.items():
        if not names and (len(shape) > 3 or min(shape) >= _FEWEST_BANDS_IN_A_TABLE):
            raise InputError(
                f"Its variable `{name}` has the shape {shape}. Save it as rows x columns x bands, "
                "or, for bands x pixels, add `nRow` and `nCol` and save it with `-v7`."
            )
    return [Part(name, name) for name in names]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    if _version_of(path) == _HDF5:
        return _open_hdf5(path, key)
    variables = _variables_in(path)
    shape, dtype = variables[key]
    size = _declared_size(path, variables)
    if len(shape) == 2 and size and size[0] * size[1] in shape:
        shape = (*size, shape[0] * shape[1] // (size[0] * size[1]))
        decoder = ArrayDecoder(Shared(partial(_load_flat, path, key, size)), shape, dtype, "YXC")
        decoder.header.notes.append(
            f"`{key}` is taken as {shape[2]} bands of {size[0]} rows and {size[1]} columns, "
            "with its pixels in MATLAB's order, column by column."
        )
        return decoder
    return unnamed(Shared(partial(_load, path, key)), shape, dtype, band_axis)


def _variables_in(path: str) -> Variables:
    """The shape and type of each array of numbers."""
    if _version_of(path) == _HDF5:
        return _variables_in_hdf5(path)
    if _version_of(path) == _TAGGED:
        _check_complete(path)
    listed = matlab.whosmat(path, appendmat=False)
    return {name: (shape, _TYPES[kind]) for name, shape, kind in listed if kind in _TYPES}


def _version_of(path: str) -> int:
    return matlab.matfile_version(path, appendmat=False)[0]


def _check_complete(path: str) -> None:
    """SciPy lists the variables that are left in a cut-off file, and says nothing of the rest."""
    size, position = Path(path).stat().st_size, 128
    with Path(path).open("rb") as file:
        is_little_endian = file.read(position).endswith(b"IM")
        while position < size:
            file.seek(position + 4)
            position += 8 + int.from_bytes(file.read(4), "little" if is_little_endian else "big")
    check_complete(size, position)


def _variables_in_hdf5(path: str) -> Variables:
    """GDAL lists arrays of two or more axes. HDF5 has their axes in the opposite order."""
    from swarmseg.io.readers.formats.gdal import environment, open_dataset

    with environment(), open_dataset(path, "HDF5") as dataset:
        if dataset.count:  # an only array is opened without its name
            shape = dataset.width, dataset.height, dataset.count
            return {"": (shape if dataset.count > 1 else shape[:2], "")}
        listed = dataset.tags(ns="SUBDATASETS").values()
    found = (
        re.match(r"\[([\dx]+)\] //(\w+) \(.*(integer|point|character)", text) for text in listed
    )
    return {one[2]: (tuple(map(int, one[1].split("x")))[::-1], "") for one in found if one}


def _open_hdf5(path: str, name: str) -> Decoder:
    from swarmseg.io.readers.formats.gdal import GdalDecoder

    driver, pattern = ("HDF5Image", f'HDF5:"{{}}"://{name}') if name else ("HDF5", "{}")
    return Turned(GdalDecoder(path, driver, pattern), _TRANSPOSED)


def _declared_size(path: str, variables: Variables) -> tuple[int, int] | None:
    if _version_of(path) == _HDF5:
        return None
    scalars = {name.lower(): name for name, (shape, _) in variables.items() if shape == (1, 1)}
    for rows, columns in _SIZE_NAMES:
        if rows in scalars and columns in scalars:
            return int(_load(path, scalars[rows]).item()), int(_load(path, scalars[columns]).item())
    return None


def _load(path: str, name: str) -> Any:
    return matlab.loadmat(path, appendmat=False, variable_names=[name])[name]


def _load_flat(path: str, name: str, size: tuple[int, int]) -> np.ndarray:
    matrix = _load(path, name)
    pixels_first = matrix.T if matrix.shape[1] == size[0] * size[1] else matrix
    return pixels_first.reshape(size[1], size[0], -1).swapaxes(0, 1)

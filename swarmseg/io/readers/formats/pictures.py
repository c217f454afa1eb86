"""JPEG, PNG and other pictures.

Pillow decodes a photo whole, and is quick to import. GDAL takes those that are large, have
sidecars, or have a depth that Pillow would change.
"""

import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io.readers import endings
from swarmseg.io.readers.decoder import (
    CMYK,
    RGB,
    Decoded,
    Decoder,
    Header,
    Part,
    Shared,
    bands_of,
    check_size,
)
from swarmseg.io.readers.formats import BandAxis, identify

_MOST_PIXELS_DECODED_WHOLE = 2**24
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "GIF": "Gif",
    "BMP": "Bmp",
    "PNM": "Ppm",
    "WEBP": "WebP",
    "AVIF": "Avif",
}
_COLOURS = {
    "1": ("",),
    "L": ("",),
    "P": ("",),
    "LA": ("", "alpha"),
    "RGB": RGB,
    "RGBA": (*RGB, "alpha"),
    "CMYK": CMYK,
}


def list_parts(path: str) -> list[Part]:
    driver = identify(path).driver
    if driver == "JPEG":  # further pictures in one are previews, depth maps and gain maps
        return [Part()]
    with _open(path, driver, 0) as picture:
        return [Part(str(frame) if frame else "") for frame in range(_count_frames(picture))]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    driver, frame = identify(path).driver, int(key or 0)
    with _open(path, driver, frame) as picture:
        check_size(picture.height, picture.width, 1, Path(path).stat().st_size)
        decoder: Decoder
        if _count_frames(picture) == 1 and _needs_gdal(picture, path, driver):
            from swarmseg.io.readers.formats.gdal import GdalDecoder

            decoder = GdalDecoder(path, driver)
        else:
            decoder = _Picture(picture, Shared(partial(_decode, path, driver, frame)))
        # PNG's own `getexif` would decode the whole picture to look behind it.
        decoder.header.orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
        if "mp" in picture.info:
            decoder.header.notes.append("Only the main picture of this JPEG is used.")
    return decoder


def _open(path: str, driver: str, frame: int) -> Any:
    """Open a picture by its plugin, as only a global switch lifts `Image.open`'s size limit."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # on faulty EXIF
    plugin = _PLUGINS[driver]
    picture = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(path)
    if frame:
        picture.seek(frame)
    return picture


def _count_frames(picture: Any) -> int:
    return getattr(picture, "n_frames", 1)


def _needs_gdal(picture: Any, path: str, driver: str) -> bool:
    if driver == "AVIF" or (driver, picture.mode) == ("PNM", "1"):
        return False
    if driver in ("PNG", "PNM") and picture.mode not in ("1", "P"):
        unpacking = picture.tile[0].args
        if unpacking not in (picture.mode, (picture.mode, 255)):
            return True
    is_large = picture.height * picture.width > _MOST_PIXELS_DECODED_WHOLE
    return is_large or bool(endings.sidecars_of(path))


def _decode(path: str, driver: str, frame: int) -> np.ndarray:
    with _open(path, driver, frame) as picture:
        if picture.mode == "1":
            return np.asarray(picture)[None].view(np.uint8).clip(max=1)
        pixels = np.empty((len(picture.getbands()), picture.height, picture.width), np.uint8)
        for plane, band in zip(pixels, picture.getbands(), strict=True):
            # Packing one band at a time is quicker than taking interleaved pixels apart.
            packed = picture.tobytes("raw", band) if len(pixels) > 2 else None
            plane.ravel()[:] = np.frombuffer(packed or picture.getchannel(band).tobytes(), np.uint8)
        return pixels


class _Picture(Decoder):
    def __init__(self, picture: Any, pixels: Shared) -> None:
        if picture.mode not in _COLOURS:
            raise InputError(f"Pictures of mode {picture.mode} are not supported. Save it as TIFF.")
        self._pixels = pixels
        bands = bands_of(_COLOURS[picture.mode])
        self.header = Header(picture.height, picture.width, np.dtype(np.uint8), bands)
        transparent = picture.info.get("transparency")
        if picture.mode == "1":
            self.header.bits = 1
        if picture.mode == "P":
            self.header.palette = _read_palette(picture, transparent)
        elif transparent is not None and "A" not in picture.mode:
            highest = 1 if picture.mode == "1" else 255
            self.header.transparent = np.minimum(np.ravel(transparent), highest).tolist()

    def read(self, window: Window, bands: list[int]) -> Decoded:
        pixels = self._pixels.get()[:, *window.slices]
        return Decoded(pixels if bands == list(range(len(pixels))) else pixels[bands])


def _read_palette(picture: Any, transparent: int | bytes | None) -> np.ndarray:
    entries = Image.new("P", (1, 1))  # `picture.getpalette` would decode the picture
    mode, data = picture.palette.getdata()
    entries.putpalette(data, mode)
    palette = np.array(entries.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    if isinstance(transparent, bytes):
        alphas = list(transparent[: len(palette)])
        palette[: len(alphas), 3] = alphas
    elif transparent is not None:
        palette[transparent : transparent + 1, 3] = 0
    return palette

"""An image as one grey band, which is then what is clustered, shown and scored against."""

from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Raster, Tile
from swarmseg.core.tiles import Window

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601, as in MATLAB's rgb2gray and Pillow


def as_grey(raster: Raster, wanted: bool | None) -> Raster:
    return _Grey(raster) if wanted and raster.info.n_bands > 1 else raster


class _Grey(Raster):
    """Whole numbers stay whole, so that a picture keeps its 256 levels."""

    def __init__(self, source: Raster) -> None:
        self.source, self.grid, self.sequential = source, source.grid, source.sequential
        info = source.info
        if info.rgb:
            self.weights = dict(zip(info.rgb, _LUMA, strict=True))
            how = "luma of red, green and blue"
        else:
            self.weights = dict.fromkeys(range(info.n_bands), 1 / info.n_bands)
            how = f"mean of the {info.n_bands} bands"
        self.info = replace(
            info,
            dtype="float32" if info.is_scaled else info.dtype,
            band_names=["grey"],
            gain=[1.0],
            offset=[0.0],
            kind="grey",
            rgb=None,
            roles=[],
            dates=[],
            notes=[*info.notes, f"`grey=true` takes the {how}."],
        )

    def read(self, window: Window) -> Tile:
        (pixels, valid), info = self.source.read(window), self.source.info
        grey = np.zeros(valid.shape)
        for band, weight in self.weights.items():
            stored = np.where(valid, pixels[band], 0).astype(float)
            grey += weight * (stored * info.gain[band] + info.offset[band])
        is_whole = np.dtype(self.info.dtype).kind != "f"
        rounded = np.floor(grey + 0.5) if is_whole else grey
        return Tile(rounded.astype(self.info.dtype)[None], valid)

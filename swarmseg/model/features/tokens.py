"""An image's tokens: one pass of a network over overlapping windows, with a file for each.

The windows follow from the image's size alone. A file is named by the pixels and the weights that
made it, so an interrupted pass goes on where it stopped, and no window is described twice.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from swarmseg.core import parallel
from swarmseg.core.errors import DamagedCacheError, InputError
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.sampling import Sample
from swarmseg.core.tiles import Window
from swarmseg.model.display import display_colours
from swarmseg.model.features.derived import Rescaled
from swarmseg.model.features.network import Network

# Windows of 20 or 48 tokens score no better, nor does an enlarged picture or a second pass at half
# the size. Stopping two layers early saves time, but loses 4 points of IoU.
_LONGEST_SIDE, OVERLAP = 32, 6  # in tokens
_PIXELS_FOR_A_STRETCH = 2**14


@dataclass(frozen=True)
class Tokens:
    image: Raster
    network: Network
    folder: Path
    stretch: list[list[float]]  # each band's value for black, and for white
    size: list[int]  # the rows and columns of tokens
    files: list[str]  # by window; empty for one that has no valid pixel
    step: int = 1  # `image` has every so many pixels of the one that the network saw
    keep: object = None  # such as the owner of a temporary folder

    def attach(self, image: Raster, step: int = 1) -> Raster:
        """Return the same pixels as a raster that carries these tokens."""
        carrier = Rescaled(image, image.info)
        carrier.tokens = replace(self, image=image, step=step)
        return carrier

    @property
    def spans(self) -> tuple[list[range], list[range]]:
        """The rows and the columns of tokens that the windows cover. Each pair is one window."""
        return _spans(self.size[0]), _spans(self.size[1])

    def picture(self, window: Window) -> Tile:
        """Return the colours that the network sees, as (3, height, width) bytes."""
        (pixels, valid), info = self.image.read(window), self.image.info
        if info.dtype == "uint8":  # the tiles of a survey would each get another stretch
            info = replace(info, kind="colour")
        values = info.in_units(np.where(valid, pixels, 0))
        colours = display_colours(values, info, *np.array(self.stretch))
        return Tile(np.moveaxis(colours, -1, 0), valid)

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("network", "stretch", "size", "files")}

    @classmethod
    def from_json(cls, stored: dict[str, Any], image: Raster, folder: Path) -> "Tokens":
        network = Network(*stored["network"])
        return cls(image, network, folder, stored["stretch"], stored["size"], stored["files"])


def embed(image: Raster, sample: Sample, network: Network, folder: Path, title: str) -> Tokens:
    """Run the network on those windows that `folder` does not have yet."""
    if image.info.volume:
        raise InputError("It is a volume, and `embedding` describes only flat pictures.")
    values = image.info.in_units(sample.drawn(_PIXELS_FOR_A_STRETCH).values)
    size = [math.ceil(side / network.patch) for side in image.grid.whole[2:]]
    tokens = Tokens(
        image, network, folder, np.percentile(values, [2, 98], axis=1).tolist(), size, []
    )
    folder.mkdir(parents=True, exist_ok=True)
    windows = list(product(*tokens.spans))
    files = parallel.map_tasks(partial(_describe, tokens), windows, title, image.sequential)
    return replace(tokens, files=list(files))


def load_window(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return a window's (rows, columns, n) tokens, and which of them have valid pixels."""
    try:
        with np.load(path) as stored:
            return stored["tokens"].astype(np.float32), stored["valid"]
    except (BadZipFile, EOFError, OSError, ValueError) as error:
        raise DamagedCacheError(path.parent) from error


def _spans(n_tokens: int) -> list[range]:
    """Cover a side with the fewest windows, all of one size, that overlap enough."""
    count = max(1, math.ceil((n_tokens - OVERLAP) / (_LONGEST_SIDE - OVERLAP)))
    size = math.ceil((n_tokens + (count - 1) * OVERLAP) / count)
    starts = (index * (n_tokens - size) // max(count - 1, 1) for index in range(count))
    return [range(start, start + size) for start in starts]


def _describe(tokens: Tokens, span: tuple[range, range]) -> str:
    (rows, columns), patch = span, tokens.network.patch
    whole = Window(*(patch * n for n in (rows.start, columns.start, len(rows), len(columns))))
    inside = tokens.image.grid.grow(whole, 0)
    colours, valid = tokens.picture(inside)
    if not valid.any():
        return ""
    margins = (0, whole.height - inside.height), (0, whole.width - inside.width)
    colours = np.pad(colours, ((0, 0), *margins), "symmetric")  # a smear would look like a cover
    valid = np.pad(valid, margins, "symmetric")
    content = f"{tokens.network.weights}{valid.shape}".encode(), colours.tobytes(), valid.tobytes()
    path = tokens.folder / f"{hashlib.sha256(b''.join(content)).hexdigest()[:32]}.npz"
    if not path.exists():
        described = tokens.network.describe(colours, valid).astype(np.float16)
        has_pixels = valid.reshape(len(rows), patch, -1, patch).any(axis=(1, 3))
        # Windows with the same pixels may be written at the same time.
        np.savez(unfinished := path.with_stem(uuid4().hex), tokens=described, valid=has_pixels)
        unfinished.replace(path)
    return path.name

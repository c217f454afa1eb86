"""Learned features: the leading components of an image's tokens, carried to its pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.sampling import draw
from swarmseg.core.slices import with_margin
from swarmseg.core.tiles import Window
from swarmseg.kernels.atrous import smooth
from swarmseg.model.features.derived import with_float_bands
from swarmseg.model.features.projected import one_blas_thread, principal_axes, project
from swarmseg.model.features.tokens import OVERLAP, Tokens, load_window

_WINDOWS_FOR_AXES, _TOKENS_FOR_AXES = 256, 2**14
_GAPS, _COLOUR_REACH = (2, 4, 8), 60  # of the smoothing that moves features to the picture's edges
_LONGEST_SIDE = 512  # of a tile, which has many more bands than the image


@dataclass(frozen=True, eq=False)
class Embedding:
    """A projection of the tokens of one network, which no other weights may use."""

    network: str
    weights: str  # their SHA-256
    mean: list[float]
    axes: list[list[float]]  # (n_components, n)

    @classmethod
    def fit(
        cls, images: Sequence[Tokens], n: int, whitening: float, deviation: float
    ) -> "Embedding":
        """Find up to n principal axes, and give all components together this deviation."""
        paths = [each.folder / file for each in images for file in each.files if file]
        picks = draw(len(paths), None, _WINDOWS_FOR_AXES)
        windows = (tokens[valid] for tokens, valid in (load_window(paths[x]) for x in picks))
        drawn = [each[draw(len(each), None, _TOKENS_FOR_AXES // len(picks))] for each in windows]
        centred = np.concatenate(drawn, dtype=float)
        centred -= (mean := centred.mean(axis=0))
        axes = principal_axes(centred.T, None, n, whitening)
        with one_blas_thread():
            axes *= deviation / (np.sqrt((centred @ axes.T).var(axis=0).sum()) or 1)
        return cls(*images[0].network[:2], mean.tolist(), axes.tolist())

    def extend(self, space: Raster, tokens: Tokens | None) -> Raster:
        """Return the space with the learned features after its own."""
        if tokens is None or tokens.network.weights != self.weights:
            found = f"{tokens.network.name} has other weights" if tokens else "this image has none"
            raise InputError(
                f"The model needs the learned features of {self.network} (SHA-256 "
                f"{self.weights[:12]}...), and {found}. Give those weights as `embedding`, or "
                "fit a new model."
            )
        return _Extended(space, _Interpolated(tokens, self))


class _Extended(Raster):
    def __init__(self, space: Raster, learned: "_Interpolated") -> None:
        self.space, self.learned = space, learned
        names = space.info.band_names + learned.info.band_names[3:]
        self.info = with_float_bands(space.info, names, np.dtype(np.float32))
        self.grid, self.sequential = space.grid, space.sequential
        self.random_access = space.random_access
        if space.random_access:
            height, width = (min(x, _LONGEST_SIDE) for x in space.grid[0][2:])
            self.grid = replace(space.grid, tile_height=height, tile_width=width)

    def read(self, window: Window) -> Tile:
        reach = np.full(3, _COLOUR_REACH)
        (own, valid), top = self.space.read(window), 0
        pixels = np.empty((self.info.n_bands, *valid.shape), np.float32)
        pixels[: len(own)] = self.space.info.in_units(np.where(valid, own, 0))
        for tile, inner in with_margin(self.learned, window, sum(_GAPS)):
            part = smooth(*tile, reach, _GAPS, inner)[3:]
            pixels[len(own) :, top : (top := top + part.shape[1])] = part
        return Tile(pixels, valid)


class _Interpolated(Raster):
    """The picture's three colours, and then the components, interpolated between the tokens."""

    def __init__(self, tokens: Tokens, embedding: Embedding) -> None:
        self.tokens, self.embedding, self.spans = tokens, embedding, tokens.spans
        names = ["red", "green", "blue", *(f"learned_{n + 1}" for n in range(len(embedding.axes)))]
        self.info = with_float_bands(tokens.image.info, names, np.dtype(np.float32))
        self.grid, self.random_access = tokens.image.grid, tokens.image.random_access

    def read(self, window: Window) -> Tile:
        step, patch = self.tokens.step, self.tokens.network.patch
        places = [
            ((np.r_[part] * step + 0.5) / patch - 0.5).clip(0, n_tokens - 1)
            for part, n_tokens in zip(window.slices, self.tokens.size, strict=True)
        ]
        rows, columns = (np.union1d(x.astype(int), x.astype(int) + 1) for x in places)
        across = _between(self._blended(rows, columns).swapaxes(1, 2), columns, places[1])
        colours, valid = self.tokens.picture(window)
        return Tile(
            np.concatenate([colours, _between(across.swapaxes(1, 2), rows, places[0])]), valid
        )

    def _blended(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return these tokens' components. Where windows overlap, each fades into the next."""
        sums = np.zeros((1 + len(self.embedding.axes), len(rows), len(columns)), np.float32)
        meeting = map(_overlaps, self.spans, (rows, columns))
        for (row, top, down), (column, left, across) in product(*meeting):
            if file := self.tokens.files[row * len(self.spans[1]) + column]:
                faded = _faded(self.tokens.folder / file, self.embedding)
                sums[:, down, across] += faded[:, top[:, None], left]
        return sums[1:] / np.where(sums[0], sums[0], 1)


def _overlaps(spans: list[range], wanted: np.ndarray) -> Iterator[tuple[int, np.ndarray, slice]]:
    """Yield the index of each span that has some of `wanted`, and where those lie in both."""
    for index, span in enumerate(spans):
        if len(inside := wanted[part := slice(*wanted.searchsorted([span.start, span.stop]))]):
            yield index, inside - span.start, part


@lru_cache(maxsize=512)
def _faded(path: Path, embedding: Embedding) -> np.ndarray:
    """Return a window's weights, which fall towards its border, and its components times those."""
    tokens, valid = load_window(path)
    flat, axes = np.ascontiguousarray(tokens.reshape(valid.size, -1).T), np.array(embedding.axes)
    components = project(flat, np.array(embedding.mean), axes, np.float32)
    ramps = (np.minimum(x, x[::-1]).clip(max=OVERLAP) + 0.5 for x in map(np.arange, valid.shape))
    weights = np.outer(*ramps).astype(np.float32)
    return np.insert(components, 0, 1, axis=0).reshape(-1, *valid.shape) * weights


def _between(values: np.ndarray, known: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate along the second axis, whose entries lie at the whole numbers `known`."""
    below, shares = known.searchsorted(places.astype(int)), (places % 1).astype(np.float32)
    values = np.ascontiguousarray(values)
    return values[:, below] + np.diff(values, axis=1)[:, below] * shares[:, None]

"""Reading an image: one pass that samples it and, if it is slow to decode, stores its pixels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.sampling import Sample, sample_pixels
from swarmseg.core.tiles import Window
from swarmseg.io.store import copy_to_store
from swarmseg.model.bands import Bands

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Decoded:
    """An image that has been read. Its pixels and its sample are opened only when needed."""

    name: str
    info: RasterInfo
    bands: Bands
    n_valid: int
    raster: Callable[[], Raster]
    sample: Callable[[], Sample]
    source: dict[str, Any] | None = None  # its `Source` as JSON, if it comes from files


@dataclass(frozen=True)
class Held(Generic[_Value]):
    """Gives a value that is open already. Unlike a lambda, it can be pickled with a result."""

    value: _Value

    def __call__(self) -> _Value:
        return self.value


def decode(
    name: str,
    source: Raster,
    store: Path | None = None,
    tile: int | None = None,
    on_tile: Callable[[Window, Tile], None] | None = None,
) -> Decoded:
    """Sample an image. With `store`, also copy its pixels there, and read that copy from now on."""
    raster, title = source, f"Decoding {name}".strip()
    if store and not source.in_place:
        raster, sample = copy_to_store(source, store, tile, title, on_tile)
    else:
        sample = sample_pixels(source, None, on_tile, title)
    bands = Bands.of(source.info, sample)
    return Decoded(name, source.info, bands, sample.n_valid, Held(raster), Held(sample))


def embed(image: Decoded, embedding: str, folder: Path, keep: object = None) -> Decoded:
    """Run the network of `embedding` over an image, whose raster then carries the tokens.

    They are kept in `folder`, and `keep` lives as long as they do.
    """
    if embedding == "none":
        return image
    from swarmseg.model.features import tokens
    from swarmseg.model.features.network import Network

    raster, title = image.raster(), f"Embedding {image.name}".strip()
    found = tokens.embed(raster, image.sample(), Network.find(embedding), folder, title)
    return replace(image, raster=Held(replace(found, keep=keep).attach(raster)))

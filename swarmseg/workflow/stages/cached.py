"""What earlier steps left in the cache, in the form that the pipeline takes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from swarmseg.core.errors import DamagedCacheError
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.run import Run
from swarmseg.core.sampling import Sample
from swarmseg.io.store import Chunking, StoredRaster
from swarmseg.io.store.overview import Overview
from swarmseg.model.bands import Bands
from swarmseg.model.preparation import Preparation
from swarmseg.pipeline.reading import Decoded, decode, embed
from swarmseg.workflow.stages.work import Work

STORE, SAMPLE, TOKENS = "image.zarr", "sample.npz", "tokens"


def decoded(work: Work, image: str) -> Decoded:
    """With `embedding`, its raster carries the tokens."""
    plain = without_tokens(work, image)
    if work.plan.settings["embedding"] == "none":
        return plain
    from swarmseg.model.features.tokens import Tokens

    stored, folder = work.result("embed", image), work.layout.pixels(image) / TOKENS

    def raster() -> Raster:
        pixels = plain.raster()
        return Tokens.from_json(stored, pixels, folder).attach(pixels)

    return replace(plain, raster=raster)


def without_tokens(work: Work, image: str) -> Decoded:
    stored, folder = work.result("decode", image), work.layout.pixels(image)
    info = RasterInfo.from_json(stored["info"])

    def raster() -> Raster:
        if stored["chunking"] is None:
            return open_source(work, image)
        return StoredRaster(folder / STORE, info, Chunking(*stored["chunking"]))

    sample = partial(_load_sample, folder / SAMPLE)
    bands, source = Bands(**stored["bands"]), work.plan.images[image].source
    return Decoded(image, info, bands, stored["valid_pixels"], raster, sample, source)


def decoded_even_if_freed(work: Work, image: str) -> Decoded:
    """After `swarmseg clean`, this samples the image again and reads it where it lies."""
    if (work.layout.pixels(image) / SAMPLE).exists():
        return decoded(work, image)
    again, folder = decode(image, open_source(work, image)), work.layout.pixels(image) / TOKENS
    return embed(again, work.plan.settings["embedding"], folder)


def described(work: Work, run: Run, image: Decoded) -> Preparation:
    stored = work.result("describe", image.name, run)
    if stored["has_own_sample"]:
        return Preparation.from_json(stored, _load_sample(feature_sample(work, image.name, run)))
    return Preparation.from_json(stored, image.sample())


def feature_sample(work: Work, image: str, run: Run) -> Path:
    return work.layout.pixels(image) / f"features{work.plan.folder_name('describe', run)}.npz"


def overview_of(work: Work, image: str, info: RasterInfo) -> Overview:
    """It is among the receipts, so that `swarmseg clean` leaves it."""
    return Overview(work.layout.work(image) / "overview.npy", info)


def open_source(work: Work, image: str) -> Raster:
    from swarmseg.io import readers

    source = readers.Source.from_json(work.plan.images[image].source)
    settings = work.settings("decode")
    return readers.preprocessed(readers.open_image(source, settings), settings)


def _load_sample(path: Path) -> Sample:
    try:
        return Sample.load(path)
    except (BadZipFile, EOFError, OSError, ValueError) as error:
        raise DamagedCacheError(path.parent) from error

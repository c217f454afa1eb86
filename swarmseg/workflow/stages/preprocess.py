"""Decode an image once into Zarr, sample it, run any network over it, and work out its scaling."""

from dataclasses import asdict, replace
from functools import cache, partial

from swarmseg.core.errors import EmptyImageError, InputError
from swarmseg.core.run import Run
from swarmseg.io.store import StoredRaster
from swarmseg.pipeline.fitting import describe
from swarmseg.pipeline.reading import decode, embed
from swarmseg.workflow.stages import cached
from swarmseg.workflow.stages.work import Done, Work


def preprocess(work: Work, image: str, _run: None) -> None:
    work.step("decode", image, None, partial(_decode, work, image))
    if work.plan.settings["embedding"] != "none":
        work.step("embed", image, None, partial(_embed, work, image))
    if not work.plan.applies_a_model:
        for run, *_ in work.plan.sharing("describe").values():
            work.step("describe", image, run, partial(_describe, work, image, run))


def _decode(work: Work, name: str) -> Done:
    if work.plan.images[name].is_outside:
        raise EmptyImageError("It lies outside `area`.")
    if error := work.plan.images[name].error:
        raise InputError(error)
    source = cached.open_source(work, name)
    store, sample = (work.layout.pixels(name) / file for file in (cached.STORE, cached.SAMPLE))
    overview = cached.overview_of(work, name, source.info)
    overview.create()
    image = decode(name, source, store, work.settings("decode").tile, overview.write)
    image.sample().save(sample)
    raster = image.raster()
    result = {
        "info": asdict(image.info),
        "bands": image.bands.as_json(),
        "valid_pixels": image.n_valid,
        "chunking": raster.chunking if isinstance(raster, StoredRaster) else None,
    }
    return Done(result, [store, sample])


def _embed(work: Work, name: str) -> Done:
    image, folder = cached.without_tokens(work, name), work.layout.pixels(name) / cached.TOKENS
    tokens = embed(image, work.settings("embed").embedding, folder).raster().tokens
    for outdated in {path.name for path in folder.iterdir()} - set(tokens.files):
        (folder / outdated).unlink()
    return Done(tokens.to_json(), [folder])


def _describe(work: Work, name: str, run: Run) -> Done:
    image, path = cached.decoded(work, name), cached.feature_sample(work, name, run)
    image = replace(image, sample=cache(image.sample))
    described = describe(image, work.settings("describe", name, run))
    if is_new := described.sample is not image.sample():
        described.sample.save(path)
    return Done(described.to_json() | {"has_own_sample": is_new}, [path] if is_new else [])

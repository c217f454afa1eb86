"""Counting the pixels that each class of a new fit shares with each class of an earlier one.

A pixel's earlier class is told by the earlier map, and by the earlier model if the image still has
its bands. Where the two disagree, as on an image of another date, the pixel has no earlier class.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.tiles import Grid, Window
from swarmseg.maps.legend.parts import Images
from swarmseg.maps.legend.stored import MODEL, RECORD, Named, model_code, read_record
from swarmseg.model.classifiers import Classified
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit

_MAP_NAMES = ("labels.tif", "labels.nii.gz", "labels.ome.tif")
_MOST_IMAGES = 16
_N_WINDOWS, _WINDOW_SIDE = 256, 16

Reader = Callable[[Window], np.ndarray]


def spread_windows(info: RasterInfo) -> tuple[list[Window], float]:
    """Choose small windows all over an image, and say how many windows each stands for."""
    grid = Grid.square(info.height, info.width, _WINDOW_SIDE)
    n_windows = min(len(grid), _N_WINDOWS)
    places = (np.arange(n_windows) + np.random.default_rng(0).random(n_windows)) / n_windows
    return [grid[int(place * len(grid))] for place in places], len(grid) / n_windows


def count_overlap(
    old: Named, covers: np.ndarray, new: Model, images: Images, folder: Path | None
) -> tuple[np.ndarray, bool]:
    """Count sampled pixels by new class and earlier cover, and say if an earlier map had a part.

    `covers` has the cover of each earlier class. Row and column 0 are for pixels that have none.
    """
    counts, is_mapped = np.zeros((len(new.centres) + 1, len(covers)), int), False
    paths = chain(_earlier_maps(folder, old) if folder else [], repeat(None))
    mapped_covers = _mapped_covers(folder, covers) if folder else covers
    for (raster, space), path in zip(islice(images(), _MOST_IMAGES), paths, strict=False):
        now = Classified(space, unsplit(new).classifier)
        with ExitStack() as stack:
            read_map = _map_reader(path, raster.info, len(covers) - 1, stack) if path else None
            read_model = _model_reader(old.model, new, raster)
            for window in spread_windows(space.info)[0] if read_map or read_model else []:
                labels = now.read(window)
                mapped = read_map(window) if read_map else np.zeros_like(labels)
                before = mapped_covers.take(mapped, mode="clip")
                if read_model:
                    modelled = covers[read_model(window)]
                    before = modelled * ((mapped == 0) | (before == modelled))
                np.add.at(counts, (labels, before), 1)
                is_mapped |= bool(mapped.any())
    return counts, is_mapped


def _earlier_maps(folder: Path, old: Named) -> Iterator[Path]:
    """Yield the maps of the legend's model: its own or, if it is shared, those of its run."""
    last = read_record(folder)
    try:
        if model_code(last.model if last else Model.load(folder / MODEL)) != model_code(old.model):
            return
    except InputError:
        return
    folders = [folder]
    models = next((parent for parent in folder.parents if parent.name == "models"), None)
    if models and not any(folder.glob("labels.*")):
        maps = models.with_name("maps") / folder.parent.relative_to(models)
        folders = sorted(path for path in maps.rglob("*") if path.name == folder.name)
    written = (folder / RECORD).stat().st_mtime if last else 0
    for path in (each / name for each in folders for name in _MAP_NAMES):
        if path.exists() and path.stat().st_mtime >= written:  # or its run stopped halfway
            yield path


def _mapped_covers(folder: Path, covers: np.ndarray) -> np.ndarray:
    """A class of the map is no one cover if a merge in it has been undone since."""
    mapped, last = covers.copy(), read_record(folder)
    if last and len(last.model.centres) == len(covers) - 1:
        targets = np.array([0, *last.legend.targets])
        mapped[targets[covers[targets] != covers]] = 0
    return mapped


def _map_reader(path: Path, info: RasterInfo, n_classes: int, stack: ExitStack) -> Reader | None:
    """Read a map on an image's grid, if both are georeferenced or else have the same size."""
    import rasterio
    from rasterio.vrt import WarpedVRT

    from swarmseg.io.writers.volumes import open_written

    place = info.georeference
    try:
        if place.crs and place.transform and not info.volume:
            source = stack.enter_context(rasterio.open(path))
            grid = {"transform": rasterio.Affine(*place.transform), "crs": place.crs}
            if source.crs:
                warped = WarpedVRT(source, height=info.height, width=info.width, **grid)
                stack.enter_context(warped)
                return lambda window: warped.read(1, window=window.slices)
        labels = open_written(path, n_classes)
    except (InputError, OSError):  # a damaged map is about to be replaced
        return None
    return labels.read if labels.grid.whole[2:] == (info.height, info.width) else None


def _model_reader(old: Model, new: Model, raster: Raster) -> Reader | None:
    """Classify an image with the earlier model, if it has that model's bands and units."""
    from swarmseg.settings import check_settings
    from swarmseg.settings.features import Features

    if old.bands.names != new.bands.names:
        return None
    features = {key: old.settings.get(key) for key in Features.model_fields}
    try:
        settings = check_settings(features | {"preset": "none"}).resolved(raster.info.is_scene)
        old.bands.require(new.bands, settings.colour_space)
        return Classified(old.space(raster, settings), old.classifier).read
    except InputError:
        return None

"""The folders of a run: made absolute, and checked before anything is written."""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from humanfriendly import format_size

from swarmseg.core.errors import RunError, SettingsError
from swarmseg.core.files import LOCK
from swarmseg.core.layout import METRICS, PAPERS, REPORT, SKIPPED, TRACES, VOLUMES, Layout
from swarmseg.core.ownership import guarding, is_as_written
from swarmseg.core.sampling import sample_size
from swarmseg.metrics.truth_files import is_vector
from swarmseg.settings import Settings
from swarmseg.workflow.results.plan import Image, Plan


def with_absolute_paths(settings: Settings) -> Settings:
    """Jobs may start elsewhere. A linked image keeps the name that the user gave it."""
    paths: dict[str, Any] = {"results": settings.results.expanduser().resolve()}
    for key in ("dataset", "truth"):
        if isinstance(path := getattr(settings, key), Path):
            paths[key] = _absolute(path)
    paths["points"] = settings.points and [*map(_absolute, settings.points)]
    if settings.applies_a_model:
        paths["model"] = str(Path(settings.model).expanduser().resolve())
    return settings.model_copy(update=paths)


def _absolute(path: Path) -> Path:
    path = path.expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def check_results_folder(settings: Settings) -> None:
    results = settings.results
    if results.exists() and not results.is_dir():
        raise SettingsError(f"`results` must be a folder, and {results} is a file.")
    written = [results / name for name in ("cache", "logs", "maps", "models", "papers", "study")]
    for key, folder in (("dataset", settings.dataset), ("truth", settings.truth)):
        is_sample = key == "truth" and folder and is_vector(Path(folder))  # drawn beside its map
        if (
            isinstance(folder, Path)
            and not is_sample
            and (folder == results or any(map(folder.is_relative_to, written)))
        ):
            raise SettingsError(
                f"Results in {results} would be written into the `{key}` folder. "
                "Choose another `results` folder."
            )
    if not (results / LOCK).exists() and not any(results.glob("maps/**/model.json")):
        for name in (REPORT, METRICS, SKIPPED, TRACES, VOLUMES, "study", "papers"):
            if (results / name).exists():
                raise SettingsError(
                    f"{results / name} was not written by swarmseg, and a run could overwrite it. "
                    "Move it, or choose another `results` folder."
                )


def cache_bytes(image: Image) -> int:
    """The most that an image's cached pixels and sample take."""
    if image.error:
        return 0
    sampled = min(image.pixels, sample_size(image.n_bands))
    copied = 0 if image.in_place else image.pixels
    return image.pixel_bytes * sampled + (image.pixel_bytes + 1) * copied  # with a byte of mask


def check_disk(plan: Plan, layout: Layout, images: set[str]) -> None:
    """Refuse to start if those of the images that are not cached yet would not fit."""
    new = [plan.images[name] for name in images if not layout.pixels(name).exists()]
    needed, free = sum(map(cache_bytes, new)), shutil.disk_usage(layout.root).free
    if needed > free:
        largest = max(new, key=cache_bytes)
        raise RunError(
            f"The cache needs {format_size(needed)} ({format_size(cache_bytes(largest))} for "
            f"{largest.name}), but {layout.root} has {format_size(free)} free. Choose a `results` "
            "folder on a larger disk or fewer `bands`, or free old caches with `swarmseg clean`."
        )


def written_by(plan: Plan, layout: Layout) -> Iterator[Path]:
    """Yield all that these settings wrote and that nobody has edited, with the cache."""
    from swarmseg.maps.legend import MODEL, is_edited, legend_files

    folders = {layout.root, layout.root / "study", (layout.root / PAPERS).parent}
    for (name, image), run in product(plan.images.items(), plan.runs):
        folders |= {layout.map(each, run) for each in (name, *image.source["pages"])}
        folders.add(plan.model_folder(layout, plan.owner(name), run))
    with guarding(layout.root):
        for folder in filter(Path.is_dir, folders):
            legend = {folder / MODEL, *legend_files(folder)}
            yield from filter(is_as_written, set(folder.iterdir()) - legend)
            if is_as_written(folder / MODEL) and not is_edited(folder):
                yield from legend
    yield from (layout.pixel_caches, layout.cache / "work")

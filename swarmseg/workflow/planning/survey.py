"""The images of a dataset. Headers are read once, so that a repeat run only lists files."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from swarmseg.io import readers
from swarmseg.io.readers.finding.extent import check_some_inside, with_extent
from swarmseg.metrics.truth_files import is_reference
from swarmseg.settings import Settings
from swarmseg.workflow.results.plan import Image
from swarmseg.workflow.results.receipts import version


def find_inputs(dataset: Path | str, settings: Settings) -> list["readers.Input"]:
    if isinstance(dataset, str):  # a URL
        return with_extent(readers.find_inputs(dataset, settings), settings)
    return with_extent(_find_local(dataset, settings), settings)


def _find_local(dataset: Path, settings: Settings) -> list["readers.Input"]:
    """Painted or reference labels that lie among the images are not images themselves."""
    inputs = readers.find_inputs(dataset, settings, _folders_to_leave_out(dataset, settings))
    painted = {path.resolve() for path in settings.points or []}
    inputs = [
        x for x in inputs if not (painted and x.files and Path(x.files[0]).resolve() in painted)
    ]
    if settings.truth is None or not dataset.is_relative_to(settings.truth):
        return inputs
    if settings.stack == "all" or settings.change:
        images = [found for found in inputs[0].members if not is_reference(found.name)]
        return [replace(inputs[0], members=images)]
    return [found for found in inputs if not is_reference(found.name)]


def survey_images(
    inputs: list["readers.Input"], settings: Settings, survey: dict[str, Any], key: str
) -> tuple[dict[str, Image], dict[str, str]]:
    """Return the images, and why each other file is passed over. This updates `survey`.

    `key` stands for the settings and code that reading depends on.
    """
    known = survey.get(key, {})
    surveyed = {}
    for found in inputs:
        entry = known.get(found.name)
        if not entry or entry["version"] != _version(found, entry["more_files"]):
            entry = _survey(found, settings)
        surveyed[found.name] = entry
    images = [Image(*image) for entry in surveyed.values() for image in entry["images"]]
    if settings.area:
        check_some_inside([image.error for image in images])
    # What failed is looked at again next time: the cause may lie outside the file.
    survey.clear()
    survey[key] = {name: entry for name, entry in surveyed.items() if entry["is_readable"]}
    read = {file for entry in surveyed.values() for file in entry["more_files"]}
    # A quality layer is listed as a side file, and then found again by its product.
    unread = (surveyed[found.name] for found in inputs if not (found.reason and found.path in read))
    reasons = {name: why for entry in unread for name, why in entry["passed_over"].items()}
    return {image.name: image for image in images}, reasons


def as_image(header: "readers.Surveyed", files_version: str = "") -> Image:
    return Image(
        name=header.source.name,
        source=asdict(header.source),
        version=files_version,
        pixels=header.height * header.width,
        n_bands=header.n_bands,
        pixel_bytes=header.n_bands * header.itemsize,
        in_place=header.in_place,
        error=header.error,
        is_scene=header.is_scene,
        whole=header.whole,
        is_outside=header.is_outside,
    )


def _survey(found: "readers.Input", settings: Settings) -> dict[str, Any]:
    from swarmseg.io.readers.finding.accounting import passed_over

    headers = readers.survey(found, settings)
    more_files = sorted({str(path) for header in headers for path in header.files})
    files_version = _version(found, more_files)
    images = [as_image(header, files_version) for header in headers]
    return {
        "version": files_version,
        "more_files": more_files,
        "images": [list(image) for image in images],
        "passed_over": passed_over(found, (header.source for header in headers), settings),
        "is_readable": not any(image.error and not image.is_outside for image in images),
    }


def _version(found: "readers.Input", more_files: list[str]) -> str:
    return version([*found.files, *more_files]) + found.remote_version + found.reason


def _folders_to_leave_out(dataset: Path, settings: Settings) -> list[Path]:
    folders = [settings.results, *([settings.truth] if settings.truth else [])]
    return [folder for folder in folders if not dataset.is_relative_to(folder)]

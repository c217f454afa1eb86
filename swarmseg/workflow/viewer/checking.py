"""Checking a saved map through a sample, whose answers are in a file that trains nothing."""

from itertools import takewhile
from pathlib import Path
from typing import Any

from swarmseg.core.errors import InputError
from swarmseg.metrics.estimates import area_estimates, percent
from swarmseg.workflow.results.receipts import stamp
from swarmseg.workflow.results.repeating import typed_command
from swarmseg.workflow.results.samples import sample_paths, write_sample
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.viewer.answers import Answers
from swarmseg.workflow.viewer.results import ShownMap

_MOST_POINTS = 100_000


def draw_new_sample(shown: ShownMap, size: int) -> None:
    """Each has a seed of its own, so that it has other points than the last."""
    if size > _MOST_POINTS:
        raise InputError(f"A sample may have up to {_MOST_POINTS:,} points.")
    write_sample(shown.labels_path, size, None, len(_samples(_mapped(shown))))


def sample_of(shown: ShownMap) -> Answers:
    """Return the last sample that was drawn beside a map, here or by `swarmseg sample`."""
    mapped = _mapped(shown)
    if not (paths := _samples(mapped)):
        raise InputError("This map has no sample yet.")
    field = mapped.work.plan.settings["class_field"]
    return Answers(paths[-1], field, mapped.image, {mapped.image: shown.image.info})


def describe_check(shown: ShownMap) -> dict[str, Any]:
    """Nothing here tells a point's class on the map."""
    if not _samples(mapped := _mapped(shown)):
        return {"answers": []}
    sample = sample_of(shown)
    command = typed_command(mapped.work.layout, {"truth": str(sample.path)})
    file = str(sample.path).removeprefix(f"{mapped.work.plan.start_folder}/")
    state = {"answers": sample.read(), "file": file, "command": command}
    scored, answered = mapped.work.version("score", mapped.image, mapped.run), stamp(sample.path)
    is_used = mapped.work.plan.truth.get(mapped.image, {}).get("path") == str(sample.path)
    if (
        not (is_used and (record := shown.record) and scored and answered)
        or scored[1] < answered[1]
    ):
        return state
    truth = record["truth"]
    return state | {
        "is_saved": True,
        "accuracy": truth and percent(truth["overall"], truth["overall_interval"]),
        "assessment": truth and truth["assessment"],
        "estimates": [each._asdict() for each in area_estimates(truth, record["classes"])],
    }


def _mapped(shown: ShownMap) -> Mapped:
    if not (shown.mapped and shown.is_current):
        raise InputError(
            "Only a map that the last command made can be checked. Choose one in the Classes tab."
        )
    return shown.mapped


def _samples(mapped: Mapped) -> list[Path]:
    return [*takewhile(Path.exists, sample_paths(mapped.folder))]

"""Refine the swarm's best centres, label every tile, and write the map."""

import shutil
from functools import partial
from pathlib import Path

from swarmseg.core.progress import say
from swarmseg.core.run import Run
from swarmseg.maps.legend import LEGEND, MODEL, legend_files, retire_legend
from swarmseg.pipeline.writing import EXTRAS, write_labels
from swarmseg.workflow.results.outdated import discard_outdated, note_outdated
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.optimise import fit_and_publish
from swarmseg.workflow.stages.work import Done, Work


def refine(work: Work, image: str, run: Run) -> None:
    if is_own := work.plan.has_own_model(image):
        fit_and_publish(work, image, run)
    mapped = Mapped(work, image, run)
    work.step("label", image, run, partial(_label, mapped), mapped.published)
    whose = f"{image}: " if is_own else ""
    work.outcome.warnings += [whose + line for line in mapped.published["warnings"]]
    for name in filter(work.plan.settings.get, EXTRAS):
        work.step(name, image, run, partial(_write_extra, mapped, name), mapped.version)


def _label(mapped: Mapped) -> Done:
    work = mapped.work
    # Stamped before it is read, so that an edit during a long labelling is noticed next time.
    watched = stamps(legend_files(mapped.model_folder), work.layout.root)
    scratch = work.layout.pixels(mapped.image) / mapped.run.name
    shutil.rmtree(scratch, ignore_errors=True)
    mapped.class_map.label(scratch)
    written = _with_model(mapped, mapped.folder, write_labels(mapped.folder, mapped.class_map))
    shutil.rmtree(scratch, ignore_errors=True)
    for folder, page in mapped.pages():
        written += _with_model(mapped, folder, write_labels(folder, page))
    watched = stamps([mapped.folder / LEGEND], work.layout.root) | watched
    names = [Path(f"{path}.aux.xml") for path in written if path.name == "labels.tif"]
    return Done(mapped.notes, written, watched, names)


def _with_model(mapped: Mapped, folder: Path, labels: list[Path]) -> list[Path]:
    """Put the model beside new labels, which outdate all that described the earlier ones."""
    if folder != mapped.model_folder:
        if retire_legend(folder):
            say(f"The legend of {mapped.image} is now {mapped.model_folder / LEGEND}.")
        mapped.class_map.model.save(folder / MODEL)
    written = [*labels, folder / MODEL]
    set_aside = note_outdated if mapped.work.plan.ends_at_a_target else discard_outdated
    set_aside(mapped.work.layout, folder, written)
    return written


def _write_extra(mapped: Mapped, name: str) -> Done:
    """A stack gets the files in the folder of each page."""
    maps = list(mapped.pages()) or [(mapped.folder, mapped.written())]
    return Done(None, [path for folder, one in maps for path in EXTRAS[name](folder, one)])

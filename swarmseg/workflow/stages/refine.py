"""Refine the swarm's best centres, label every tile, and write the map."""

import shutil
from functools import partial
from pathlib import Path

from swarmseg.core.progress import say
from swarmseg.core.run import Run
from swarmseg.io.writers.cog import write_labels
from swarmseg.maps.labelling import label_image
from swarmseg.maps.legend import LEGEND, legend_files, retire_legend
from swarmseg.model.classifiers import Classified
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages import fits, volumes
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.publishing import publish
from swarmseg.workflow.stages.work import Done, Work


def refine(work: Work, image: str, run: Run) -> None:
    if work.plan.has_own_model(image):
        publish(work, image, run, fits.refine(work, image, run))
    mapped = Mapped(work, image, run)
    work.step("label", image, run, partial(_label, mapped), mapped.published)
    extras = {"polygons": _polygons, "memberships": _memberships, "zarr": _zarr}
    for name, write in extras.items():
        if work.plan.settings[name]:
            do = partial(volumes.write_extra, name, write) if mapped.prepared.info.volume else write
            work.step(name, image, run, partial(do, mapped), mapped.version)


def _label(mapped: Mapped) -> Done:
    work, model, legend = mapped.work, mapped.model, mapped.legend
    # Stamped as it was read, so that an edit during a long labelling is noticed next time.
    watched = stamps(legend_files(mapped.legend_path.parent), work.layout.root)
    model.bands.require(mapped.prepared.bands, mapped.settings("label").colour_space)
    scratch = work.layout.pixels(mapped.image) / mapped.run.name
    shutil.rmtree(scratch, ignore_errors=True)
    labels = legend.apply(label_image(model, mapped.space, mapped.settings("label"), scratch))
    info, written = mapped.prepared.info, [mapped.labels_path]
    if info.volume:
        written = volumes.write_map(mapped, labels, _share_model)
    else:
        write_labels(mapped.labels_path, labels, info.georeference, legend.names, legend.colours)
    shutil.rmtree(scratch, ignore_errors=True)
    written.append(mapped.model_path)
    if not work.plan.has_own_model(mapped.image):
        _share_model(mapped)
        watched |= stamps([mapped.folder / LEGEND], work.layout.root)
    work.discard_outdated(mapped.folder, written)
    names = [Path(f"{path}.aux.xml") for path in written if path.name == "labels.tif"]
    return Done(mapped.notes, written, watched, names)


def _share_model(mapped: Mapped) -> None:
    if retire_legend(mapped.folder):
        say(f"The legend of {mapped.image} is now {mapped.legend_path}.")
    mapped.applied[0].save(mapped.model_path)


def _polygons(mapped: Mapped) -> Done:
    from swarmseg.maps.polygons import write_polygons

    path = mapped.folder / "polygons.gpkg"
    write_polygons(path, mapped.written_labels(), mapped.prepared.info.georeference, mapped.legend)
    return Done(None, [path])


def _memberships(mapped: Mapped) -> Done:
    from swarmseg.maps.memberships import write_memberships

    classified = Classified(mapped.space, mapped.model.classifier)
    fuzziness = mapped.settings("memberships").fuzziness
    georeference = mapped.prepared.info.georeference
    write_memberships(mapped.folder, classified, fuzziness, mapped.legend, georeference)
    return Done(None, [mapped.folder / "memberships.tif", mapped.folder / "confidence.tif"])


def _zarr(mapped: Mapped) -> Done:
    from swarmseg.io.writers.zarr_map import write_zarr_labels

    path, legend = mapped.folder / "labels.zarr", mapped.legend
    georeference = mapped.prepared.info.georeference
    write_zarr_labels(path, mapped.written_labels(), georeference, legend.names, legend.colours)
    return Done(None, [path])

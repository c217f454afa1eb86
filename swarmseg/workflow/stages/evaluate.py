"""Score a map, and make its class table and pictures."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from swarmseg import metrics
from swarmseg.core.errors import EmptyImageError
from swarmseg.core.run import Run
from swarmseg.maps.legend import load_named
from swarmseg.metrics.records import MapRecord
from swarmseg.metrics.tables import write_tables
from swarmseg.model.clustering.records import own_costs
from swarmseg.report.pictures import pixel_aspect, write_pictures, write_preview
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.presenting import write_zones_and_figure
from swarmseg.workflow.stages.volumes import pages_of
from swarmseg.workflow.stages.work import Done, Work


def evaluate(work: Work, image: str, run: Run) -> None:
    mapped = Mapped(work, image, run)
    work.result("label", image, run)
    scored = work.step("score", image, run, partial(_score, mapped), mapped.version)
    if scored["truth_error"]:
        work.warnings.append(f"{image}: {scored['truth_error']}")


def _score(mapped: Mapped) -> Done:
    work, info, model = mapped.work, mapped.prepared.info, mapped.model
    truth = work.plan.truth.get(mapped.image, {})
    case = metrics.Case(
        raster=mapped.raster,
        space=mapped.space,
        labels=mapped.written_labels(),
        centres=model.centres,
        classifier=model.classifier,
        start_centres=np.array(mapped.fitted["centres"]),
        low=np.array(mapped.prepared.bands.low),
        high=np.array(mapped.prepared.bands.high),
        names=mapped.legend.names,
        colours=mapped.legend.colours,
        truth=Path(truth["path"]) if "path" in truth else None,
        image=mapped.image,
        sample=mapped.prepared.sample(),
        named_by=load_named(mapped.legend_path.parent, mapped.model).named_by if truth else None,
    )
    evaluation = metrics.evaluate(case, mapped.settings("score"))
    tables = write_tables(mapped.folder, evaluation.classes, evaluation.truth, info.band_names)
    tables += _describe_pages(mapped, case)
    cache = work.folder("score", mapped.image, mapped.run)
    pictures = write_pictures(mapped.folder, cache, evaluation, mapped.legend.colours)
    truth_error = truth.get("error") or evaluation.truth_error
    record = _record(mapped, evaluation, pictures)
    record["notes"] += [truth_error] if truth_error else []
    files = [*tables, *pictures.values(), *write_zones_and_figure(mapped, record)]
    return Done({"record": record, "truth_error": truth_error}, files)


def _describe_pages(mapped: Mapped, case: "metrics.Case") -> list[Path]:
    """Each page's class table and preview. Scores are the whole volume's."""
    unscored, written = copy(mapped.settings("score")), []
    unscored.metrics = []
    for page in pages_of(mapped):
        own = replace(case, raster=page.raster, space=page.space, labels=page.written_labels())
        with suppress(EmptyImageError):
            found = metrics.evaluate(replace(own, truth=None), unscored)
            written += write_tables(page.folder, found.classes, None, own.raster.info.band_names)
            written.append(page.folder / "preview.png")
            write_preview(written[-1], found.label_thumbnail, case.colours)
    return written


def _record(
    mapped: Mapped, evaluation: "metrics.Evaluation", pictures: dict[str, Path]
) -> MapRecord:
    info, model, fitted = mapped.prepared.info, mapped.model, mapped.fitted

    def relative(path: Path) -> str:
        return path.relative_to(mapped.work.layout.root).as_posix()

    record = MapRecord(
        image=mapped.image,
        run=mapped.run.name,
        variant=mapped.run.variant,
        preset=model.settings.get("preset", "none"),
        is_scene=info.is_scene,
        legend=relative(mapped.legend_path),
        method=model.method,
        fuzzy=model.classifier.is_fuzzy,
        clusters_asked=mapped.run.clusters,
        clusters=sum(each["pixels"] > 0 for each in evaluation.classes),
        n_merged=len(mapped.legend.targets) - len(mapped.legend.shown),
        seed=model.seed,
        n_slices=info.depth,
        pixel_aspect=pixel_aspect(info),
        height=info.height,
        width=info.width,
        band_names=info.band_names,
        crs=info.georeference.crs_name,
        scale=model.scaling.name,
        valid_pixels=evaluation.valid_pixels,
        evaluations=fitted["evaluations"],
        seconds=fitted["seconds"],
        trace=fitted["trace"],
        details=fitted["details"],
        scores=evaluation.scores | own_costs(fitted["details"]),
        estimated=evaluation.estimated,
        classes=evaluation.classes,
        closest=evaluation.closest,
        truth=evaluation.truth,
        notes=[*mapped.notes, *evaluation.notes],
        labels=relative(mapped.labels_path),
        model=relative(mapped.model_path),
        preview=relative(pictures["preview"]),
        picture=relative(pictures["picture"]),
    )
    if "reference" in pictures:
        record["reference"] = relative(pictures["reference"])
        record["differences"] = relative(pictures["differences"])
    return record

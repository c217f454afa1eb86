"""Score a map, and make its class table and pictures."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from swarmseg import metrics
from swarmseg.core.errors import EmptyImageError, InputError
from swarmseg.core.run import Run
from swarmseg.maps.legend import LEGEND, MODEL
from swarmseg.metrics.records import MapRecord, ZoneRecord
from swarmseg.metrics.tables import write_tables
from swarmseg.pipeline import presenting
from swarmseg.report.pictures import pixel_aspect, write_pictures, write_preview
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.work import Done, StepFailed, Work


def evaluate(work: Work, image: str | None, run: Run) -> None:
    """The job without images comes first, and pairs the classes of models that made many maps."""
    if image is None:
        models = work.plan.graded_together
        labelled = [work.version("label", each, run) for each in chain(*models)]
        work.step("pair", None, run, partial(_pair, work, run), labelled, work.plan.truth)
        return
    mapped = Mapped(work, image, run, "score")
    work.result("label", image, run)
    pairings = work.result("pair", None, run) if work.plan.graded_together else {}
    pairing = pairings.get(work.plan.owner(image) or "")
    score = partial(_score, mapped, pairing)
    scored = work.step("score", image, run, score, mapped.version, pairing)
    if scored["truth_error"]:
        work.outcome.notes.append(f"{image}: {scored['truth_error']}")


def _pair(work: Work, run: Run) -> Done:
    """The result has each label's class, by the model's owner."""
    from swarmseg.metrics.grading import Counts, pair_for_all

    def counts(images: list[str]) -> Iterator[Counts]:
        for image in images:
            with suppress(StepFailed, InputError):  # the image's own scoring reports it
                mapped = Mapped(work, image, run, "score")
                work.result("label", image, run)
                yield mapped.written().count_reference(Path(work.plan.truth[image]["path"]))

    models = work.plan.graded_together
    return Done({work.plan.owner(each[0]) or "": pair_for_all(counts(each)) for each in models})


def _score(mapped: Mapped, pairing: dict[str, int] | None) -> Done:
    work, folder, class_map = mapped.work, mapped.folder, mapped.written()
    truth = work.plan.truth.get(mapped.image, {})
    evaluation = class_map.score(Path(truth["path"]) if "path" in truth else None, pairing=pairing)
    files = write_tables(folder, evaluation.classes, evaluation.truth, class_map.info.band_names)
    cache = work.folder("score", mapped.image, mapped.run)
    pictures = write_pictures(folder, cache, evaluation, class_map.legend.colours)
    record, zones = _record(mapped, evaluation, pictures), presenting.zone_rows(class_map)
    if zones:
        record["zones"] = _zone_records(zones)
    if truth_error := truth.get("error") or evaluation.truth_error:
        record["notes"].append(truth_error)
    files += [*pictures.values(), *_describe_pages(mapped), *presenting.write_zones(folder, zones)]
    files += presenting.write_transitions(folder, class_map, evaluation.classes)
    files += presenting.write_figure(folder, class_map, evaluation.classes, evaluation.truth)
    return Done({"record": record, "truth_error": truth_error}, files)


def _describe_pages(mapped: Mapped) -> list[Path]:
    """Write each page's class table and preview. Scores are the whole volume's."""
    written = []
    for folder, page in mapped.pages():
        with suppress(EmptyImageError):
            found = page.score(with_scores=False)
            written += write_tables(folder, found.classes, None, page.info.band_names)
            written.append(folder / "preview.png")
            write_preview(written[-1], found.label_thumbnail, page.legend.colours)
    return written


def _zone_records(rows: list[dict[str, Any]]) -> list[ZoneRecord]:
    zones: dict[str, dict[str, float]] = {}
    for row in rows:
        zones.setdefault(row["zone"], {})[str(row["class"])] = row["area_ha"] or 0
    return [ZoneRecord(name=name, area_ha=areas) for name, areas in zones.items()]


def _record(
    mapped: Mapped, evaluation: "metrics.Evaluation", pictures: dict[str, Path]
) -> MapRecord:
    class_map, model = mapped.class_map, mapped.model
    info, legend, search = class_map.info, class_map.legend, class_map.search

    def relative(path: Path) -> str:
        return path.relative_to(mapped.work.layout.root).as_posix()

    record = MapRecord(
        image=mapped.image,
        run=mapped.run.name,
        variant=mapped.run.variant,
        preset=model.settings.get("preset", "none"),
        is_scene=info.is_scene,
        legend=relative(mapped.model_folder / LEGEND),
        method=model.method,
        fuzzy=model.classifier.is_fuzzy,
        clusters_asked=mapped.run.clusters,
        clusters=sum(each["pixels"] > 0 for each in evaluation.classes),
        n_merged=legend.n_merged,
        seed=model.seed,
        n_slices=info.depth,
        pixel_aspect=pixel_aspect(info),
        height=info.height,
        width=info.width,
        band_names=info.band_names,
        dates=info.dates,
        crs=info.georeference.crs_name,
        scale=model.scaling.name,
        valid_pixels=evaluation.valid_pixels,
        evaluations=search.evaluations,
        seconds=search.seconds,
        trace=search.trace,
        details=search.details,
        scores=evaluation.scores,
        estimated=evaluation.estimated,
        classes=evaluation.classes,
        closest=evaluation.closest,
        truth=evaluation.truth,
        notes=[*mapped.notes, *evaluation.notes, *presenting.figure_warnings(class_map)],
        settings=class_map.settings_as_used(mapped.run),
        labels=relative(mapped.labels_path),
        model=relative(mapped.folder / MODEL),
        preview=relative(pictures["preview"]),
        picture=relative(pictures["picture"]),
    )
    if "after" in pictures:
        record["after"] = relative(pictures["after"])
    if "reference" in pictures:
        record["reference"] = relative(pictures["reference"])
    if "differences" in pictures:
        record["differences"] = relative(pictures["differences"])
    return record

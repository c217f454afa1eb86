"""An experiment on one of the user's images, which is read from the cache tile by tile."""

from dataclasses import replace
from pathlib import Path
from statistics import multimode

import numpy as np

from swarmseg.core.raster import Labels
from swarmseg.core.run import Run
from swarmseg.io.readers.bands.grey import as_grey
from swarmseg.maps.legend import name_classes
from swarmseg.maps.regions.measures import summarise_regions
from swarmseg.model import clustering
from swarmseg.model.model import Model
from swarmseg.optimisers import methods
from swarmseg.papers.experiments import EXPERIMENTS, MOST_TRUE_CLUSTERS, TRACED_SEEDS, Row
from swarmseg.papers.measuring.repeats import parameters_of, seeds_of, timed
from swarmseg.pipeline import fitting
from swarmseg.pipeline.class_map import ClassMap
from swarmseg.pipeline.reading import Held, decode
from swarmseg.report.grouping import group_by, median_run, rival_name
from swarmseg.report.pictures import write_pictures
from swarmseg.workflow.stages.cached import decoded
from swarmseg.workflow.stages.work import Done, Work

_REHEARSED_K = 3
_ONLY_ROUNDS = ("kmeans", "fcm")  # their search is itself rounds of K-means or FCM


def measure_image(work: Work, name: str, image: str) -> Done:
    experiment, bench = EXPERIMENTS[name], _Bench(work, name, image)
    true_k, truth_error = bench.look_at_truth()
    for method in experiment.methods:  # so that no timed run imports code or builds the summary
        bench.fit(Run(method, _REHEARSED_K, 0))
    seeds = seeds_of(bench.settings)
    finders = [method for method in experiment.methods if methods.finds_k(method)]
    rows = [bench.measure(Run(method, "auto", seed)) for method in finders for seed in seeds]
    k = true_k if true_k and experiment.prefers_true_k else experiment.clusters
    if k == "voted":
        k = min(multimode(row["clusters"] for row in rows if row["method"] == finders[0]))
        rows = [row | {"clusters_asked": k} if row["clusters"] == k else row for row in rows]
    others = [rival for rival in experiment.rivals if rival[0] not in finders]
    rows += [bench.measure(Run(name, k, seed, form)) for name, form in others for seed in seeds]
    rows = [row | {"true_clusters": true_k} for row in rows]
    files: set[Path] = set()
    for repeats in group_by(rows, lambda row: (rival_name(row), row["clusters_asked"])).values():
        row = median_run(repeats)
        run = Run(row["method"], row["clusters_asked"], row["seed"], row["variant"])
        paths = bench.draw(run, work.layout.work(image, name))
        row |= {key: path.relative_to(work.layout.root).as_posix() for key, path in paths.items()}
        files |= set(paths.values())
    return Done({"rows": rows, "warnings": [truth_error] if truth_error else []}, sorted(files))


class _Bench:
    """Fits and scores runs as the workflow does, but writes no map."""

    def __init__(self, work: Work, name: str, image: str) -> None:
        self.image, self.settings = image, work.settings(name)
        self.truth = work.plan.truth.get(image, {})
        self._reference = Path(self.truth["path"]) if "path" in self.truth else None
        self.decoded = decoded(work, image)
        needs_colours = self.settings.indices or self.settings.colour_space == "lab"
        stored = self.decoded.raster()
        grey = as_grey(stored, EXPERIMENTS[name].grey and not needs_colours)
        if grey is stored:
            self.decoded = replace(self.decoded, sample=Held(self.decoded.sample()))
        else:
            self.decoded = decode(image, grey)
        # Not the cache's own features, which may be those of a preset that no paper has.
        described = fitting.describe(self.decoded, self.settings)
        self.fitter = fitting.own_fitter(self.decoded, described, self.settings)

    def look_at_truth(self) -> tuple[int | None, str | None]:
        """How many classes the reference has, if it has classes; and why it cannot be used."""
        if "path" not in self.truth:
            return None, self.truth.get("error")
        found, model, _ = self.fit(Run("kmeans", _REHEARSED_K, 0))
        evaluation = self._map(found, model).score(self._reference)
        k = len(evaluation.truth["labels"]) if evaluation.truth else 0
        return k if 2 <= k <= MOST_TRUE_CLUSTERS else None, evaluation.truth_error

    def fit(self, run: Run) -> tuple["clustering.Search", Model, "clustering.Fit"]:
        self.settings.parameters = parameters_of(run.variant)
        found = self.fitter.search(run)
        return found, *self.fitter.refine(found, run)

    def draw(self, run: Run, folder: Path) -> dict[str, Path]:
        found, model, _ = self.fit(run)
        evaluation = self._map(found, model).score(self._reference)
        return write_pictures(folder / run.name, folder / run.name, evaluation, model.colours)

    def measure(self, run: Run) -> Row:
        """Besides its own, a row has those fields of a `MapRecord` that a study reads."""
        (found, model, fit), seconds = timed(self.fit, run)
        class_map = self._map(found, model)
        evaluation = class_map.score(self._reference)
        is_traced = run.seed < self.settings.seed + TRACED_SEEDS
        return {
            "image": self.image,
            "run": run.name,
            "method": run.method,
            "variant": run.variant,
            "seed": run.seed,
            "details": {},
            "fuzzy": fit.fuzzy,
            "clusters_asked": run.clusters,
            "clusters": len(model.centres),
            "regions": count_regions(class_map.labels) if "q" in evaluation.scores else None,
            "rounds": fit.rounds + (found.evaluations if run.method in _ONLY_ROUNDS else 0),
            "stopped_by": found.details.get("stopped_by"),
            "evaluations": found.evaluations,
            "seconds": seconds,
            "trace": found.trace if is_traced and not methods.finds_k(run.method) else [],
            "scores": evaluation.scores,
            "estimated": evaluation.estimated,
        }

    def _map(self, found: "clustering.Search", model: Model) -> ClassMap:
        class_map = ClassMap(self.decoded, name_classes(model, list), found, self.settings)
        class_map.labels = class_map.classified
        return class_map


def count_regions(labels: Labels) -> int:
    counts = summarise_regions(
        labels, lambda _, classes: np.zeros((1, *classes.shape)), lambda areas, _: len(areas)
    )
    return sum(counts)

"""The column `split` of a legend: cutting classes into parts, and joining the parts again."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from swarmseg.core.errors import EmptyImageError
from swarmseg.core.limits import MAX_CLUSTERS
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.run import Run
from swarmseg.core.tiles import Window
from swarmseg.maps.legend.stored import Named
from swarmseg.maps.legend.table import Row, Table
from swarmseg.model.classifiers import Classified, Classifier, NearestCentre
from swarmseg.model.classifiers.split import splits_of
from swarmseg.model.model import Model
from swarmseg.model.splitting import shades, unsplit, with_split

Images = Callable[[], Iterable[tuple[Raster, Raster]]]  # each image, and the model's space of it


def keep_splits(start: Named, model: Model, images: Images) -> Named:
    """Give `model` those splits of the table's own model that the table still asks for.

    A split is undone if its number of parts has changed, or a class has left the merge that it cut.
    """
    old, table, warnings, model = start.model, start.table, [*start.warnings], unsplit(model)
    is_same_space = unsplit(old).classifier.to_json() == model.classifier.to_json()
    numbers = {n: n for n in model.classifier.numbers.tolist()}  # the new ones, by the old
    for n_done, split in enumerate(splits_of(old.classifier), 1):
        row, added = table.rows[split.members[0]], [table.rows[n] for n in split.added]
        is_intact = all(n in numbers and row.number in table.chain(n) for n in split.members)
        if not is_intact or row.split != len(split.parts.centres):
            table = table.with_rows([_rejoined(row, added)])
            if names := [part.name for part in added if part.name not in ("", row.name)]:
                warnings.append(
                    f"The parts of class {row.number} were joined again, so the map no longer "
                    f"has {', '.join(names)}."
                )
            continue
        members = [numbers[n] for n in split.members]
        numbers |= zip(split.added, count(len(model.centres) + 1))
        means = unsplit(old, n_done).centres[np.subtract([row.number, *split.added], 1)]
        cut = (split.parts, means) if is_same_space else _fit_parts(model, row, members, images)
        model = with_split(model, members, *cut)
    numbers |= {n: n for n in table.rows if n > len(old.centres)}  # typed ahead, for new parts
    return replace(start, model=model, table=_renumbered(table, numbers), warnings=warnings)


def add_splits(named: Named, images: Images) -> Named:
    """Make the splits that the table asks for and the model lacks, and give their parts rows."""
    model, table = named.model, named.table
    done = {split.members[0] for split in splits_of(model.classifier)}
    for number, row in sorted(table.rows.items()):
        last = len(model.centres)
        if number > last:
            raise row.error(f"there is no class {number}; the last is {last}")
        if row.split == 1 or number in done:
            continue
        if len(model.classifier.numbers) + row.split - 1 > MAX_CLUSTERS:
            raise row.error(f"this split would make more than {MAX_CLUSTERS:,} classes")
        members = [
            number,
            *(n for n in sorted(table.rows) if n <= last and number in table.chain(n)[1:]),
        ]
        taken = [table.rows.get(n, Row(n)).colour or own for n, own in enumerate(model.colours, 1)]
        colours = enumerate(shades(taken[number - 1], row.split, taken), last + 1)
        parts = [table.rows.get(n, Row(n)).coloured(colour) for n, colour in colours]
        table = table.with_rows([row._replace(whole=(row.name, row.merge_into)), *parts])
        model = with_split(model, members, *_fit_parts(model, row, members, images))
    cuts = [
        f"Class {split.members[0]} is split into {_and([split.members[0], *split.added])}."
        for split in splits_of(model.classifier)
    ]
    notes = [*named.notes, " ".join(cuts)] if cuts else named.notes
    return replace(named, model=model, table=table, notes=notes)


def _rejoined(row: Row, others: list[Row]) -> Row:
    """Take back the name and the merge that a split class was given as one part among others."""
    name, merge_into = row.whole or (row.name, row.merge_into)
    if all(part.name in ("", row.name) and not part.merge_into for part in others):
        name = row.name
    return row._replace(name=name, merge_into=merge_into and row.merge_into, whole=())


def _renumbered(table: Table, numbers: dict[int, int]) -> Table:
    """Rows without a new number go, and classes that were merged into those come back."""
    cells = {str(old): str(new) for old, new in numbers.items()}
    return replace(table, rows={}).with_rows(
        table.rows[old]._replace(
            number=new,
            merge_into=cells.get(table.rows[old].merge_into, ""),
            default_merge=cells.get(table.rows[old].default_merge, ""),
        )
        for old, new in numbers.items()
    )


def _and(numbers: list[int]) -> str:
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


def _fit_parts(
    model: Model, row: Row, members: list[int], images: Images
) -> tuple[Classifier, np.ndarray]:
    """Fit a classifier to the members, and find its centres in the image's own units."""
    from swarmseg.model import clustering
    from swarmseg.model.classifiers.mixture import Mixture
    from swarmseg.model.classifiers.taught import Taught
    from swarmseg.model.mixture_fitting import fit_mixture
    from swarmseg.model.training import Training, pool, sample_features
    from swarmseg.settings import check_settings

    samples, n_parts = [], row.split
    for raster, space in images():
        with suppress(EmptyImageError):
            sample = sample_features(raster, _Members(space, model.classifier, members))
            samples.append((Training.of(sample, raster.info, space.info), sample.n_valid))
    if not samples:
        raise row.error(f"class {row.number} has no pixel to split")
    training = pool(samples, sum(n_valid for _, n_valid in samples))
    points = clustering.Points(training.feature_values, training.weights)
    run, settings = Run("memetic", n_parts, model.seed), check_settings({"preset": "none"})
    centres = clustering.refine(
        clustering.search(points, run, settings), points, run, settings
    ).centres
    values, fitted = training.feature_values, unsplit(model).classifier
    parts: Classifier = NearestCentre(centres)
    if len(np.unique(nearest := parts.label_values(values))) < n_parts:
        raise row.error(f"class {row.number} has fewer than {n_parts} different values")
    if isinstance(fitted, Mixture | Taught):  # so that the parts are as free of speckle
        own = fitted.reach if isinstance(fitted, Mixture) else fitted.context.reach
        mixture = fit_mixture(values, values, centres, None if own is None else own.tolist())
        mixture = replace(mixture, reach=own) if isinstance(fitted, Mixture) else mixture
        if len(np.unique(labels := mixture.label_values(values))) == n_parts:
            parts, nearest = mixture, labels
    weights = np.equal.outer(range(1, n_parts + 1), nearest) * training.weights
    means = weights @ training.values.T / weights.sum(axis=1, keepdims=True)
    darkest_first = np.argsort(means.mean(axis=1), kind="stable")
    return parts.reordered(darkest_first), means[darkest_first]


class _Members(Raster):
    """A space that is valid only in some classes."""

    def __init__(self, space: Raster, classifier: Classifier, members: list[int]) -> None:
        self.space, self.labels, self.members = space, Classified(space, classifier), members
        self.info, self.grid = space.info, space.grid

    def read(self, window: Window) -> Tile:
        return Tile(self.space.read(window).pixels, np.isin(self.labels.read(window), self.members))

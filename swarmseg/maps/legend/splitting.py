"""The column `split` of a legend: the classes that it adds to the model, and their rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import EmptyImageError
from swarmseg.core.limits import MAX_CLUSTERS
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.run import Run
from swarmseg.core.tiles import Window
from swarmseg.io.tables import whole_number
from swarmseg.maps.legend.classes import merge_chains, model_code
from swarmseg.maps.legend.table import Row, Table, plain_name
from swarmseg.model.classifiers import Classified, Classifier, NearestCentre
from swarmseg.model.classifiers.splitting import splits_of
from swarmseg.model.model import Model
from swarmseg.model.splitting import shades, unsplit, with_split
from swarmseg.model.training import Training, pool, sample_features

Images = Callable[[], Iterable[tuple[Raster, Raster]]]  # each image, and the model's space of it


class _Cut(NamedTuple):
    row: Row
    members: list[int]


def split_classes(
    model: Model, table: Table, images: Images, earlier: Sequence[Model] = ()
) -> tuple[Model, Table]:
    """The model with just the splits that the table asks for, and the table with their rows.

    Splits that `model` or an `earlier` one has already are not fitted again.
    """
    fitted = unsplit(model)
    cuts, table = _plan(table, fitted)
    versions = [
        unsplit(each, n_kept)
        for each in (model, *earlier)
        for n_kept in range(1, 1 + len(splits_of(each.classifier)))
    ]
    model = fitted
    for cut in cuts:
        wanted = model.classifier.to_json(), cut.members, cut.row.split
        for version in versions:
            last = splits_of(version.classifier)[-1]
            if (last.parent.to_json(), last.members, len(last.parts.centres)) == wanted:
                means = version.centres[[cut.members[0] - 1, *range(1 - cut.row.split, 0)]]
                model = with_split(model, cut.members, last.parts, means)
                break
        else:
            model = with_split(model, cut.members, *_fit_parts(model, cut, images))
    return model, table


def _plan(table: Table, fitted: Model) -> tuple[list[_Cut], Table]:
    """Earlier splits come first, so that their parts keep their numbers as far as they can."""
    rows, last = {row.number: row for row in sorted(table.rows)}, len(fitted.centres)
    chains = merge_chains(table, max(last, *rows))
    parts: dict[int, list[Row]] = {}
    for row in rows.values():
        if row.cut_from:
            parts.setdefault(row.cut_from[0], []).append(row)
    numbers = {number: number for number in range(1, last + 1)}  # the new ones, by the old
    cuts, added = [], []
    for source in dict.fromkeys([*parts, *rows]):
        if source not in numbers or (row := rows.get(source, Row(source))).split == 1:
            continue
        if last + row.split - 1 > MAX_CLUSTERS:
            raise row.error(f"this split would make more than {MAX_CLUSTERS:,} classes")
        own = parts.get(source, [])
        merged = [chain[0] for chain in chains if source in chain[1:]]
        sources = own[0].cut_from if own else (source, *merged)
        members = [numbers[number] for number in sources if number in numbers]
        cuts.append(_Cut(row, members))
        colour = row.colour or fitted.colours[min(source, len(fitted.colours)) - 1]
        for index, shade in enumerate(shades(colour, row.split)):
            last += 1
            if len(own) == row.split - 1:
                numbers[own[index].number] = last
            elif last in rows and not rows[last].cut_from:  # the user wrote its row
                numbers[last] = last
                rows[last] = rows[last]._replace(cut_from=tuple(sources))
            else:
                new = Row(last, plain_name(last), shade, model=model_code(fitted))
                added.append(new._replace(cut_from=tuple(members)).sealed())
    return cuts, replace(table, rows=[*_renumbered(rows.values(), numbers), *added])


def _renumbered(rows: Iterable[Row], numbers: dict[int, int]) -> Iterator[Row]:
    for row in rows:
        if row.number not in numbers:
            if not row.cut_from:
                raise row.error(f"there is no class {row.number}; the last is {len(numbers)}")
            if row.is_typed or any(row.own):
                raise row.error(
                    f"class {row.number} was cut from class {row.cut_from[0]}, whose `split` has "
                    "changed. Delete this row, or put the `split` back"
                )
            continue
        target = whole_number(row.merge_into)
        if target and target not in numbers:
            raise row.error(f"`merge_into` is {target}, and there is no such class now")
        number = numbers[row.number]
        moved = row._replace(
            number=number,
            name=plain_name(number) if row.name == plain_name(row.number) else row.name,
            merge_into=str(numbers[target]) if target else row.merge_into,
            cut_from=tuple(numbers[source] for source in row.cut_from if source in numbers),
        )
        yield moved.sealed() if row.is_sealed else moved


def _fit_parts(model: Model, cut: _Cut, images: Images) -> tuple[Classifier, np.ndarray]:
    """A classifier for the class's pixels, and the parts' centres in the image's own units."""
    from swarmseg.model import clustering
    from swarmseg.model.classifiers.mixture import Mixture
    from swarmseg.model.mixture_fitting import fit_mixture
    from swarmseg.settings import check_settings

    samples, n_parts = [], cut.row.split
    for raster, space in images():
        with suppress(EmptyImageError):
            sample = sample_features(raster, _Members(space, model.classifier, cut.members))
            samples.append((Training.of(sample, raster.info, space.info), sample.n_valid))
    if not samples:
        raise cut.row.error(f"class {cut.row.number} has no pixel to split")
    training = pool(samples, sum(n_valid for _, n_valid in samples))
    points = clustering.Points(training.feature_values, training.weights)
    run, settings = Run("memetic", n_parts, model.seed), check_settings({"preset": "none"})
    centres = clustering.refine(
        clustering.search(points, run, settings), points, run, settings
    ).centres
    values, fitted = training.feature_values, unsplit(model).classifier
    parts: Classifier = NearestCentre(centres)
    if len(np.unique(nearest := parts.label_values(values))) < n_parts:
        raise cut.row.error(f"class {cut.row.number} has fewer than {n_parts} different values")
    if isinstance(fitted, Mixture):  # so that the parts are as free of speckle as the classes
        reach = None if fitted.reach is None else fitted.reach.tolist()
        mixture = replace(fit_mixture(values, values, centres, reach), reach=fitted.reach)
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

"""Cutting a class of a model into several, and taking that back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmseg.model.classifiers import Classifier
from swarmseg.model.classifiers.split import Split, splits_of
from swarmseg.model.colours import distinct_colour
from swarmseg.model.model import Model


def unsplit(model: Model, n_kept: int = 0) -> Model:
    """The model as it was after its first `n_kept` splits."""
    for split in reversed(splits_of(model.classifier)[n_kept:]):
        centres = model.centres[: len(split.parent.centres)].copy()
        centres[split.members[0] - 1] = split.whole
        colours = model.colours[: len(centres)]
        model = replace(model, centres=centres, classifier=split.parent, colours=colours)
    return model


def with_split(model: Model, members: list[int], parts: Classifier, means: np.ndarray) -> Model:
    """`means` are the parts' centres in the image's own units."""
    index, centres = members[0] - 1, np.vstack([model.centres, means[1:]])
    centres[index] = means[0]
    classifier = Split.of(model.classifier, members, parts, model.centres[index].tolist())
    colours = [*model.colours, *shades(model.colours[index], len(means), model.colours)]
    return replace(model, centres=centres, classifier=classifier, colours=colours)


def shades(colour: str, n_parts: int, taken: Sequence[str] = ()) -> list[str]:
    """Colour all parts but the first ever lighter, or darker, and unlike any that is taken."""
    start = np.array(list(bytes.fromhex(colour[1:])))
    end = 255 * (start.mean() < 160)
    mixes = (start + (end - start) * 0.8 * part / n_parts for part in range(1, n_parts))
    used = [colour, *taken]
    for mix in mixes:
        used.append(distinct_colour(f"#{bytes(mix.astype(np.uint8)).hex()}", used))
    return used[1 + len(taken) :]

"""The class map that a model gives an image."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.raster import Labels, Raster
from swarmseg.maps.cleaning import clean_map
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit

if TYPE_CHECKING:
    from swarmseg.settings import Settings


def label_image(model: Model, space: Raster, settings: "Settings", scratch: Path) -> Labels:
    """The cleaned map. Reading it may need the files in `scratch`."""
    folders = (scratch / str(number) for number in count())
    if model.names:  # merged regions take the nearest centre's class, which would undo the labels
        settings = settings.model_copy(update={"merge": 0})
    shares = model.baseline.shares if model.baseline else None

    def clean(labels: Labels, centres: np.ndarray) -> Labels:
        known = shares if centres is unsplit(model).classifier.centres else None
        return clean_map(labels, space, centres, settings, next(folders), known)

    return model.classifier.map(space, clean)

"""The arguments of `segment` that the workflow has only as files."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.api.segmentation import Segmentation
from swarmseg.maps.legend import MODEL
from swarmseg.model.model import Model


def as_files(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings, with a result, a model, a data frame or an array written into `folder`."""
    files, model = {}, given.get("model")
    if isinstance(model, Segmentation):
        files["model"] = model.save_model(folder)
    elif isinstance(model, Model):
        model.save(files.setdefault("model", folder / MODEL))
    for key in ("points", "truth"):
        value: Any = given.get(key)
        if hasattr(value, "to_file"):  # GeoPandas
            value.to_file(files.setdefault(key, folder / f"{key}.gpkg"))
        elif hasattr(value, "to_csv"):
            value.to_csv(files.setdefault(key, folder / f"{key}.csv"), index=False)
        elif key == "truth" and hasattr(value, "__array__"):
            np.save(files.setdefault(key, folder / "truth.npy"), np.asarray(value))
    given = given | files
    paths = (
        key for key in ("model", "points", "truth") if isinstance(given.get(key), str | os.PathLike)
    )
    return given | {key: str(Path(given[key]).expanduser()) for key in paths}

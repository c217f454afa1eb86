"""The tables beside a map: its classes, and their accuracies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarmseg.core.files import write_csv
from swarmseg.metrics.records import ClassRecord, TruthRecord

_ACCURACY_COLUMNS = (
    *("name", "mapped_ha", "estimated_ha", "interval_ha", "users_accuracy", "producers_accuracy"),
    *("dice", "iou", "users_interval", "producers_interval", "samples"),
    *("estimated_share", "share_interval"),
)


def write_tables(
    folder: Path,
    classes: Sequence[ClassRecord],
    truth: TruthRecord | None,
    band_names: Sequence[str],
) -> list[Path]:
    """Write `classes.csv` and, with a reference, `accuracy.csv`. Gives the files."""
    rows, written = class_rows(classes, band_names), [folder / "classes.csv"]
    write_csv(written[0], list(rows[0]), rows)
    if truth and truth["accuracy"]:
        written.append(folder / "accuracy.csv")
        write_csv(written[1], _ACCURACY_COLUMNS, truth["accuracy"])
    return written


def class_rows(classes: Sequence[ClassRecord], band_names: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each class, with `mean_<band>` and `deviation_<band>` for each band."""
    if len(set(band_names)) < len(band_names):
        band_names = [f"{name}_{number}" for number, name in enumerate(band_names, 1)]
    return [_class_row(record, band_names) for record in classes]


def _class_row(record: ClassRecord, band_names: Sequence[str]) -> dict[str, Any]:
    area = record["area_m2"]
    row: dict[str, Any] = {
        "class": record["number"],
        "pixels": record["pixels"],
        "share": record["share"],
        "area_m2": area,
        "name": record["name"],
        "colour": record["colour"],
        "area_ha": area and area / 10_000,
    }
    if "volume_ml" in record:
        row["volume_ml"] = record["volume_ml"]
    for band, mean, deviation in zip(band_names, record["mean"], record["deviation"], strict=True):
        row |= {f"mean_{band}": mean, f"deviation_{band}": deviation}
    return row

"""A table of places and their classes, which gets each answer as it is given."""

from collections import UserString
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from swarmseg.core.files import write_csv
from swarmseg.io.field_data import index_classes, optional_column, read_entries, subset
from swarmseg.io.tables import column_name
from swarmseg.io.vectors import OffImageError, Shapes
from swarmseg.maps.sites import Sites, places_of
from swarmseg.pipeline.labels import Images, entries_by_image

Pixel = tuple[int, int]  # a row and a column; a volume's rows count through all its slices
_writing = Lock()


@dataclass(frozen=True)
class Answers:
    """The file is read anew for each change, so that two tabs and a spreadsheet can share it."""

    path: Path
    field: str  # the column of the class
    image: str
    images: Images

    def read(self) -> list[tuple[int, int, str | None]]:
        """List the image's rows, columns and classes: "" for "cannot tell", None for no answer."""
        if not self.path.exists():
            return []
        shapes = read_entries(self.path)
        cells = optional_column(shapes, column_name(self.field))
        names, classes = index_classes(cells)
        return [
            (*pixel, [*names, ""][classes[index]] if cells[index] else None)
            for index, pixel in self._pixels(shapes).items()
        ]

    def write(self, changes: Mapping[Pixel, str | None], is_sample: bool = False) -> None:
        """Set the class of some pixels. None removes a row, except that a sample keeps its own."""
        with _writing:
            rows, pixels = self._rows()
            known = set(pixels.values())
            new = [] if is_sample else [pixel for pixel in changes if pixel not in known]
            for pixel, place in zip(new, self._places(new), strict=True):
                pixels[len(rows)] = pixel
                rows.append({"image": self.image} | place)
            field = next((x for x in rows[0] if x.casefold() == self.field.casefold()), self.field)
            for index, pixel in pixels.items():
                rows[index].setdefault("image", self.image)  # or a sample would grade every photo
                if (name := changes.get(pixel)) is not None:
                    rows[index][field] = name or "?"
                elif pixel in changes:
                    rows[index] = rows[index] | {field: ""} if is_sample else {}
            columns = [key for row in rows for key, cell in row.items() if cell is not None]
            if columns:
                write_csv(self.path, [*dict.fromkeys(columns)], filter(None, rows))
            else:
                self.path.unlink(missing_ok=True)

    def _rows(self) -> tuple[list[dict[str, Any]], dict[int, Pixel]]:
        """The cells are no `str`, so that `write_csv` takes no negative number for a formula."""
        if not self.path.exists():
            return [], {}
        shapes = read_entries(self.path)
        columns, lines = shapes.attributes, zip(*shapes.attributes.values(), strict=True)
        rows = [dict(zip(columns, map(UserString, line), strict=True)) for line in lines]
        return rows, self._pixels(shapes)

    def _places(self, pixels: list[Pixel]) -> list[dict[str, Any]]:
        return places_of(np.array(pixels), self.images[self.image]) if pixels else []

    def _pixels(self, shapes: Shapes) -> dict[int, Pixel]:
        """Return the pixel of each row that lies on the image, by the row's index."""
        info, chosen = entries_by_image(shapes, self.images)[[*self.images].index(self.image)]
        with suppress(OffImageError):
            if len(chosen):
                sites = Sites(subset(shapes, chosen), np.zeros(len(chosen), int), info)
                indices, pixels = chosen[sites.point_features], map(tuple, sites.points.tolist())
                return dict(zip(indices.tolist(), pixels, strict=True))
        return {}

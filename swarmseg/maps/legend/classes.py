"""The legend: each class's name and colour, and the merges between classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Window
from swarmseg.maps.legend.table import Table, plain_name


@dataclass(frozen=True)
class Legend:
    """Each list has an entry for every number from 1, also for classes that were merged away.

    Labels may skip numbers. Those have no name, and the target 0.
    """

    names: list[str]  # empty for a class that was merged away
    colours: list[str]  # "#rrggbb"
    targets: list[int]  # the number that a class's pixels get: its own, unless it is merged

    @classmethod
    def plain(cls, colours: Sequence[str]) -> "Legend":
        numbers = list(range(1, len(colours) + 1))
        return cls([plain_name(number) for number in numbers], list(colours), numbers)

    @classmethod
    def of(cls, table: Table, colours: Sequence[str]) -> "Legend":
        """`colours` are those of the model, for which the table has a row for each class."""
        if (last := table.rows[max(table.rows)]).number > len(colours):
            raise last.error(f"there is no class {last.number}; the last is {len(colours)}")
        rows = [table.rows.get(number) for number in range(1, len(colours) + 1)]
        targets = [table.chain(row.number)[-1] if row else 0 for row in rows]
        names = [x.name or plain_name(x.number) if x and not x.merge_into else "" for x in rows]
        colours = [table.rows[n].colour or colours[n - 1] if n else "#000000" for n in targets]
        return cls(names, colours, targets)

    @property
    def shown(self) -> list[int]:
        """The classes that the map can hold."""
        return sorted(set(self.targets) - {0})

    @property
    def n_merged(self) -> int:
        return sum(map(bool, self.targets)) - len(self.shown)

    def apply(self, labels: Labels) -> Labels:
        return MergedLabels(labels, self.targets) if self.n_merged else labels


class MergedLabels(Labels):
    def __init__(self, labels: Labels, targets: Sequence[int]) -> None:
        self.labels, self.grid, self.n_classes = labels, labels.grid, labels.n_classes
        self.lookup = np.array([0, *targets], self.dtype)

    def read(self, window: Window) -> np.ndarray:
        return self.lookup.take(self.labels.read(window))

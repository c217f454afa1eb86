"""Settings that choose the images, and the runs on each of them."""

from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PlainValidator

from swarmseg.core.limits import MAX_CLUSTERS, MAX_RUNS
from swarmseg.core.run import FITTED_MODELS, Run
from swarmseg.core.urls import is_url
from swarmseg.optimisers import methods
from swarmseg.settings.fields import Group, OneOrMore, one_of
from swarmseg.settings.presets import PRESETS

Clusters = Annotated[int, Field(ge=1, le=MAX_CLUSTERS)] | Literal["auto"]
Method = Annotated[str, PlainValidator(methods.checked_name)]


def _path_or_url(dataset: Path | str) -> Path | str:
    return dataset if is_url(dataset) else Path(dataset)


class Choosing(Group):
    dataset: Annotated[Path | str, AfterValidator(_path_or_url)] | None = None
    """What to map: a folder with its subfolders, an image, an archive, a GeoTIFF's URL or a STAC
    item. It is only read. The default is the example."""

    results: Path = Path("results")
    """The folder for everything that is written, caches and logs included."""

    clusters: Annotated[list[Clusters], OneOrMore, Field(min_length=1)] = Field(default=[8])
    """The number of classes: a number, a list such as `[3,5,8]`, or `auto`."""

    method: Annotated[list[Method], OneOrMore, Field(min_length=1)] = Field(default=["memetic"])
    """The search that finds the classes. Give a name, a list, `all`, or your own as `file.py:Class`
    or `module:Class`."""

    method_titles: Annotated[list[str], OneOrMore] = Field(default=[])
    """What a study's tables and figures call the methods, in the order of `method`."""

    seed: NonNegativeInt = 0
    """The first seed."""

    seeds: Annotated[int, Field(ge=1, le=MAX_RUNS)] = 1
    """How many times to repeat each fit, with seeds counting up."""

    preset: Annotated[str, AfterValidator(one_of(["auto", *PRESETS]))] = "auto"
    """A bundle of other settings: `landcover`, `photo`, `change` or `none`. Your own settings win.
    `auto` chooses by the image and the job."""

    model: Annotated[str, Field(min_length=1)] = "auto"
    """`auto` fits a model to each image, volume or tiled export. `per-image` fits one to each page
    or piece. `shared` fits one to the dataset. The path of a `model.json` applies that model."""

    adapt: bool | None = None
    """Adjust a saved or shared `model` to each image's light or gain, and keep its classes. It is
    on by default only for a shared model of scans that differ by a gain."""

    @property
    def applies_a_model(self) -> bool:
        return self.model not in FITTED_MODELS

    @property
    def method_names(self) -> list[str]:
        names = [*methods.ALL, *self.method] if "all" in self.method else self.method
        return [name for name in dict.fromkeys(names) if name != "all"]

    @property
    def runs(self) -> list[Run]:
        """Without variants."""
        seeds = range(self.seed, self.seed + self.seeds)
        runs = (
            Run(method, "auto" if methods.finds_k(method) else clusters, seed)
            for method, clusters, seed in product(self.method_names, self.clusters, seeds)
        )
        return list(dict.fromkeys(runs))

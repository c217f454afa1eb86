"""A fitted model, and its stored form `model.json`."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.calibration import Calibration
from swarmseg.core.errors import InputError
from swarmseg.core.files import read_json, write_json
from swarmseg.core.raster import Raster
from swarmseg.core.run import TAUGHT
from swarmseg.model import classifiers, features
from swarmseg.model.bands import Bands, with_reading_of_format
from swarmseg.model.baseline import Baseline
from swarmseg.model.classifiers.base import by_number
from swarmseg.model.features.derived import Rescaled, calibrated

if TYPE_CHECKING:
    from swarmseg.settings import Settings

FORMAT = 3


@dataclass(frozen=True)
class Model:
    method: str
    seed: int
    centres: np.ndarray  # (last number, n_bands) in the image's own units; clusters darkest first
    scaling: features.Scaling
    classifier: classifiers.Classifier  # in the units of `space`
    bands: Bands
    colours: list[str]
    settings: dict[str, Any]
    version: str
    baseline: Baseline | None = None  # of the classes before any split
    calibration: Calibration | None = None  # from `adapt`
    names: list[str] = field(default_factory=list)  # that labels taught, or only "unchanged"

    @property
    def is_taught(self) -> bool:
        return self.method == TAUGHT

    @property
    def taught_names(self) -> dict[int, str]:
        """The names that labels gave, by class number. A model of clusters has none."""
        return dict(zip(self.classifier.numbers.tolist(), self.names, strict=False))

    def space(self, raster: Raster, settings: "Settings") -> Raster:
        """The image as the model sees it: its features, scaled."""
        if settings.indices:  # which must pair the bands as they did in the fit
            raster = Rescaled(raster, replace(raster.info, dates=list(self.bands.dates)))
        if self.calibration:
            raster = calibrated(raster, self.calibration, settings.colour_space != "stored")
        return self.scaling.apply(features.derive(raster, settings))

    def as_json(self) -> dict[str, Any]:
        kept = self.classifier.numbers - 1
        return {
            "format": FORMAT,
            **vars(self),
            "centres": self.centres[kept].tolist(),
            "colours": [self.colours[index] for index in kept],
            "scaling": self.scaling.to_json(),
            "classifier": self.classifier.to_json(),
            "bands": self.bands.as_json(),
            "baseline": self.baseline and self.baseline.to_json(),
            "calibration": self.calibration and asdict(self.calibration),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Model":
        classifier = classifiers.from_json(
            _classifier_of_format_1(stored) if stored["format"] == 1 else stored["classifier"]
        )
        centres, numbers = np.array(stored["centres"], float), classifier.numbers
        if not len(centres) == len(stored["colours"]) == len(numbers):
            raise ValueError("`centres`, `colours` and its classifier must have the same classes")
        return cls(
            method=stored["method"],
            seed=stored["seed"],
            centres=by_number(centres, numbers),
            scaling=features.Scaling.from_json(stored["scaling"]),
            classifier=classifier,
            bands=Bands(**stored["bands"]),
            colours=colours_by_number(stored["colours"], numbers),
            settings=with_reading_of_format(stored["format"], stored["settings"]),
            version=stored["version"],
            baseline=Baseline.from_json(stored["baseline"]) if stored.get("baseline") else None,
            calibration=Calibration(**stored["calibration"]) if stored.get("calibration") else None,
            names=[*map(str, stored.get("names", []))],
        )

    def save(self, path: str | Path) -> None:
        write_json(Path(path), self.as_json(), indent=2)

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        try:
            stored = read_json(Path(path))
            if stored["format"] not in range(1, FORMAT + 1):
                raise ValueError(
                    f"it has format {stored['format']}, and this version reads 1 to {FORMAT}"
                )
            model = cls.from_json(stored)
            model._check()
        except OSError as error:
            raise InputError(
                f"Cannot read the model {path}: {error.strerror}. The setting `model` is "
                "`auto`, `per-image`, `shared` or the path of a model.json."
            ) from None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a model that swarmseg can use: {cause}.") from None
        return model

    def _check(self) -> None:
        if self.centres.shape != (len(self.colours), len(self.bands.names)):
            raise ValueError("`centres` must have a row for each colour and a value for each band")
        if (learned := self.scaling.embedding) and np.shape(learned.axes)[1:] != (
            len(learned.mean),
        ):
            raise ValueError("its embedding must have a mean for each column of its axes")
        if self.classifier.centres.shape != (len(self.centres), self.scaling.n_features):
            raise ValueError("its classifier must have a centre for each colour, in its features")


def colours_by_number(colours: list[str], numbers: np.ndarray) -> list[str]:
    """Put the colour of class n at index n - 1. A number that is no class gets black."""
    known = dict(zip(numbers.tolist(), colours, strict=True))
    return [known.get(number, "#000000") for number in range(1, numbers[-1] + 1)]


def _classifier_of_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It has the centres as features only where they do not follow from those in bands."""
    centres = stored["feature_centres"]
    if centres is None:
        scaling = features.Scaling.from_json(stored["scaling"])
        centres = scaling.transform(np.array(stored["centres"], float).T).T.tolist()
    if stored["fuzziness"] is None:
        return {"kind": "nearest", "centres": centres}
    return {"kind": "fcm", "centres": centres, "fuzziness": stored["fuzziness"]}

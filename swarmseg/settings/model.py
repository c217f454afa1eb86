"""All groups of settings as one model."""

from swarmseg.settings.features import Features
from swarmseg.settings.fitting import Fitting
from swarmseg.settings.outputs import Outputs
from swarmseg.settings.presets import PRESETS
from swarmseg.settings.reading import Reading
from swarmseg.settings.running import Running
from swarmseg.settings.scoring import Scoring
from swarmseg.settings.spatial import Spatial


class Settings(Running, Scoring, Outputs, Spatial, Fitting, Features, Reading):
    preset: str = "none"


def check_settings(given: dict) -> Settings:
    return Settings(**PRESETS[given.get("preset", "none")] | given)

"""What is clustered: bands derived from an image's own, and a scaling fitted to their sample."""

from swarmseg.features.derivation import derive
from swarmseg.features.scaling import Scaling, fit_scaling

__all__ = ["Scaling", "derive", "fit_scaling"]

"""What is clustered: bands derived from an image's own, and a scaling fitted to their sample."""

from swarmseg.model.features.derivation import derive, derive_alone, is_pointwise
from swarmseg.model.features.scaling import Scaling, fit_scaling

__all__ = ["Scaling", "derive", "derive_alone", "fit_scaling", "is_pointwise"]

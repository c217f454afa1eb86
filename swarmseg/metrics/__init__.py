"""How good a map is: by its objective, its likeness to the image and its agreement with truth."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmseg.metrics.case import Case, Evaluation
    from swarmseg.metrics.evaluation import evaluate

__all__ = ["Case", "Evaluation", "evaluate"]


def __getattr__(name: str) -> Any:
    """Load numba only on first use: planning and the report import this package too."""
    if name not in __all__:
        raise AttributeError(name)
    from swarmseg.metrics import evaluation

    return getattr(evaluation, name)

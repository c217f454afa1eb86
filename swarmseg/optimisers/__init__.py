"""Swarms that minimise any batched function on a box. They know nothing of pixels or Dask.

`loop` runs an optimiser on a `Problem`. Each optimiser has a file of its own, listed in `registry`,
and builds on `base` and on the shared moves in `operators`, `fish` and `niches`.
Those that need `centres` or one band, such as `memetic` and `exact`, are in `methods`.
"""

from swarmseg.optimisers.standalone import minimise

__all__ = ["minimise"]

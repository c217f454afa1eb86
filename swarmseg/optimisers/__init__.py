"""Optimisers for any batched function on a box. They know nothing of pixels or Dask."""

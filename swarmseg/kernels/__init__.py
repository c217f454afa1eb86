"""Compiled loops over pixels and points. They know nothing of files, tiles or Dask."""

"""Compiled loops over pixels and points. They take arrays, and read no image themselves."""

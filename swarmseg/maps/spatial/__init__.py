"""Cleaning a class map: a majority filter, merging of similar regions, and a sieve."""

from swarmseg.maps.spatial.refinement import refine_map

__all__ = ["refine_map"]

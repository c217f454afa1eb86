"""Regions: the 4-connected parts of a class map that have one class, joined across tiles.

A map is cut into the blocks of a grid that does not follow the `tile` setting, so sums of floats
come out the same for any tile size. Only regions that reach another block are held all at once.
"""

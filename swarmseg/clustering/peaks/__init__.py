"""Clusters as the peaks of the values' density, so that their number need not be given."""

from swarmseg.clustering.peaks.finding import Peaks, find_peaks

__all__ = ["Peaks", "find_peaks"]

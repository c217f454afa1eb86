"""The Python interface: one image in, its class map out, with no workflow and no results folder."""

from swarmseg.api.segmenting import Segmentation, segment

__all__ = ["Segmentation", "segment"]

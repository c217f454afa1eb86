"""The page, the tables and the studies that sum up all maps."""

from swarmseg.report.writing import write_report

__all__ = ["write_report"]

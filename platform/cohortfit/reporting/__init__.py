"""A folder of stores as one HTML page."""

from cohortfit.reporting.page import report

__all__ = ["report"]

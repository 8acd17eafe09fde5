"""What a selector needs."""

from cohortfit._base.randomness import generator
from cohortfit._base.results import described
from cohortfit.analyses.selection.dirichlet import exceedance, log_beta
from cohortfit.analyses.selection.toolkit import (
    Families,
    robustness,
    standard_errors,
    strength,
    totals_without,
)
from cohortfit.data.cohort import natural_order
from cohortfit.inference.regression import holm
from cohortfit.kernel.compiler import compiled

__all__ = [
    "Families", "compiled", "described", "exceedance", "generator", "holm", "log_beta",
    "natural_order", "robustness", "standard_errors", "strength", "totals_without",
]  # fmt: skip

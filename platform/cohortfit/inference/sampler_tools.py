"""What samplers need from the rest of the core."""

from cohortfit.kernel.compiler import compiled
from cohortfit.posterior.diagnostics import Diagnostics, split_r_hat
from cohortfit.registry import definition_now
from cohortfit.results import described

__all__ = ["Diagnostics", "compiled", "definition_now", "described", "split_r_hat"]

"""From a cohort and a model to a fit."""

from cohortfit.fitting.assembly import fit
from cohortfit.fitting.population import draw_parameters, group_prior

__all__ = ["draw_parameters", "fit", "group_prior"]

"""From a cohort and a model to a fit."""

from cohortfit.fitting.assembly import fit
from cohortfit.fitting.population import draw_parameters, group_prior
from cohortfit.fitting.workflow import fit_models

__all__ = ["draw_parameters", "fit", "fit_models", "group_prior"]

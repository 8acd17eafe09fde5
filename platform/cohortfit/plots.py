"""Figures of results. Each returns a matplotlib `Figure`, and none touches pyplot."""

from cohortfit.analyses.across.meta import plot_forest as forest
from cohortfit.analyses.behaviour.describe import plot_behaviour as behaviour
from cohortfit.analyses.behaviour.regression import plot_regression as regression
from cohortfit.analyses.behaviour.regression_check import plot_regression_check as regression_check
from cohortfit.analyses.checks.generative import plot_generative as generative
from cohortfit.analyses.checks.link import plot_link as link
from cohortfit.analyses.checks.overfitting import plot_overfitting as overfitting
from cohortfit.analyses.checks.regressors import plot_regressors as regressors
from cohortfit.analyses.groups.derived import plot_derived as derived
from cohortfit.analyses.groups.reliability import plot_retest as retest
from cohortfit.analyses.recovery.models import plot_model_recovery as model_recovery
from cohortfit.analyses.recovery.parameters import plot_parameter_recovery as parameter_recovery
from cohortfit.analyses.recovery.parameters import plot_trade_offs as trade_offs
from cohortfit.analyses.recovery.power import plot_power as power
from cohortfit.analyses.selection.figures import attributions, evidence, frequencies
from cohortfit.display.effect_figures import covariate, groups
from cohortfit.display.fit_figures import convergence, effects, estimates, surface

__all__ = [
    "attributions", "behaviour", "convergence", "covariate", "derived", "effects", "estimates",
    "evidence", "forest", "frequencies", "generative", "groups", "link", "model_recovery",
    "overfitting", "parameter_recovery", "power", "regression", "regression_check", "regressors",
    "retest", "surface", "trade_offs",
]  # fmt: skip

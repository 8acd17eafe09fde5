"""The population that a fit describes."""

import json

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit.data.cohort import tidy
from cohortfit.fitting.identity import model_of
from cohortfit.inference.design import Coded, Predictors, design_for
from cohortfit.kernel.likelihood import Likelihood


def predictors_of(fit: xr.DataTree) -> Predictors:
    """A hierarchical fit's formulas, which give any cohort the fit's own levels and centres."""
    return Coded.of(fit["group"].to_dataset()["coefficient"]) or json.loads(fit.attrs["predictors"])


def group_prior(fit: xr.DataTree) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's prior mean (subject, parameter), and the covariance between subjects."""
    if "group" not in fit.children:
        raise Error(f"A fit by {fit.attrs['engine']!r} has no group prior. Use engine 'em'.")
    group = fit["group"].to_dataset()
    design = design_for(tidy(fit), list(group["parameter"].values), predictors_of(fit))
    return design.matrix @ group["coefficient"].values, group["covariance"].values


def draw_parameters(fit: xr.DataTree, rng: np.random.Generator) -> xr.DataArray:
    """New parameters (subject, parameter) for the fit's subjects, on the natural scale.

    They come from the fitted group prior or, where there is none, from the subjects' estimates.
    """
    estimates = fit["subjects"].to_dataset()["estimate"]
    if "group" not in fit.children:
        return estimates.copy(data=rng.choice(estimates.dropna("subject").values, len(estimates)))
    mean, covariance = group_prior(fit)
    points = mean + rng.multivariate_normal(
        np.zeros(len(covariance)), covariance, len(mean), method="eigh"
    )
    return estimates.copy(data=Likelihood(tidy(fit), model_of(fit)).natural(points))

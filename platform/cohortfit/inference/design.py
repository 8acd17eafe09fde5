"""The predictors of a group prior's mean, as a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from cohortfit.errors import Error

Predictors = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Design:
    terms: tuple[str, ...]  # the first is "Intercept"
    matrix: np.ndarray  # (subject, term)
    active: np.ndarray  # (term, parameter): which coefficients are fitted
    covariates: tuple[str, ...] = ()  # those that the terms use


def design_for(cohort: xr.Dataset, parameters: Sequence[str], predictors: Predictors) -> Design:
    if predictors:
        raise Error("Predictors are not supported yet.")
    subjects = cohort.sizes["subject"]
    return Design(("Intercept",), np.ones((subjects, 1)), np.ones((1, len(parameters)), bool))

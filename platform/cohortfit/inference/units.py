"""Declared priors, carried over to the units that a cohort's columns are in."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from cohortfit.specs.parameter import Hyperprior, Normal, Parameter


def in_units(parameters: Mapping[str, Parameter], cohort: xr.Dataset) -> dict[str, Parameter]:
    """Rewards in points then give the very fit that they give in pounds, but for its units."""
    columns = {each.per.column for each in parameters.values() if each.per}
    sizes = {name: _typical_size(cohort, name) for name in columns}
    return {
        name: _rescaled(each, (each.per.typical / size) ** each.per.power)
        if each.per and (size := sizes[each.per.column])
        else each
        for name, each in parameters.items()
    }


def _typical_size(cohort: xr.Dataset, column: str) -> float:
    """The median size of the values that are not 0, or 0 if there are none."""
    sizes = np.abs(cohort.variables[column].values) if column in cohort.variables else np.zeros(0)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


def _rescaled(parameter: Parameter, factor: float) -> Parameter:
    """Its priors, for values `factor` times as large."""
    shift, stretch = (np.log(factor), 1.0) if parameter.transform == "log" else (0.0, factor)

    def moved(normal: Normal) -> Normal:
        return Normal(mean=stretch * normal.mean + shift, sd=stretch * normal.sd)

    old = parameter.hyperprior
    hyperprior = Hyperprior(mean=moved(old.mean), sd_scale=stretch * old.sd_scale)
    changes = {"prior": moved(parameter.prior), "hyperprior": hyperprior, "per": None}
    return parameter.model_copy(update=changes)

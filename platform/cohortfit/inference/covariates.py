"""A cohort's covariates, checked for use as predictors."""

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit.data.cohort import covariate_names, is_blank, subject_of_row

NAMED = 5  # subjects to name in one message


def subjects_named(cohort: xr.Dataset, chosen: np.ndarray) -> str:
    ids = [str(each) for each in cohort.variables["subject"].values[chosen]]
    more = f" and {len(ids) - NAMED} more" if len(ids) > NAMED else ""
    return f"subject{'s' * (len(ids) > 1)} {', '.join(ids[:NAMED])}{more}"


def covariate(cohort: xr.Dataset, name: str) -> np.ndarray:
    """One value for each subject, none of them blank: floats, or text as objects."""
    known = covariate_names(cohort)
    if name in cohort.variables and cohort.variables[name].dims == ("obs",):
        values = _per_subject(cohort, name)
    elif name in known:
        values = cohort.variables[name].values
    else:
        raise DataError(unknown("covariate", name, known))
    text = values.dtype.kind not in "biuf"
    filled = xr.Variable("subject", values).fillna("").values if text else values
    values = filled.astype(str).astype(object) if text else values.astype(float)
    if (blank := is_blank(values) if text else ~np.isfinite(values)).any():
        raise DataError(
            f"The covariate {name!r} is blank or not finite for {subjects_named(cohort, blank)}. "
            "Fill it in, or leave those subjects out of the cohort."
        )
    return values


def _per_subject(cohort: xr.Dataset, name: str) -> np.ndarray:
    """A trial column can be constant within subjects once some trials have been chosen."""
    values, owner = cohort.variables[name].values, subject_of_row(cohort)
    first = values[cohort.variables["row_start"].values]
    differs = (values != first[owner]) & ~(is_blank(values) & is_blank(first)[owner])
    if differs.any():
        raise DataError(
            f"{name!r} varies within {subjects_named(cohort, np.unique(owner[differs]))}, and a "
            f"predictor needs one value a subject. To let a parameter differ between its levels, "
            f"split the parameter by {name!r}."
        )
    return first

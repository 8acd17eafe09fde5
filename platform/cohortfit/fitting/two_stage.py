"""Group statistics from independent fits, which no fitted prior has shrunk."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.results import described, provenance
from cohortfit.data.cohort import tidy
from cohortfit.inference.covariates import subjects_named
from cohortfit.inference.design import Design, Predictors, design_for
from cohortfit.inference.regression import Natural, coefficient_estimates
from cohortfit.inference.weighting import least_squares, weighted_least_squares
from cohortfit.specs.model import ModelSpec
from cohortfit.stores.archive import loaded
from cohortfit.stores.files import PathLike

METHODS = ("weighted", "summary")


def second_level(
    fit: xr.DataTree | PathLike,
    predictors: Predictors = None,
    *,
    method: Literal["weighted", "summary"] = "weighted",
    subjects: Any = None,
    exclude: Iterable[str] = (),
) -> xr.Dataset:
    """Regress subjects' independent estimates on their covariates, on the unconstrained scale.

    Parameters
    ----------
    fit
        A fit by `map` or `ml`, or its store.
    predictors
        As for `fit`. Without any, the result is the group means.
    method
        "weighted" weights each subject by its Hessian, regularised by the variance between
        subjects. "summary" counts all alike, as a t-test or ordinary regression does.
    subjects
        A table of further covariates, with a `subject` column: a path or a DataFrame.
    exclude
        Subjects to leave out.

    Returns
    -------
    xarray.Dataset
        Coefficients, tests and means, named as in a hierarchical fit's `group`, with summary
        statistics of the estimates and each subject's `weight`.
    """
    if method not in METHODS:
        raise Error(unknown("second-level method", method, METHODS))
    fit, exclude = (
        _independent(fit),
        [exclude] if isinstance(exclude, str) else [*map(str, exclude)],
    )
    own = _usable(fit["subjects"].to_dataset(), exclude)
    cohort = tidy(_with_covariates(tidy(fit), subjects).sel(subject=own["subject"]))
    names, natural = list(own["parameter"].values), _natural(fit)
    design, points = _design(cohort, names, predictors), own["unconstrained"].values
    regression, weights = (
        weighted_least_squares(design, points, own["covariance"].values)
        if method == "weighted"
        else least_squares(design, points)
    )
    silent = np.ptp(points, axis=0) < 1e-6
    variables = {
        **coefficient_estimates(design, regression.coefficients, natural),
        **replace(regression, unbounded=silent).variables(natural, design.groups(cohort)),
        **_summaries(own, weights),
    }
    axes = {"term": np.array(design.terms, object)} | {
        name: own[name].values for name in ("subject", "parameter", "other_parameter")
    }
    about = {name: fit.attrs[name] for name in ("model", "task", "engine", "definition")}
    about |= {"method": method, "predictors": design.predictors or None, "excluded": exclude}
    simulated = {key: note for key, note in cohort.attrs.items() if key == "simulated"}
    return xr.Dataset(variables, axes, provenance("second_level", **about, **simulated))


def _independent(source: xr.DataTree | PathLike) -> xr.DataTree:
    fit = loaded(source)
    if fit.attrs.get("kind") != "fit":
        raise DataError(f"A second-level analysis needs a fit, not a {fit.attrs.get('kind')}.")
    if "group" in fit.children:
        raise DataError(
            f"Engine {fit.attrs['engine']!r} does not give independent estimates, so tests on them "
            "would be wrong. Give the predictors to the fit itself, or fit with engine 'map'."
        )
    return fit


def _usable(own: xr.Dataset, exclude: list[str]) -> xr.Dataset:
    for name in set(exclude) - set(own["subject"].values):
        raise DataError(unknown("subject", name, own["subject"].values[:20]))
    own = own.drop_sel(subject=exclude)
    lacking = own["unconstrained"].isnull().any("parameter") | (own["response_count"] == 0)
    if lacking.any():
        raise DataError(
            f"There is no estimate for {subjects_named(own, lacking.values)}: the fit failed, or "
            "there were no responses. Leave them out with `exclude` (--exclude)."
        )
    if own.sizes["subject"] < 2:
        raise DataError("A second-level analysis needs at least 2 subjects.")
    return own


def _with_covariates(cohort: xr.Dataset, table: Any) -> xr.Dataset:
    if table is None:
        return cohort
    from cohortfit.selection.tables import read_covariates

    ids = cohort["subject"].values
    columns = {name: each for name, each in read_covariates(table).items() if name != "subject"}
    for each in columns.values():
        if not each.index.is_unique:
            twice = each.index[each.index.duplicated()][0]
            raise DataError(f"The table of subjects lists {twice!r} twice.")
    return cohort.assign({n: ("subject", c.reindex(ids).to_numpy()) for n, c in columns.items()})


def _design(cohort: xr.Dataset, names: list[str], predictors: Predictors) -> Design:
    try:
        return design_for(cohort, names, predictors)
    except DataError as error:
        if str(error).startswith("Unknown covariate"):
            error.args = (f"{error} Give a table of others as `subjects` (--subjects).",)
        raise


def _natural(fit: xr.DataTree) -> Natural:
    """From the store's record of the model, so that its plugin need not be installed."""
    spec = ModelSpec.model_validate_json(fit.attrs["model_spec"])
    declared = {spec.variation.rename.get(n, n): p for n, p in spec.parameters.items()}
    plain = [name.partition("[")[0] for name in fit["subjects"].indexes["parameter"]]
    parameters = [spec.variation.applied(name, declared[name]) for name in plain]
    return lambda points: np.stack(
        [each.natural(points[..., k]) for k, each in enumerate(parameters)], axis=-1
    )


def _summaries(own: xr.Dataset, weights: np.ndarray) -> dict[str, xr.Variable]:
    low, median, high = np.quantile(own["estimate"].values, [0.25, 0.5, 0.75], axis=0)
    columns = {
        "estimate_mean": (own["estimate"].values.mean(axis=0), "mean"),
        "estimate_sd": (own["estimate"].values.std(axis=0, ddof=1), "standard deviation"),
        "estimate_q1": (low, "lower quartile"),
        "estimate_median": (median, "median"),
        "estimate_q3": (high, "upper quartile"),
    }
    return {
        name: described("parameter", values, f"{meaning} of the estimates, on the natural scale")
        for name, (values, meaning) in columns.items()
    } | {
        "weight": described(
            ("subject", "parameter"), weights / weights.mean(axis=0), "weight, averaging 1"
        ),
        "status": described("subject", own["status"].values, "the subject's status in the fit"),
    }

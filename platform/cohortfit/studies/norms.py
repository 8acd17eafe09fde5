"""New subjects under the group prior of an archived fit."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtr

import cohortfit
from cohortfit._base.errors import DataError, unknown
from cohortfit._base.results import described, provenance
from cohortfit.data.cohort import tidy
from cohortfit.fitting.identity import model_of
from cohortfit.fitting.population import group_prior, predictors_of
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.specs.model import Model
from cohortfit.stores.archive import loaded
from cohortfit.stores.files import PathLike
from cohortfit.stores.tables import has_group_prior


def score_cohort(
    cohort: xr.Dataset,
    archived: xr.DataTree | PathLike,
    *,
    model: str | Model | None = None,
    **options: Any,
) -> xr.DataTree:
    """Estimates and out-of-sample evidence for a new cohort. The group prior is not refitted.

    Parameters
    ----------
    cohort
        With whichever covariates the archived fit had as predictors.
    archived
        A hierarchical fit, or its store.
    model
        The archived fit's model, if it is not registered.
    **options
        Those of `fit` and of its engine `ibic`, such as `seed` and `threads`.

    Returns
    -------
    xarray.DataTree
        A fit. Its `log_marginal_likelihood` is the log probability that the archived prior gives
        to the new responses.
    """
    prior = _hierarchical(archived)
    found, predictors = model_of(prior, model), predictors_of(prior)
    return cohortfit.fit(
        cohort, found, engine="ibic", predictors=predictors, prior=prior, **options
    )


def place_subject(
    cohort: xr.Dataset, archived: xr.DataTree | PathLike, subject: str | None = None, **options: Any
) -> xr.Dataset:
    """Where new subjects stand in the population that an archived fit describes.

    Parameters
    ----------
    cohort, archived, **options
        As for `score_cohort`.
    subject
        The one subject to place. By default, each in the cohort.

    Returns
    -------
    xarray.Dataset
        Over `subject` and `parameter`: estimates, and percentiles with their 95% intervals. With
        predictors, these are among people who have the subject's covariates.
    """
    archived, cohort = _hierarchical(archived), tidy(cohort)
    if subject is not None:
        if subject not in cohort.indexes["subject"]:
            raise DataError(unknown("subject", subject, cohort["subject"].values[:20]))
        cohort = cohort.sel(subject=[subject])
    fit = score_cohort(cohort, archived, **options)
    own, theirs = fit["subjects"].to_dataset(), archived["subjects"].to_dataset()
    norms = np.sort(_per_response(theirs).dropna("subject").values)
    rank = np.searchsorted(norms, score := _per_response(own).values) / len(norms)
    result = own[["estimate", "lower", "upper", "status"]]
    result = result.assign(_standing(fit, model_of(fit, options.get("model")))).assign(
        fit_percentile=described(
            "subject",
            np.where(np.isnan(score), np.nan, 100 * rank),
            "percentage of the archived subjects whose log evidence per response is lower",
        ),
    )
    about = {name: archived.attrs[name] for name in ("task", "model", "definition")}
    return result.assign_attrs(provenance("placement", **about, archived_subjects=len(norms)))


def _hierarchical(archived: xr.DataTree | PathLike) -> xr.DataTree:
    fit = loaded(archived)
    if fit.attrs.get("kind") != "fit" or not has_group_prior(fit):
        raise DataError("The archive must be a fit with a group prior, such as one by engine 'em'.")
    return fit


def _per_response(subjects: xr.Dataset) -> xr.DataArray:
    """Out of sample where the fit has that, so that old and new subjects are scored alike."""
    counts = subjects["response_count"]
    return subjects.get("log_evidence_loo", subjects["log_evidence"]) / counts.where(counts > 0)


def _standing(fit: Any, model: Model) -> dict[str, xr.Variable]:
    own, (mean, _), sd = fit["subjects"], group_prior(fit), fit["group/sd"].values
    parameters = Likelihood(tidy(fit), model).parameters.values()

    def z(name: str) -> np.ndarray:
        points = [p.unconstrained(v) for p, v in zip(parameters, own[name].values.T, strict=True)]
        return (np.transpose(points) - mean) / sd

    informed = 1 - np.diagonal(own["covariance"].values, axis1=1, axis2=2) / sd**2
    variables = {
        "z": (z("estimate"), "group standard deviations above the group mean, unconstrained"),
        "percentile": (
            100 * ndtr(z("estimate")),
            "percentage of the population below the estimate",
        ),
        "percentile_lower": (100 * ndtr(z("lower")), "lower end of its 95% interval"),
        "percentile_upper": (100 * ndtr(z("upper")), "upper end of its 95% interval"),
        "information": (
            informed,
            "share of the prior's variance that the subject's trials removed",
        ),
    }
    return {name: described(own["estimate"].dims, *each) for name, each in variables.items()}

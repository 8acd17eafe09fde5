"""How well a model accounts for each subject, whichever engine fitted it."""

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.estimates import DEVIANCE, LOG
from cohortfit.inference.problem import Problem
from cohortfit.kernel.fingerprints import fingerprints

FAILED = "failed: the likelihood was NaN or zero at every start"


def completed(problem: Problem, subjects: xr.Dataset) -> xr.Dataset:
    """An engine's `subjects`, with a row for each that failed and the measures of fit quality."""
    if len(subjects["subject"]) < len(problem):
        subjects = subjects.reindex(subject=problem.ids, fill_value={"status": FAILED})
    points = subjects.variables["unconstrained"].values
    failed, counts = np.isnan(points).any(axis=1), problem.response_counts
    total = np.where(failed, np.nan, problem.log_likelihood(np.nan_to_num(points)[:, None])[:, 0])
    status = np.where(counts == 0, "no scored trials", subjects.variables["status"].values)
    chance, size = problem.likelihood.chance(), points.shape[1]
    with np.errstate(all="ignore"):  # a subject without trials has no averages
        predictive, pseudo_r2 = np.exp(total / counts), 1 - total / chance
        hits, guess = counts * predictive, np.exp(chance / counts)
        p_value = special.betainc(hits, counts - hits + 1, guess)
    bic = -2 * total + size * np.log(np.maximum(counts, 1))
    if problem.likelihood.blueprint.noisy:
        error = problem.likelihood.error(np.nan_to_num(points)[:, None])[:, 0]
        error, meaning = np.where(failed, np.nan, error), "the particle filter's error in it"
        subjects = subjects.assign(log_likelihood_se=described("subject", error, meaning))
    return subjects.assign(
        status=subjects.variables["status"].copy(data=status.astype(object)),
        log_likelihood=described("subject", total, "log-likelihood at the estimate", **LOG),
        response_count=described("subject", counts, "responses scored"),
        bic=described("subject", bic, "Bayesian information criterion", **DEVIANCE),
        aic=described("subject", 2 * size - 2 * total, "Akaike information criterion", **DEVIANCE),
        predictive_probability=described(
            "subject",
            predictive,
            "exp(log_likelihood / response_count)",
            scale="probability, or density",
            better="higher",
        ),
        pseudo_r2=described(
            "subject",
            pseudo_r2,
            "1 - log_likelihood / that of chance",
            scale="0 at chance, 1 at best",
            better="higher",
        ),
        chance_p_value=described(
            "subject", p_value, "binomial test of predictive_probability against chance"
        ),
        fingerprint=described(
            "subject", fingerprints(problem.likelihood), "digest of the scored trials"
        ),
    )


def against_chance(problem: Problem, group: xr.Dataset) -> xr.Dataset:
    """A model that beats chance by less than AIC's penalty has had no parameter informed."""
    variables = group.variables
    lead = variables["log_marginal_likelihood"].values - problem.likelihood.chance().sum()
    if "status" not in variables or not lead < variables["parameter_count"].values:
        return group
    flagged = np.full(variables["status"].shape, "uninformed", object)
    return group.assign(status=variables["status"].copy(data=flagged))

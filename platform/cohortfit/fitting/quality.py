"""How well a model accounts for each subject, whichever engine fitted it."""

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.attention import Carelessness, careless_probability
from cohortfit.inference.estimates import DEVIANCE, LOG
from cohortfit.inference.habits import habit_evidence
from cohortfit.inference.problem import Problem
from cohortfit.kernel.fingerprints import fingerprints

UNINFORMED = "uninformed"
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


def against_chance(
    problem: Problem, subjects: xr.Dataset, group: xr.Dataset
) -> dict[str, xr.Dataset]:
    """A model that beats chance by less than AIC's penalty has had no parameter informed.

    The status of the group's parameters says so or, where they have none, that of each subject.
    """
    own = subjects.variables["log_likelihood"].values
    scored = np.isfinite(own) & (problem.response_counts > 0)
    total = np.asarray(group.get("log_marginal_likelihood", own[scored].sum()))
    count = np.asarray(group.get("parameter_count", scored.sum() * len(problem.names)))
    if not total - problem.likelihood.chance()[scored].sum() < count:
        return {}
    if "status" in group:
        flagged = np.full(group["status"].shape, UNINFORMED, object)
        return {"group": group.assign(status=group["status"].copy(data=flagged))}
    status = subjects["status"].copy()
    status.values[scored] = [
        UNINFORMED if each == "ok" else f"{UNINFORMED}; {each}" for each in status.values[scored]
    ]
    return {"subjects": subjects.assign(status=status)}


def with_carelessness(problem: Problem, subjects: xr.Dataset, group: xr.Dataset) -> xr.Dataset:
    """Where an engine has a group prior but fitted no mixture, under that prior as it stands."""
    if "careless_probability" in subjects or not np.any(group.get("sd", 0)):
        return subjects
    log_factors = habit_evidence(problem) - subjects.variables["log_evidence"].values
    found = Carelessness.of(problem.design.matrix[:, :1], np.nan_to_num(log_factors))
    lacking = xr.Variable("subject", np.isnan(log_factors))
    return subjects.assign({n: v.where(~lacking) for n, v in careless_probability(found).items()})

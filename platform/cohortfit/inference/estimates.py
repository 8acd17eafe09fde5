"""An engine's results as labelled data. `fit` adds the measures of fit quality."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.results import described
from cohortfit.inference.design import Design
from cohortfit.inference.gaussian import Z_95, Gaussians
from cohortfit.inference.problem import Problem
from cohortfit.inference.regression import coefficient_estimates, limits, t_tests

LOG = {"scale": "natural log", "better": "higher"}
DEVIANCE = {"scale": "-2 log", "better": "lower"}
SCORES = {
    "log_evidence_se": ("Monte Carlo standard error of log_evidence", {}),
    "log_evidence_loo": ("log evidence under the prior fitted to the other subjects", LOG),
    "log_evidence_laplace": ("Laplace approximation to the log evidence", LOG),
    "free_energy": ("variational free energy under the Gaussian posterior", LOG),
}
GRID, SQUARE = ("subject", "parameter"), ("parameter", "other_parameter")


def correlation(covariance: np.ndarray) -> np.ndarray:
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    return covariance / (sd[..., None] * sd[..., None, :])


def statuses(problem: Problem, flags: Mapping[str, np.ndarray]) -> np.ndarray:
    """ "ok", or what is flagged. A flag is over subject, or over (subject, parameter)."""
    status = np.full(len(problem), "ok", object)
    names, raised = (
        np.array(problem.names),
        [f.reshape(len(f), -1).any(axis=1) for f in flags.values()],
    )
    for row in np.flatnonzero(np.any(raised, axis=0)):
        status[row] = "; ".join(
            label if flag.ndim == 1 else f"{label}: {', '.join(names[flag[row]])}"
            for label, flag in flags.items()
            if flag[row].any()
        )
    return status


def subjects_dataset(
    problem: Problem,
    posterior: Gaussians,
    *,
    log_evidence: np.ndarray,
    method: str,
    flags: Mapping[str, np.ndarray] | None = None,
    intervals: Sequence[np.ndarray] | None = None,
    **scores: np.ndarray,
) -> xr.Dataset:
    """The `subjects` of a fit. Any subject of the cohort that `problem` lacks counts as failed.

    Parameters
    ----------
    posterior
        Each subject's estimate and its covariance, on the unconstrained scale.
    log_evidence, method
        The evidence that comparisons use, and its kind: "integrated", "laplace" or "bic".
    flags
        What to note in each subject's status: see `statuses`.
    intervals
        Lower and upper 95% limits, on the unconstrained scale. By default, those of `posterior`.
    **scores
        Any of log_evidence_se (by default 0), log_evidence_loo, log_evidence_laplace, free_energy.
    """
    natural, reach = problem.likelihood.natural, Z_95 * posterior.sd
    lower, upper = intervals or (posterior.mean - reach, posterior.mean + reach)
    covariance = np.array(posterior.covariance)
    variables = {
        "estimate": described(GRID, natural(posterior.mean), "estimate, on the natural scale"),
        "lower": described(GRID, natural(lower), "lower limit of the 95% interval"),
        "upper": described(GRID, natural(upper), "upper limit of the 95% interval"),
        "unconstrained": described(GRID, posterior.mean, "estimate, on the unconstrained scale"),
        "covariance": described(("subject", *SQUARE), covariance, "covariance of `unconstrained`"),
        "correlation": described(("subject", *SQUARE), correlation(covariance), "its correlations"),
        "log_evidence": described("subject", log_evidence, "log evidence", method=method, **LOG),
        "status": described("subject", statuses(problem, flags or {}), "ok, or what to beware of"),
    }
    for name, values in {"log_evidence_se": np.zeros(len(problem)), **scores}.items():
        variables[name] = described("subject", values, SCORES[name][0], **SCORES[name][1])
    return xr.Dataset(variables, {"subject": problem.ids, **_parameter_axes(problem)})


def _parameter_axes(problem: Problem) -> dict[str, np.ndarray]:
    return dict.fromkeys(SQUARE, np.array(problem.names, object))


def group_dataset(
    problem: Problem,
    coefficients: np.ndarray,
    covariance: np.ndarray,
    *,
    log_marginal_likelihood: float,
    error: float,
    parameter_count: int,
    converged: bool = True,
    **more: xr.Variable,
) -> xr.Dataset:
    """The `group` of a fit. If a subject failed, the cohort has no evidence, and these are NaN."""
    responses = int(problem.response_counts.sum())
    whole = len(problem) == len(problem.likelihood.trial_counts)
    total = log_marginal_likelihood if whole else np.nan
    ibic = -2 * total + parameter_count * np.log(responses)
    sd = np.sqrt(np.diag(covariance))
    variables = coefficient_estimates(problem.design, coefficients, problem.likelihood.natural) | {
        "sd": described("parameter", sd, "sd between subjects, on the unconstrained scale"),
        "covariance": described(SQUARE, covariance, "covariance between subjects"),
        "log_marginal_likelihood": described((), total, "sum of subjects' log evidences", **LOG),
        "ibic": described((), ibic, "integrated BIC", **DEVIANCE),
        "ibic_se": described((), 2 * error, "Monte Carlo standard error of ibic"),
        "parameter_count": described((), parameter_count, "k of ibic: group quantities fitted"),
        "response_count": described((), responses, "n of ibic: responses scored"),
        "converged": described((), int(converged), "1 if the engine met its criterion, else 0"),
    }
    terms = np.array(problem.design.terms, object)
    return xr.Dataset(variables | more, {"term": terms, **_parameter_axes(problem)})


def coefficient_intervals(
    problem: Problem, coefficients: np.ndarray, se: np.ndarray, freedom: Any
) -> dict[str, xr.Variable]:
    """Student-t intervals, from standard errors (term, parameter) and their degrees of freedom.

    With predictors, those of `mean` need a covariance, and so are left to `Regression`.
    """
    tests = t_tests(coefficients, se, freedom)
    ends = np.array([tests[f"coefficient_{end}"].values[0] for end in ("lower", "upper")])
    ends[:, problem.design.active[1:].any(axis=0)] = np.nan
    return tests | limits("mean", "parameter", *problem.likelihood.natural(ends))


def ilap(covariance: np.ndarray, log_marginal_likelihood: float, design: Design) -> xr.Variable:
    """iBIC with the Laplace term of the group-level Hessian in place of its penalty.

    Effects count per standard deviation of their terms, so that units decide nothing.
    """
    units = np.append(1, design.matrix[:, 1:].std(axis=0))[np.nonzero(design.active)[0]]
    volume = np.linalg.slogdet(2 * np.pi * covariance)[1] + 2 * np.log(units).sum()
    return described(
        (), -2 * log_marginal_likelihood - volume, "integrated Laplace score", **DEVIANCE
    )

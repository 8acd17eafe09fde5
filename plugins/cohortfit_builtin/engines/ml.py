"""Each subject's maximum likelihood."""

import numpy as np
import xarray as xr
from pydantic import Field

from cohortfit.authoring import Engine, Options
from cohortfit.inference import Gaussians, Optimum, Problem, find_modes, subjects_dataset
from cohortfit.inference.optimisation import Objective, spread_around
from cohortfit_builtin.engines.common import feasible

NEGLIGIBLE = 1e-3  # a change in log-likelihood


class SearchOptions(Options):
    restarts: int | None = Field(None, ge=1, le=192)
    """Starts of each search. By default, more for more parameters."""


def restarts_for(problem: Problem, options: SearchOptions) -> int:
    """More than under a prior: bare likelihoods have more optima."""
    return options.restarts or (min(8 + 4 * len(problem.names), 64) if problem.smooth else 4)


def diagnose(objective: Objective, best: Optimum, prior: Gaussians) -> dict[str, np.ndarray]:
    """Flags over (row, parameter), from moving each parameter out to its bound and back in."""
    unit = np.eye(prior.mean.shape[1], dtype=bool)
    outward = best.point + 20 * prior.sd * np.where(best.point < prior.mean, -1, 1)
    probes = [outward, prior.mean - prior.sd, prior.mean + prior.sd]
    points = np.concatenate(
        [np.where(unit, p[:, None], best.point[:, None]) for p in probes], axis=1
    )
    losses = best.log_target[:, None] - objective(points, np.arange(len(points)))
    beyond, *within = np.split(losses < NEGLIGIBLE, 3, axis=1)
    ignored = within[0] & within[1]
    boundary = beyond & ~ignored
    ridge = best.gaussians.sd > 10 * prior.sd
    return {
        "unconverged": ~best.converged,
        "boundary": boundary,
        "flat": (ignored | ridge) & ~boundary,
    }


def with_spread(objective: Objective, problem: Problem, best: Optimum, prior: Gaussians) -> Optimum:
    """Where there is no Hessian, the covariance of the points that fit nearly as well."""
    if problem.smooth:
        return best
    return best._replace(covariance=spread_around(objective, best, prior, problem.rng("spread")))


def run(problem: Problem, options: SearchOptions) -> dict[str, xr.Dataset]:
    found = find_modes(
        problem,
        problem.declared_prior,
        weight=0,
        restarts=restarts_for(problem, options),
        tolerance=1e-6,
    )
    problem, found = feasible(problem, found)
    best = with_spread(problem.log_likelihood, problem, found.highest, problem.declared_prior)
    penalty = 0.5 * len(problem.names) * np.log(np.maximum(problem.response_counts, 1))
    subjects = subjects_dataset(
        problem,
        best.gaussians,
        log_evidence=best.log_target - penalty,
        method="bic",
        flags=diagnose(problem.log_likelihood, best, problem.declared_prior),
    )
    return {"subjects": subjects}


ENGINE = Engine(
    name="ml",
    description="Each subject's maximum likelihood, with restarts",
    run=run,
    options=SearchOptions,
)

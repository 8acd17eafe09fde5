"""Each subject alone, under the model's declared priors."""

import numpy as np
import xarray as xr

from cohortfit.authoring import Engine
from cohortfit.inference import Gaussians, Problem, find_modes, laplace_evidence, subjects_dataset
from cohortfit.inference.integration import free_energy
from cohortfit.inference.modes import proposal_for
from cohortfit_builtin.engines.common import EvidenceOptions, feasible, sample_evidence
from cohortfit_builtin.engines.ml import SearchOptions


def run(problem: Problem, options: SearchOptions) -> dict[str, xr.Dataset]:
    found = find_modes(problem, problem.declared_prior, restarts=options.restarts, tolerance=1e-8)
    problem, found = feasible(problem, found)
    prior, modes = problem.declared_prior, found.highest
    if problem.smooth:
        posterior, method, intervals = modes.gaussians, "laplace", None
        log_evidence = laplace_evidence(modes, prior)
        scores = {"log_evidence_laplace": log_evidence}
    else:
        first = proposal_for(problem, found)
        evidence = sample_evidence(problem, first, prior, EvidenceOptions())
        draws, (log_evidence, error, _) = evidence.draws, evidence.integral
        posterior = Gaussians(modes.point, draws.posterior(prior).root)
        lower, upper = draws.intervals(prior)
        intervals = np.minimum(lower, modes.point), np.maximum(upper, modes.point)
        method, scores = "integrated", {"log_evidence_se": error}
    unmoved = np.abs(posterior.mean - prior.mean) < 0.02 * prior.sd
    flat = unmoved & (np.abs(posterior.sd / prior.sd - 1) < 0.01)
    subjects = subjects_dataset(
        problem,
        posterior,
        log_evidence=log_evidence,
        method=method,
        flags={"unconverged": ~modes.converged, "flat": flat},
        intervals=intervals,
        free_energy=free_energy(problem, posterior, prior),
        **scores,
    )
    return {"subjects": subjects}


ENGINE = Engine(
    name="map",
    description="Each subject's posterior mode under fixed priors, with Laplace evidence",
    run=run,
    options=SearchOptions,
)

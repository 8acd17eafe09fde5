"""The group prior that maximises the true marginal likelihood, by importance sampling."""

import xarray as xr
from pydantic import Field

from cohortfit import inference
from cohortfit.authoring import Engine
from cohortfit.inference import Barrier, Information, Optimum, Position, Problem
from cohortfit_builtin.engines.common import GroupOptions, begin, weigh_evidence

FAINT = 0.03  # a barrier of this weight costs the marginal likelihood half as much, at most


class EmOptions(GroupOptions):
    draws: int = Field(2048, ge=512, le=65_536)
    """The draws a subject on which the group prior is fitted."""


def steady_optimum(problem: Problem, options: EmOptions) -> Optimum:
    """The maximum under the full barrier, where no group sd has collapsed.

    A rough fit comes first, so that the search for second modes is made under nearly the right prior.
    """
    problem, group, modes = begin(problem, options)
    barrier, rng, rough = (
        Barrier.of(problem, 1.0),
        problem.rng("em"),
        256 * (1 + len(problem.names) // 4),
    )
    if problem.smooth:
        group, best, _ = inference.laplace_em(problem, group, modes.highest, 0.05, iterations=3)
        proposal = inference.Proposal.around(best.gaussians)
    else:
        proposal = inference.adapt(
            problem, inference.proposal_for(problem, modes), group.prior, rng
        )
    position, draws, _ = inference.sample_and_maximise(
        problem, group, proposal, barrier, rough, rng
    )
    group, proposal = position.group, inference.renewed(draws, position.group.prior, rng)
    del draws
    if problem.smooth:
        modes = inference.find_modes(problem, group.prior)
        proposal = proposal.covering(modes.gaussians, modes.height)
    proposal = inference.adapt(problem, proposal, group.prior, rng)
    return inference.sample_and_maximise(problem, group, proposal, barrier, options.draws, rng)


def run(problem: Problem, options: EmOptions) -> dict[str, xr.Dataset]:
    position, draws, converged = steady_optimum(problem, options)
    problem, floor = draws.problem, inference.noise_floor(draws)
    matrix = (
        position.curvature.information.sum(axis=0) + Barrier.of(problem, 1.0).at(position.group)[2]
    )
    information = Information(position.group, matrix, floor)

    barrier, rng = Barrier.of(problem, FAINT), problem.rng("release")
    position, covered = inference.maximise(draws, position, barrier)
    group, proposal = position.group, inference.renewed(draws, position.group.prior, rng)
    del draws
    if not covered:
        position, draws, covered = inference.sample_and_maximise(
            problem, group, proposal, barrier, options.draws, rng
        )
        group, proposal = position.group, inference.renewed(draws, position.group.prior, rng)
        del draws

    evidence = weigh_evidence(problem, proposal, group.prior, options, options.draws)
    curvature = Position.of(group, evidence.draws).curvature
    subjects = evidence.subjects(
        loo_change=inference.leave_one_out(evidence.draws, group, curvature, floor)
    )
    extras = inference.error_bars(group, information)
    extras["ilap"] = inference.ilap(information.covariance, evidence.total)
    return {
        "subjects": subjects,
        "group": evidence.group(group, group.count, converged and covered, **extras),
    }


ENGINE = Engine(
    name="em",
    description="Hierarchical fit at the maximum of the sampled marginal likelihood (the default)",
    citation="Huys et al. 2011, PLoS Comput Biol 7:e1002028, with importance sampling for Laplace",
    run=run,
    options=EmOptions,
    hierarchical=True,
)

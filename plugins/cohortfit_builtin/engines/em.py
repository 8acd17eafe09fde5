"""The group prior that maximises the true marginal likelihood, by importance sampling."""

import xarray as xr
from pydantic import Field

from cohortfit.authoring import Engine
from cohortfit.inference import Problem, find_modes
from cohortfit.inference.draws import Draws, adapt, draw
from cohortfit.inference.group import Group
from cohortfit.inference.laplace import laplace_em
from cohortfit.inference.marginal import (
    Barrier,
    Iterate,
    leave_one_out,
    maximise,
    noise_floor,
    refit_influential,
    refitted_proposal,
    sample_and_maximise,
)
from cohortfit.inference.modes import proposal_for
from cohortfit.inference.proposal import Proposal
from cohortfit.inference.uncertainty import Information
from cohortfit_builtin.engines.common import GroupOptions, begin, weigh_evidence

FAINT = 0.03  # a barrier of this weight costs the log marginal likelihood at most half as much
NEAR_ENOUGH = 0.08  # what fresh draws may still promise to gain, in log marginal likelihood
ROOM = 1.5e8  # numbers that the draws may grow to hold


class EmOptions(GroupOptions):
    draws: int = Field(2048, ge=512, le=65_536)
    """The draws a subject on which the prior is fitted. Hard cohorts get up to 8 times more."""


def rough_fit(problem: Problem, options: GroupOptions) -> tuple[Problem, Group, Proposal]:
    """A group prior from few draws, and proposals that cover every mode found under it."""
    problem, group, modes = begin(problem, options)
    rng, count = problem.rng("rough"), 512 * (1 + len(problem.names) // 8)
    if problem.smooth:
        group, best, _ = laplace_em(problem, group, modes.highest, 0.05, iterations=3)
        proposal = Proposal.around(best.gaussians)
    else:
        first = proposal_for(problem, modes)
        proposal = adapt(problem, first, group.prior, rng)
    barrier, searched = Barrier.of(problem, 1.0), None
    for _ in range(4):  # modes come and go with the prior, so search again if it moves far
        at, draws = sample_and_maximise(problem, group, proposal, barrier, count, rng)
        group, proposal = at.group, refitted_proposal(draws, at.group.prior, rng)
        if not problem.smooth or (searched and group.prior.divergence(searched).mean() < 0.1):
            break
        searched, modes = group.prior, find_modes(problem, group.prior)
        proposal = proposal.covering(modes.gaussians, modes.log_target)
        proposal = adapt(problem, proposal, group.prior, rng)
    return problem, group, proposal


def steady_fit(
    problem: Problem, group: Group, proposal: Proposal, count: int
) -> tuple[Information, Group, Proposal]:
    """Error bars from under the full barrier, where no sd has collapsed; then the bare maximum."""
    barrier, rng = Barrier.of(problem, 1.0), problem.rng("steady")
    iterate, draws = sample_and_maximise(problem, group, proposal, barrier, count, rng)
    information = Information(iterate.group, iterate.slope(barrier)[1], noise_floor(draws))
    group = maximise(draws, iterate, Barrier.of(problem, FAINT), discount_noise=True)[0].group
    return information, group, refitted_proposal(draws, group.prior, rng)


def confirm(
    problem: Problem, group: Group, proposal: Proposal, count: int
) -> tuple[Iterate, Draws, bool]:
    """Go on, with ever more draws, until fresh ones agree that this is the maximum."""
    barrier, rng = Barrier.of(problem, FAINT), problem.rng("confirm")
    most = max(count, int(ROOM / (len(problem) * (len(problem.names) + 1))))
    for growth in (1, 1, 2, 4, 8, 8):
        draws = draw(problem, proposal, group.prior, min(growth * count, most), rng)
        iterate = Iterate.of(group, draws)
        better, _ = maximise(
            draws, iterate, barrier, tolerance=NEAR_ENOUGH / 4, discount_noise=True
        )
        gain = better.log_target(barrier) - iterate.log_target(barrier)
        if gain < NEAR_ENOUGH:
            return iterate, draws, True
        group, proposal = better.group, refitted_proposal(draws, better.group.prior, rng)
        del draws  # before the next lot takes as much memory again
    draws = draw(problem, proposal, group.prior, count, rng)
    return Iterate.of(group, draws), draws, gain < 1


def run(problem: Problem, options: EmOptions) -> dict[str, xr.Dataset]:
    problem, group, proposal = rough_fit(problem, options)
    information, group, proposal = steady_fit(problem, group, proposal, options.draws)
    iterate, draws, converged = confirm(problem, group, proposal, options.draws)
    group = iterate.group
    evidence = weigh_evidence(draws, group.prior, options)
    change = leave_one_out(draws, group, iterate.curvature, information.floor)
    change = refit_influential(draws, iterate, Barrier.of(problem, FAINT), change)
    return {
        "subjects": evidence.subjects(loo_change=change),
        "group": evidence.fitted_group(group, information, converged),
    }


ENGINE = Engine(
    name="em",
    description="Hierarchical fit at the maximum of the sampled marginal likelihood (the default)",
    citation="Huys et al. 2011, PLoS Comput Biol 7:e1002028, with importance sampling for Laplace",
    run=run,
    options=EmOptions,
    hierarchical=True,
    takes_noise=True,
)

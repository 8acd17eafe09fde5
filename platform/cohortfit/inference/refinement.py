"""The last steps to a maximum, with draws added until it hardly depends on them."""

from typing import NamedTuple

import numpy as np

from cohortfit.inference.draws import Draws, draw
from cohortfit.inference.group import Group
from cohortfit.inference.integration import extended
from cohortfit.inference.marginal import Barrier, Iterate, maximise, refitted_proposal
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import Proposal

EFFECT_ERROR = 0.07  # the Monte Carlo error allowed in an effect, in its standard errors
SHORTFALL = 0.05  # the log marginal likelihood that noise in the prior may be expected to cost
EVIDENCE_ERROR = 0.4  # in all subjects' log evidence. Above it, the shortfall is underestimated
GROWTH = 12  # the most by which the draws are multiplied for the sake of these limits
ROUNDS = 16
LARGE = 1000  # subjects. To hold a total error in more, the work would grow with their square


class Refined(NamedTuple):
    at: Iterate
    draws: Draws
    noise: np.ndarray  # the Monte Carlo covariance of the prior's coordinates
    error: float  # what that, and any slope still left, may cost the log marginal likelihood


def held_to_account(problem: Problem) -> int:
    """How many subjects' errors must add up to less than a limit."""
    return min(len(problem), LARGE)


def refined(
    problem: Problem,
    group: Group,
    proposal: Proposal,
    barrier: Barrier,
    covariance: np.ndarray,
    count: int,
) -> Refined:
    """From new draws around a prior that is near the maximum.

    `covariance` is that of its coordinates.
    """
    rng, effects = problem.rng("refine"), np.flatnonzero(np.nonzero(group.design.active)[0])
    most = GROWTH * count * len(problem)
    draws = draw(problem, proposal, group.prior, count, rng)
    at = Iterate.of(group, draws)
    fresh = at.effective / count
    for left in range(ROUNDS, -1, -1):
        start, (at, _) = at, maximise(draws, at, barrier, tolerance=0.003, discount_noise=True)
        errors, variance = at.noise @ covariance, at.integral.error**2
        shortfall = (errors * at.noise).sum() / 2
        if np.log(at.effective / draws.counts / fresh).mean() < np.log(0.5):
            if not left:  # still climbing
                shortfall += at.log_target(barrier) - start.log_target(barrier)
                break
            proposal = refitted_proposal(draws, at.group.prior, rng)
            draws = draw(problem, proposal, at.group.prior, count, rng)
            at = Iterate.of(at.group, draws)
            fresh = at.effective / count
            continue
        if not left or draws.counts.sum() > most:
            break
        wobble = ((errors**2).sum(axis=0) / np.diag(covariance))[effects].max(initial=0)
        total = variance.mean() * held_to_account(problem)
        excess = max(wobble / EFFECT_ERROR**2, shortfall / SHORTFALL, total / EVIDENCE_ERROR**2)
        blame = variance / (variance.sum() or 1) + (1 / at.effective) / (1 / at.effective).sum()
        if (more := extended(draws, at.group.prior, blame * excess, 2.0, rng)) is draws:
            break
        draws, at = more, Iterate.of(at.group, more)
    return Refined(at, draws, errors.T @ errors, float(np.sqrt(3) * shortfall))

"""The group prior that maximises the true marginal likelihood, by importance sampling."""

from dataclasses import replace
from typing import NamedTuple

import xarray as xr
from pydantic import Field

from cohortfit.authoring import Engine
from cohortfit.inference import Problem
from cohortfit.inference.attention import Attention
from cohortfit.inference.draws import adapt
from cohortfit.inference.group import Group
from cohortfit.inference.laplace import laplace_em
from cohortfit.inference.marginal import (
    Barrier,
    leave_one_out,
    noise_floor,
    refit_influential,
    refitted_proposal,
    sample_and_maximise,
)
from cohortfit.inference.maxima import Maximum, Search
from cohortfit.inference.modes import covering_modes, proposal_for
from cohortfit.inference.proposal import Proposal
from cohortfit.inference.refinement import held_to_account, refined
from cohortfit.inference.spreads import Spreads
from cohortfit.inference.uncertainty import Information
from cohortfit_builtin.engines.common import GroupOptions, begin, weigh_evidence

FAINT = 0.03  # a barrier of this weight costs the log marginal likelihood at most half as much
DRAWS = 2048
SUBJECTS = 48  # in a larger cohort, the evidence may have no more error in all than these have


class EmOptions(GroupOptions):
    draws: int | None = Field(None, ge=512, le=65_536)
    """The draws a subject on which the prior is sought. By default 2,048, and down to 512 in a
    large cohort. The last steps take at least 1,024."""


def search_draws(problem: Problem) -> int:
    """The prior rests on all subjects' draws together, so a large cohort needs fewer of each."""
    subjects, size = len(problem), len(problem.names)
    halvings = (subjects >= 64) + (subjects >= (64 if size <= 3 else 256)) - (size >= 8)
    return DRAWS >> max(halvings, 0)


def rough_fit(problem: Problem, options: GroupOptions) -> tuple[Problem, Group, Proposal]:
    """A group prior from few draws, and proposals that cover every mode found under it."""
    problem, group, modes = begin(problem, options.covariance)
    rng, count = problem.steady_rng("rough"), 512 * (1 + len(problem.names) // 8)
    if problem.smooth:
        group, best, _ = laplace_em(problem, group, modes.highest, 0.05, iterations=3)
        proposal = Proposal.around(best.gaussians)
    else:
        first = proposal_for(problem, modes)
        proposal = adapt(problem, first, group.prior, rng)
    if options.spread == "separate":
        group = replace(group, spreads=Spreads.of(group.design))
    barrier, searched = Barrier.of(problem, 1.0), None
    for _ in range(4):  # modes come and go with the prior, so search again if it moves far
        at, draws = sample_and_maximise(problem, group, proposal, barrier, count, rng)
        group, proposal = at.group, refitted_proposal(draws, at.group.prior, rng)
        if not problem.smooth or (searched and group.prior.divergence(searched).mean() < 0.1):
            break
        searched, proposal = group.prior, covering_modes(problem, proposal, group.prior, rng)
    return problem, group, proposal


def steady_fit(
    problem: Problem, options: GroupOptions, count: int | None = None
) -> tuple[Search, Maximum]:
    """The maximum under the full barrier, where no sd has collapsed, with its correlations."""
    problem, group, proposal = rough_fit(problem, options)
    count = count or search_draws(problem)
    search = Search(problem, Barrier.of(problem, 1.0), count, problem.steady_rng("search"))
    best = search.sampled(group, proposal)
    if options.covariance == "auto":
        best = search.with_correlations(best, kept=group.coupled)
    return search, best


class Found(NamedTuple):
    """What the search leaves, without its draws."""

    group: Group
    proposal: Proposal
    information: Information
    attention: Attention


def searched(problem: Problem, options: EmOptions) -> Found:
    """The bare maximum, and error bars from the nearest one under the full barrier."""
    search, steady = steady_fit(problem, options, options.draws)
    doubt = search.doubt(steady)
    bare = replace(search, barrier=replace(search.barrier, weight=FAINT), seen=[])
    nearest = bare.reweighted(*steady)
    if (best := bare.along_ridge(nearest)) is not nearest:
        steady = search.reweighted(*best)
    (at, draws), group = steady, best.at.group
    matrix, doubt = at.slope(search.barrier)[1], doubt + bare.doubt(best)
    information = Information(at.group, matrix, noise_floor(draws), doubt=doubt)
    proposal = refitted_proposal(best.draws, group.prior, search.rng)
    return Found(group, proposal, information, Attention.of(at, draws))


def run(problem: Problem, options: EmOptions) -> dict[str, xr.Dataset]:
    group, proposal, information, attention = searched(problem, options)
    problem, barrier = attention.problem, Barrier.of(problem, FAINT)
    count = max(options.draws or search_draws(problem), DRAWS // 2)  # enough blocks to give errors
    at, draws, noise, error = refined(
        problem, group, proposal, barrier, information.covariance, count
    )
    group, fitted = at.group, at.group.parts[0]
    information = replace(information, doubt=information.doubt + noise[fitted, fitted])
    stricter = {"error": options.error * min(1, SUBJECTS / held_to_account(problem)) ** 0.5}
    evidence = weigh_evidence(draws, group.prior, options.model_copy(update=stricter))
    evidence = evidence._replace(prior_error=error)
    change = leave_one_out(draws, group, at.curvature, information.floor)
    change = refit_influential(draws, at, barrier, change)
    return {
        "subjects": evidence.subjects(loo_change=change).assign(attention.probability),
        "group": evidence.fitted_group(group, information, error < 1).assign(
            attention.effects(group.coefficients, information.doubt)
        ),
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

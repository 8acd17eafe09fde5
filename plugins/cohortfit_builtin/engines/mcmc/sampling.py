"""Run the tuned chains until they converge."""

from typing import NamedTuple

import numpy as np

from cohortfit.inference import Diagnostics, Problem
from cohortfit.inference.draws import draw
from cohortfit.inference.group import Group
from cohortfit.inference.proposal import Proposal
from cohortfit_builtin.engines.mcmc.chains import Chains, Tuning
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy
from cohortfit_builtin.engines.mcmc.options import McmcOptions
from cohortfit_builtin.engines.mcmc.warmup import SHORTEST, warm_up

FIRST_LOOK = 250  # draws a chain


class Sample(NamedTuple):
    vectors: np.ndarray  # (chain, draw, entry)
    points: np.ndarray  # (chain, kept draw, parameter, subject)
    stride: int  # draws for each that `points` keeps
    warmup: int


def quantities(hierarchy: Hierarchy, vectors: np.ndarray) -> np.ndarray:
    """What must converge (chain, draw, entry): coefficients, sds, correlations, spreads."""
    coefficients, sd, correlation = hierarchy.describe(vectors)
    correlations = correlation[..., hierarchy.rows, hierarchy.columns]
    fitted = coefficients[..., hierarchy.terms, hierarchy.targets]
    return np.dstack([fitted, sd, correlations, vectors[..., hierarchy.slants.stop :]])


def shortfall(found: Diagnostics, options: McmcOptions) -> float:
    """About how many times more draws the chains need. At 1 or below, they have converged."""
    fewest = np.minimum(found.ess_bulk, found.ess_tail).min()
    needs = (found.r_hat.max() - 1) / (options.r_hat - 1), options.effective_draws / fewest
    return float(np.max(needs)) if np.isfinite(needs).all() else np.inf


def sample(
    problem: Problem, group: Group, proposal: Proposal, hierarchy: Hierarchy, options: McmcOptions
) -> Sample:
    """Single precision is audited before the chains run, in warm-up, and where they then went."""
    draws = draw(problem, proposal, group.prior, 512, problem.rng("warm-up"))
    exact = problem.likelihood.imprecise(draws.points.mT, problem.subjects)
    chains, tuning, warmup = warm_up(draws, group, hierarchy, options.chains, exact)
    while True:
        found = _run(chains, tuning, warmup, options)
        if chains.audit(list(found.points[:, :: max(found.points.shape[1] // 16, 1)])):
            return found
        for _ in range(SHORTEST):  # to leave where the wrong likelihood had led
            chains.advance(tuning)


def _run(chains: Chains, tuning: Tuning, warmup: int, options: McmcOptions) -> Sample:
    vectors: list[np.ndarray] = []
    points: list[np.ndarray] = []
    stride, most = 1, options.draws or options.max_draws
    wanted = options.draws or min(FIRST_LOOK, most)
    while len(vectors) < wanted:
        chains.advance(tuning)
        if len(vectors) % stride == 0:
            points.append(chains.points.astype(np.float32))
            if len(points) > options.subject_draws:
                points, stride = points[::2], 2 * stride
        vectors.append(chains.vectors.copy())
        if len(vectors) == wanted < most:
            found = Diagnostics.of(quantities(chains.hierarchy, np.stack(vectors, axis=1)))
            if (needed := shortfall(found, options)) > 1:
                wanted = min(int(wanted * np.clip(needed, 1.2, 1.6)), most)
    return Sample(np.stack(vectors, axis=1), np.stack(points, axis=1), stride, warmup)

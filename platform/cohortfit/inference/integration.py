"""Each subject's evidence under a given prior: the likelihood, integrated over parameters."""

from functools import partial
from itertools import count as count_from

import numpy as np
from scipy import special

from cohortfit.inference.draws import Draws, Integral, draw, effective_draws
from cohortfit.inference.gaussian import Gaussians, squared_length
from cohortfit.inference.lattice import normal_points, random_shifts
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import BLOCK, Proposal

MOST_DRAWS = 2**17  # for any one subject
SIZES = 4 * BLOCK * np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])  # of a further lot
LOT = 100_000  # draws in one piece of work
SETTLED = 2000  # effective draws, from which a proposal is as good as it will get
ROOM = 1e8  # numbers that the further draws may grow to hold


def _allocated(counts: np.ndarray, variance: np.ndarray, allowed: float) -> np.ndarray:
    """How many more draws each subject needs, to bring the sum of variances to `allowed`.

    That is Neyman's allocation, in steps that at most quadruple a subject's draws. It is none if
    the sum is low enough, or if there can be no more that would help.
    """
    open_ = counts < MOST_DRAWS
    if variance.sum() <= allowed or variance[open_].sum() < 0.5 * allowed:
        return np.zeros(len(counts), int)
    spread = np.sqrt(variance * counts) * open_
    wanted = np.minimum(spread * spread.sum() / (0.9 * allowed) - counts, 3 * counts) * open_
    wanted = np.where(wanted > min(counts.min() / 2, 0.99 * wanted.max()), wanted, 0)
    return SIZES[np.abs(np.log((wanted[:, None] + 1) / SIZES)).argmin(axis=1)] * (wanted > 0)


def extended(
    draws: Draws, prior: Gaussians, variance: np.ndarray, allowed: float, rng: np.random.Generator
) -> Draws:
    """With more draws where they lower the variance most, or else the very same draws."""
    counts = draws.counts
    room = ROOM / (draws.points.shape[1] + 1) - (counts - draws.count).sum()
    if room < MOST_DRAWS or not (sizes := _allocated(counts, variance, allowed)).any():
        return draws
    order = np.argsort(-variance / counts, kind="stable")
    sizes[order[np.cumsum(sizes[order]) > room]] = 0
    proposal = draws.adapted(prior, sizes > 0)[0]
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        more = draw(draws.problem[rows], proposal[rows], prior[rows], int(size), rng)
        draws = draws.joined(rows, more)
    return draws


def integrate(draws: Draws, prior: Gaussians, error: float) -> Integral:
    """From these draws and as many more as bring the root-mean-square error down to `error`.

    The further ones are not kept, so they take next to no memory.
    """
    problem, integral, proposal = draws.problem, draws.expected(prior)[0], None
    for attempt in count_from(0):
        # A variance from few blocks may be low by luck, which the effective draws would give away.
        typical = np.median(integral.error**2 * integral.effective) / integral.effective
        variance = np.maximum(integral.error**2, typical)
        if not (sizes := _allocated(integral.draws, variance, len(problem) * error**2)).any():
            break
        proposal = proposal or draws.adapted(prior)[0]
        lots = [
            (rows, int(size))
            for size in np.unique(sizes[sizes > 0])
            for own in [np.flatnonzero(sizes == size)]
            for rows in np.array_split(own, min(-(-len(own) * size // LOT), len(own)))
        ]
        work = partial(_further, problem, proposal, prior, attempt, lots)
        for (rows, _), (more, peaks) in zip(
            lots, problem.in_pieces(work, len(lots), 1), strict=True
        ):
            integral.add(rows, more)
            proposal = proposal.replaced(rows, peaks)
    return integral._replace(error=np.sqrt(variance))


def _further(
    problem: Problem, proposal: Proposal, prior: Gaussians, attempt: int,
    lots: list[tuple[np.ndarray, int]], piece: slice,
) -> tuple[Integral, Gaussians]:  # fmt: skip
    """One lot's evidence, and its proposals for the next, adapted again unless they did well."""
    (rows, size), rng = lots[piece.start], problem.rng("more draws", attempt, piece.start)
    more = draw(problem[rows], proposal[rows], own := prior[rows], size, rng)
    integral = more.expected(own)[0]
    return integral, more.adapted(own, integral.effective < SETTLED)[0].peaks


def integrate_from_prior(problem: Problem, prior: Gaussians, count: int) -> Integral:
    """The classical estimator: the mean likelihood of draws from the prior (Huys et al. 2011)."""

    def work(piece: slice) -> tuple[np.ndarray, ...]:
        own = prior[piece]
        normals = problem.rng("prior", piece.start).standard_normal((*own.mean.shape, count))
        values = np.fmax(problem.log_likelihood(own.colour(normals).mT, piece), -np.inf)
        log_mean = special.logsumexp(values, axis=1) - np.log(count)
        weights = np.exp(values - log_mean[:, None]) / count
        return log_mean, weights.std(axis=1, ddof=1) * np.sqrt(count), effective_draws(weights)

    log_evidence, error, effective = problem.joined_pieces(work, len(problem), 16_000 // count)
    return Integral(log_evidence, error, effective, np.full(len(problem), count))


def free_energy(problem: Problem, posterior: Gaussians, prior: Gaussians) -> np.ndarray:
    """E[log-likelihood] - KL(posterior, prior) under a Gaussian posterior: a bound on evidence."""
    shifts = random_shifts(problem.rng("free energy"), posterior.mean.shape, 1)

    def work(piece: slice) -> tuple[np.ndarray]:
        normals = normal_points(shifts[piece], 128).astype(float)
        points = posterior[piece].colour(normals)
        # Taken point by point, the three terms' Monte Carlo errors all but cancel.
        own = posterior.log_peak[piece, None] - 0.5 * squared_length(normals)
        joint = problem.log_likelihood(points.mT, piece, "audited")
        joint += prior[piece].log_density(points)
        return (np.fmax(joint - own, -np.inf).mean(axis=1),)

    return problem.joined_pieces(work, len(problem), 64)[0]

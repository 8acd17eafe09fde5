"""Each subject's evidence under a given prior: the likelihood, integrated over parameters."""

import numpy as np
from scipy import special

from cohortfit.inference.draws import Draws, Integral, draw, effective_draws
from cohortfit.inference.gaussian import Gaussians, squared_length
from cohortfit.inference.lattice import normal_points, random_shifts
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import BLOCK

MOST_DRAWS = 2**17  # for any one subject
ROOM = 1e8  # numbers that the further draws may grow to hold


def extended(
    draws: Draws, prior: Gaussians, variance: np.ndarray, allowed: float, rng: np.random.Generator
) -> Draws:
    """With more draws where they do most to bring the sum of subjects' variances to `allowed`.

    That is Neyman's allocation, in steps that at most treble a subject's draws. The very same
    draws come back if the sum is low enough, or if there can be no more that would help.
    """
    counts = draws.counts
    open_ = counts < MOST_DRAWS
    room = ROOM / (draws.points.shape[1] + 1) - (counts - draws.count).sum()
    if variance.sum() <= allowed or variance[open_].sum() < 0.5 * allowed or room < MOST_DRAWS:
        return draws
    spread = np.sqrt(variance * counts) * open_
    wanted = np.minimum(spread * spread.sum() / (0.85 * allowed) - counts, 2 * counts) * open_
    wanted = np.where(wanted > min(counts.min() / 2, 0.99 * wanted.max()), wanted, 0)
    sizes = 2 ** np.round(np.log2(np.clip(wanted, 4 * BLOCK, MOST_DRAWS / 4))) * (wanted > 0)
    order = np.argsort(-spread / counts, kind="stable")
    sizes[order[np.cumsum(sizes[order]) > room]] = 0
    proposal = draws.adapted(prior, sizes > 0)[0]
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        more = draw(draws.problem[rows], proposal[rows], prior[rows], int(size), rng)
        draws = draws.joined(rows, more)
    return draws


def integrate(draws: Draws, prior: Gaussians, error: float) -> Integral:
    """From these draws and as many more as bring the root-mean-square error down to `error`."""
    rng, allowed = draws.problem.rng("more draws"), len(draws.points) * error**2
    while True:
        integral = draws.expected(prior)[0]
        before, draws = draws, extended(draws, prior, integral.error**2, allowed, rng)
        if draws is before:
            return integral


def integrate_from_prior(problem: Problem, prior: Gaussians, count: int) -> Integral:
    """The classical estimator: the mean likelihood of draws from the prior (Huys et al. 2011)."""

    def work(piece: slice) -> tuple[np.ndarray, ...]:
        own = prior[piece]
        normals = problem.rng("prior", piece.start).standard_normal((*own.mean.shape, count))
        values = np.fmax(problem.log_likelihood(own.colour(normals).mT, piece), -np.inf)
        log_mean = special.logsumexp(values, axis=1) - np.log(count)
        weights = np.exp(values - log_mean[:, None]) / count
        return log_mean, weights.std(axis=1, ddof=1) * np.sqrt(count), effective_draws(weights)

    return Integral(*problem.joined_pieces(work, len(problem), 16_000 // count))


def free_energy(problem: Problem, posterior: Gaussians, prior: Gaussians) -> np.ndarray:
    """E[log-likelihood] - KL(posterior, prior) under a Gaussian posterior: a bound on evidence."""
    shifts = random_shifts(problem.rng("free energy"), posterior.mean.shape, 1)

    def work(piece: slice) -> tuple[np.ndarray]:
        normals = normal_points(shifts[piece], 128).astype(float)
        points = posterior[piece].colour(normals)
        # Taken point by point, the three terms' Monte Carlo errors all but cancel.
        own = posterior.log_peak[piece, None] - 0.5 * squared_length(normals)
        joint = problem.log_likelihood(points.mT, piece) + prior[piece].log_density(points)
        return (np.fmax(joint - own, -np.inf).mean(axis=1),)

    return problem.joined_pieces(work, len(problem), 64)[0]

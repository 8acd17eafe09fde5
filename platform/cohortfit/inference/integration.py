"""Each subject's evidence under a given prior: the likelihood, integrated over parameters."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cohortfit.inference.draws import Draws, draw
from cohortfit.inference.gaussian import Gaussians, squared_length
from cohortfit.inference.lattice import normal_points, random_shifts
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import BLOCK

MOST_DRAWS = 2**17  # for any one subject


class Integral(NamedTuple):
    log_evidence: np.ndarray
    error: np.ndarray  # Monte Carlo standard error


def integrate(draws: Draws, prior: Gaussians, error: float) -> Integral:
    """From these draws and as many more as bring the root-mean-square error down to `error`.

    Further draws go to the subjects whose error is largest.
    """
    problem, proposal, rng = draws.problem, draws.proposal, draws.problem.rng("more draws")
    log_evidence, variance = draws.evidence_with_error(prior)
    counts = np.full(len(problem), draws.count)
    while variance.mean() > error**2:
        worth = np.where(counts < MOST_DRAWS, variance / counts, 0)  # what another draw would save
        rows = np.flatnonzero(worth >= max(np.quantile(worth, 0.8), worth.max() / 8, 1e-300))
        if not len(rows) or variance[counts < MOST_DRAWS].sum() < 0.5 * len(problem) * error**2:
            break
        count = int(min(counts[rows].min(), 32 * BLOCK))
        further = draw(problem[rows], proposal[rows], prior[rows], count, rng)
        proposal = proposal.replaced(rows, further.adapted(prior[rows])[0].peaks)
        more, spread = further.evidence_with_error(prior[rows])
        old, new = log_evidence[rows] + np.log(counts[rows]), more + np.log(count)
        counts[rows] += count
        share = special.expit(old - new)
        variance[rows] = share**2 * variance[rows] + (1 - share) ** 2 * spread
        log_evidence[rows] = np.logaddexp(old, new) - np.log(counts[rows])
    return Integral(log_evidence, np.sqrt(variance))


def integrate_from_prior(problem: Problem, prior: Gaussians, count: int) -> Integral:
    """The classical estimator: the mean likelihood of draws from the prior (Huys et al. 2011)."""

    def work(piece: slice) -> tuple[np.ndarray, ...]:
        own = prior[piece]
        normals = problem.rng("prior", piece.start).standard_normal((*own.mean.shape, count))
        values = np.fmax(problem.log_likelihood(own.colour(normals).mT, piece), -np.inf)
        log_mean = special.logsumexp(values, axis=1) - np.log(count)
        return log_mean, np.exp(values - log_mean[:, None]).std(axis=1, ddof=1) / np.sqrt(count)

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

"""Start the chains apart, tune them, and run them until they agree."""

from typing import Any, NamedTuple

import numpy as np

from cohortfit import inference
from cohortfit.inference import Diagnostics, Draws, Gaussians, Group, Problem, Proposal
from cohortfit_builtin.engines.mcmc.chains import Chains, Tuning
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy
from cohortfit_builtin.engines.mcmc.mixture import Mixture
from cohortfit_builtin.engines.mcmc.options import McmcOptions
from cohortfit_builtin.engines.mcmc.transport import Sites

WINDOWS = (15, 30, 60, 120, 240, 480)  # rounds of warm-up between tunings
SETTLED = 1.2  # the R-hat of a window that ends warm-up
FIRST_LOOK = 250  # draws a chain
MOVES = 2


class Sample(NamedTuple):
    vectors: np.ndarray  # (chain, draw, entry)
    points: np.ndarray  # (chain, kept draw, parameter, subject)
    stride: int  # draws for each that `points` keeps
    warmup: int
    proposal: Proposal  # covers each subject's posterior


def quantities(hierarchy: Hierarchy, vectors: np.ndarray) -> np.ndarray:
    """What must converge (chain, draw, entry): the user's coefficients, sds and correlations."""
    coefficients, root = hierarchy.unpack(vectors)
    sd = np.linalg.norm(root, axis=-1)
    root /= sd[..., None]
    correlations = (root @ root.mT)[..., hierarchy.rows, hierarchy.columns]
    return np.dstack([coefficients[..., hierarchy.terms, hierarchy.targets], sd, correlations])


def start(draws: Draws, group: Group, hierarchy: Hierarchy, count: int) -> Chains:
    """Group priors scattered well beyond the posterior, each with subjects drawn under it."""
    problem, rng = draws.problem, draws.problem.rng("starts")
    width = min(0.6, 5 / np.sqrt(len(problem)))
    noise = width * rng.standard_normal((count, len(hierarchy.owners)))
    noise[:, : len(hierarchy.terms)] *= group.prior.sd[0, hierarchy.targets]
    vectors, points = hierarchy.pack(group) + noise, []
    for coefficients, root in zip(*hierarchy.unpack(vectors), strict=True):
        prior, levels = (
            Gaussians(group.design.matrix @ coefficients, root),
            rng.random(len(problem)),
        )
        points.append(_resampled(draws, prior, levels).T)
    return Chains(problem, hierarchy, vectors, np.array(points, float, order="C"))


def _resampled(draws: Draws, prior: Gaussians, levels: np.ndarray) -> np.ndarray:
    def summary(weighed: Any, piece: slice) -> tuple[np.ndarray]:
        cumulative = np.cumsum(weighed.weights, axis=1, dtype=float)
        chosen = (cumulative < levels[piece, None] * cumulative[:, -1:]).sum(axis=1)
        return (draws.points[piece][np.arange(len(chosen)), :, chosen],)

    return draws.under(prior, summary)[0]


def averaged(group: Group, hierarchy: Hierarchy, vectors: np.ndarray) -> Gaussians:
    """The prior of a subject, once the group's own uncertainty is counted in."""
    coefficients, roots = hierarchy.unpack(vectors.reshape(-1, vectors.shape[-1]))
    matrix, mean = group.design.matrix, coefficients.mean(axis=0)
    doubt = (coefficients - mean).mT @ (matrix.T @ matrix / len(matrix)) @ (coefficients - mean)
    return Gaussians.of(matrix @ mean, (roots @ roots.mT + doubt).mean(axis=0))


def tune(draws: Draws, prior: Gaussians, hierarchy: Hierarchy, vectors: np.ndarray) -> Tuning:
    """Group moves take their shape from `vectors`, and go most to where the pools are slowest."""
    flat, owners, count = vectors.reshape(-1, vectors.shape[-1]), hierarchy.owners, len(prior.mean)
    known = np.ones(len(owners)) / count  # variances, were every subject's parameters known
    known[: len(hierarchy.terms)] *= prior.sd[0, hierarchy.targets] ** 2
    covariance = np.cov(flat.T) + np.diag(0.1 * known)
    steps, slowness = [], []
    for parameter in range(prior.mean.shape[1]):
        own = np.flatnonzero(owners == parameter)
        steps.append(np.eye(len(owners))[:, own] @ np.linalg.cholesky(covariance[np.ix_(own, own)]))
        slowness.append((np.diag(covariance) / known)[own].max())
    rates = MOVES * np.array(slowness) / np.sum(slowness)
    return Tuning(Mixture.of(draws, prior), Sites.of(draws.posterior(prior), prior), steps, rates)


def warm_up(
    problem: Problem, group: Group, proposal: Proposal, hierarchy: Hierarchy, count: int
) -> tuple[Chains, Tuning, Proposal, int]:
    """Tune between ever longer windows, until the chains have met."""
    rng, prior, rounds = problem.rng("warm-up"), group.prior, 0
    size = 256 * len(problem.names)
    draws = inference.draw(problem, proposal, prior, size, rng)
    chains = start(draws, group, hierarchy, count)
    tuning = tune(draws, prior, hierarchy, chains.vectors)
    for length in WINDOWS:
        window = np.empty((count, length, len(hierarchy.owners)))
        for index in range(length):
            chains.advance(tuning, adapting=True)
            window[:, index] = chains.vectors
        window, rounds = window[:, length // 3 :], rounds + length
        prior = averaged(group, hierarchy, window)
        proposal = inference.renewed(draws, prior, rng)
        del draws  # before the next lot takes as much memory again
        draws = inference.draw(problem, proposal, prior, size, rng)
        tuning = tune(draws, prior, hierarchy, window)
        if length > WINDOWS[0] and Diagnostics.of(window).r_hat.max() < SETTLED:
            break
    return chains, tuning, proposal, rounds


def shortfall(found: Diagnostics, options: McmcOptions) -> float:
    """About how many times more draws the chains need. At 1 or below, they have converged."""
    fewest = np.minimum(found.ess_bulk, found.ess_tail).min()
    needs = (found.r_hat.max() - 1) / (options.r_hat - 1), options.effective_draws / fewest
    return float(np.nan_to_num(np.max(needs), nan=np.inf))


def sample(
    problem: Problem, group: Group, proposal: Proposal, hierarchy: Hierarchy, options: McmcOptions
) -> Sample:
    chains, tuning, proposal, warmup = warm_up(problem, group, proposal, hierarchy, options.chains)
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
            found = Diagnostics.of(quantities(hierarchy, np.stack(vectors, axis=1)))
            if (needed := shortfall(found, options)) > 1:
                wanted = min(int(wanted * np.clip(needed, 1.2, 1.6)), most)
    return Sample(np.stack(vectors, axis=1), np.stack(points, axis=1), stride, warmup, proposal)

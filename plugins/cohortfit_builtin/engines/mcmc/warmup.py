"""Start the chains apart, and tune their moves until they have met."""

from typing import Any

import numpy as np

from cohortfit.inference import Gaussians, find_modes
from cohortfit.inference.diagnostics import split_r_hat
from cohortfit.inference.draws import Draws
from cohortfit.inference.group import Group, relative_axes
from cohortfit_builtin.engines.mcmc.chains import RIDGES, Chains, Tuning
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy
from cohortfit_builtin.engines.mcmc.learning import Cover, Lesson, learn
from cohortfit_builtin.engines.mcmc.transport import Sites

SHORTEST, LONGEST = 80, 600  # rounds of warm-up
WINDOW = 24  # the most rounds between tunings
SETTLED = 1.2  # the R-hat that ends warm-up
CREEPING = 4  # Gibbs sweeps to cross a direction, above which it gets Metropolis steps too
SLOW = 240  # the slowness that earns a parameter one group move a round
MOST_MOVES = 1  # of one parameter in a round
SLUGGISH = 3  # rounds to cross a ridge, for each of which it earns one more move a round
ALONG = 6  # times that: the most moves along one ridge
WIDER = 2.5  # than the group prior, for the search for modes that only a large sd would allow


def start(
    draws: Draws, group: Group, hierarchy: Hierarchy, count: int, exact: np.ndarray
) -> Chains:
    """Group priors scattered well beyond the posterior, each with subjects drawn under it."""
    problem, rng = draws.problem, draws.problem.rng("starts")
    width = min(0.6, 5 / np.sqrt(len(problem)))
    noise = width * rng.standard_normal((count, len(hierarchy.owners)))
    noise[:, : len(hierarchy.terms)] *= group.sd[hierarchy.targets]
    vectors, levels = hierarchy.pack(group) + noise, rng.random((count, len(problem)))
    points = [_resampled(draws, hierarchy.prior(vectors[c]), levels[c]).T for c in range(count)]
    return Chains(problem, hierarchy, vectors, np.array(points, float, order="C"), exact)


def _resampled(draws: Draws, prior: Gaussians, levels: np.ndarray) -> np.ndarray:
    def summary(weighed: Any, piece: slice) -> tuple[np.ndarray]:
        cumulative = np.cumsum(weighed.weights, axis=1, dtype=float)
        chosen = (cumulative < levels[piece, None] * cumulative[:, -1:]).sum(axis=1)
        return (draws.points[piece][np.arange(len(chosen)), :, chosen],)

    return draws.under(prior, summary)[0]


def _known_variances(hierarchy: Hierarchy, sd: np.ndarray) -> np.ndarray:
    """Roughly each entry's posterior variance, were the subjects' parameters known."""
    known, sds = sd[hierarchy.owners] ** 2, hierarchy.sds
    known[sds], known[sds.stop :] = 0.5, 1.0
    return known / hierarchy.design.shape[1]


def slow_directions(hierarchy: Hierarchy, vectors: np.ndarray) -> np.ndarray:
    """The posterior's axes that Gibbs sampling would creep along, each one sd long."""
    flat = np.vstack(list(vectors))
    unit = np.sqrt(_known_variances(hierarchy, np.exp(np.median(flat[:, hierarchy.sds], axis=0))))
    sweeps, axes = np.linalg.eigh(np.cov((flat / unit).T))
    slow = sweeps > CREEPING
    return np.ascontiguousarray((axes[:, slow] * np.sqrt(sweeps[slow])).T * unit)


def group_moves(hierarchy: Hierarchy, vectors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """They take their shape from `vectors`, and go most to where the pools are slowest.

    Pools are slow where the posterior is much wider than it would be, were subjects known. That
    is worst at a small sd, so the sd's lower decile decides.
    """
    owners, sds = hierarchy.owners, hierarchy.sds
    flat = np.vstack(list(vectors))
    flat[:, sds] = np.exp(flat[:, sds])
    small = np.quantile(flat[:, sds], 0.1, axis=0)
    known = _known_variances(hierarchy, small)
    known[sds] *= small**2
    covariance = np.cov(flat.T)
    variances = np.diag(covariance) + 0.5 * known
    covariance[sds], covariance[:, sds] = 0, 0  # a reflected step is symmetric only by itself
    np.fill_diagonal(covariance, variances)
    blocks = [np.flatnonzero(owners == parameter) for parameter in np.unique(owners)]
    blocks.append(np.arange(len(owners)))
    steps = [
        np.eye(len(owners))[:, own] @ np.linalg.cholesky(covariance[np.ix_(own, own)])
        for own in blocks
    ]
    slowness = np.array([(variances / known)[own].max() for own in blocks])
    rates = np.minimum(slowness / SLOW, MOST_MOVES)
    rates[-1] = max(rates[:-1].sum() - 1, 0) / 2  # where much is slow, parameters trade off
    ridges, rounds = _ridges(vectors)
    return steps + ridges, np.append(rates, np.clip(rounds / SLUGGISH - 1, 0, ALONG * MOST_MOVES))


def _ridges(vectors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The directions that take the chains the most rounds to cross, and those rounds.

    This is slow feature analysis: their variance is largest against that of one round's change.
    """
    size = vectors.shape[2]
    if vectors.shape[1] < SHORTEST // 4:
        return [np.zeros((size, 1))] * RIDGES, np.zeros(RIDGES)
    covariance, changes = (
        np.atleast_2d(np.cov(np.vstack(list(each)).T))
        for each in (vectors, np.diff(vectors, axis=1))
    )
    changes += np.diag(0.05 * np.diag(changes) + 1e-12)  # there may be few rounds for the entries
    rounds, features = relative_axes(covariance, changes)
    order = np.resize(np.argsort(-rounds), RIDGES)
    steps = covariance @ features[:, order] / np.sqrt(rounds[order] + 1e-12)
    return np.hsplit(steps, RIDGES), rounds[order]


def warm_up(
    draws: Draws, group: Group, hierarchy: Hierarchy, count: int, exact: np.ndarray
) -> tuple[Chains, Tuning, int]:
    """Tune between short windows, until the chains have met."""
    problem, prior, cover = draws.problem, group.prior, Cover.of(draws.proposal, group.prior)
    chains = start(draws, group, hierarchy, count, exact)
    history = [chains.vectors.copy()]
    wide = Gaussians(prior.mean, WIDER * prior.root)
    modes = find_modes(problem, wide, tolerance=0.2) if problem.smooth else None
    while True:
        source = cover.guarded(modes, prior)
        recent = np.stack(history[len(history) // 2 :], axis=1)
        sites = Sites.of(cover.whole, prior)
        steps, rates = group_moves(hierarchy, recent)
        curved = Sites.at(problem, chains.points) if problem.smooth and rates[-RIDGES] else sites
        tuning = Tuning(source, slow_directions(hierarchy, recent), sites, curved, steps, rates)
        met = len(history) > SHORTEST and split_r_hat(recent).max() < SETTLED
        if met or len(history) > LONGEST:
            return chains, tuning, len(history) - 1
        lessons: list[Lesson] = []
        visited = []
        for _ in range(min(4 + len(history) // 6, WINDOW)):
            chains.advance(tuning, lessons)
            history.append(chains.vectors.copy())
            visited.append(chains.points.copy())
        chains.audit(visited)
        cover = learn(problem, cover, lessons)
        prior = hierarchy.prior(np.array(history[len(history) // 2 :]))

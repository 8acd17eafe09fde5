"""The chains, and the three moves of a round. Each fills the kernel's lanes with candidates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cohortfit.inference import Problem
from cohortfit.inference.sweeps import aligned, singles
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy
from cohortfit_builtin.engines.mcmc.learning import Cover, Lesson
from cohortfit_builtin.engines.mcmc.pool import MEMBERS, Pools, scatter, sweep_pool
from cohortfit_builtin.engines.mcmc.transport import Sites, carry, wander

LANES = 64
SWEEPS = 10  # within one pool
THREAD_WORTH = 300  # subjects times chains, below which sweeps are not worth handing over
SHORTEST = 0.15  # of a subject's local strides, where 1 is an independent draw
RIDGES = 3  # the most slow directions that get group moves of their own
LOCAL = 0.25  # local moves of subjects in a round, or for each group move if those are more


class Tuning(NamedTuple):
    """What warm-up learns. It stays fixed while draws are kept."""

    mixture: Cover
    directions: np.ndarray  # (direction, entry) of the group's steps within a pool
    sites: Sites
    ridge_sites: Sites
    steps: list[np.ndarray]  # (entry, axis) of group moves: each parameter's, all's, and ridges'
    rates: np.ndarray  # how often in a round each of those moves is made


class Chains:
    """Each chain's group `vectors`, and its subjects' `points` with their log-likelihoods.

    Those are in single precision, except for the subjects in `exact`.
    """

    def __init__(
        self, problem: Problem, hierarchy: Hierarchy, vectors: np.ndarray, points: np.ndarray,
        exact: np.ndarray,
    ) -> None:  # fmt: skip
        self.problem, self.hierarchy, self.exact = problem, hierarchy, exact.copy()
        self.vectors, self.points = vectors, points  # (chain, entry), (chain, parameter, subject)
        self.values = self._log_likelihood(points.transpose(2, 0, 1)).T
        self.rng = problem.rng("mcmc")
        self.streams = [problem.rng("mcmc", chain) for chain in range(len(vectors))]
        self.candidates = max(LANES // len(vectors), 1)
        self.reach = np.ones(points.shape[1] + 1 + RIDGES)  # scales each kind of group move
        self.owed = np.zeros(points.shape[1] + 1 + RIDGES)  # group moves that are due

    def advance(self, tuning: Tuning, lessons: list[Lesson] | None = None) -> None:
        """One round. In warm-up it adapts the group moves, and adds its pools to `lessons`."""
        self.move_in_pools(tuning, lessons)
        for _ in range(int(self.rng.random() + LOCAL * max(1, tuning.rates[:-RIDGES].sum()))):
            self.move_subjects(tuning.sites)
        self.owed += tuning.rates
        for kind in np.repeat(np.arange(len(self.owed)), self.owed.astype(int)):
            ridge = int(kind) >= len(self.owed) - RIDGES
            sites = tuning.ridge_sites if ridge else tuning.sites
            moved = self.move_group(sites, self.reach[kind] * tuning.steps[kind], ridge)
            if lessons is not None:
                aim = 0.7 * self.candidates / (self.candidates + 1)
                self.reach[kind] *= np.exp(0.6 * (moved - aim))
        self.owed %= 1

    def audit(self, visited: list[np.ndarray]) -> bool:
        """Whether single precision held at these `points`. Where it did not, it is given up."""
        sample = np.vstack(visited).transpose(2, 0, 1)
        failed = self.problem.likelihood.imprecise(sample, self.problem.subjects) & ~self.exact
        if failed.any():
            self.exact |= failed
            self.values = self._log_likelihood(self.points.transpose(2, 0, 1)).T
        return not failed.any()

    def move_in_pools(self, tuning: Tuning, lessons: list[Lesson] | None = None) -> None:
        (chains, size, count), mixture = self.points.shape, tuning.mixture
        points = aligned((count, size, chains * MEMBERS))
        source = mixture.shares, mixture.parts.mean, mixture.parts.root
        self._each_chain(lambda c: scatter(*source, points, c * MEMBERS, self.streams[c]))
        points[..., ::MEMBERS] = self.points.T
        values, log_mixture = self._log_likelihood(points.mT), mixture.log_density(points)
        values[:, ::MEMBERS] = self.values.T  # a noisy likelihood's estimate must be kept
        pools = Pools(points, singles(values - values.max(axis=1)[:, None] - log_mixture))

        def sweep(c: int) -> None:
            own = c * MEMBERS, self.vectors[c], self.points[c], tuning.directions, SWEEPS
            held = sweep_pool(self.hierarchy, pools, *own, self.streams[c])
            self.values[c] = values[np.arange(count), c * MEMBERS + held]

        self._each_chain(sweep)
        if lessons is not None:
            split = (np.split(each, chains, axis=-1) for each in (points, values, log_mixture))
            lessons += map(Lesson.of, *split, map(self.hierarchy.prior, self.vectors))

    def move_subjects(self, sites: Sites) -> None:
        """Local steps, for wherever a subject's mixture is thin."""
        points, strides = self._room(), SHORTEST ** self.rng.random(self.values.shape)
        log_targets = np.empty_like(points[:, :, 0])
        wander(self.hierarchy, sites, self.vectors, points, log_targets, strides, self.rng)
        values = self._values_at(points)
        chosen = self._choose(log_targets + values)[:, None]
        self.points = np.take_along_axis(points, chosen[:, None], axis=1)[:, 0]
        self.values = np.take_along_axis(values, chosen, axis=1)[:, 0]

    def move_group(self, sites: Sites, steps: np.ndarray, ridge: bool) -> float:
        """Move the group, and its subjects with it. Returns the share of chains that moved.

        Steps are in each sd, reflected at 0, and not in its logarithm: so one step leaves a funnel.
        Along a `ridge` they are in the logarithm, since there sds grow in proportion to each other.
        """
        points, chains, sds = self._room(), np.arange(len(self.vectors)), self.hierarchy.sds
        offsets = self.rng.standard_normal((*points.shape[:2], steps.shape[1])) @ steps.T
        offsets -= offsets[:, :1]
        offsets *= self.rng.lognormal(0, 0.5, (len(chains), 1, 1))  # no one length suits everywhere
        vectors = self.vectors[:, None] + offsets
        if not ridge:
            sd = np.exp(self.vectors[:, None, sds]) + offsets[..., sds]
            vectors[..., sds] = np.log(np.abs(sd))
        log_targets = np.empty(points.shape[:2])
        carry(self.hierarchy, sites, vectors, points, log_targets)
        log_targets -= 0.0 if ridge else vectors[..., sds].sum(axis=2)
        values = self._values_at(points)
        chosen = chains, self._choose(log_targets + values.sum(axis=2))
        self.vectors, self.points, self.values = vectors[chosen], points[chosen], values[chosen]
        return np.count_nonzero(chosen[1]) / len(chains)

    def _each_chain(self, work: Callable[[int], None]) -> None:
        chains, size = range(len(self.vectors)), -(-THREAD_WORTH // len(self.problem))
        self.problem.in_pieces(lambda piece: [*map(work, chains[piece])], len(chains), size)

    def _room(self) -> np.ndarray:
        """For points (chain, candidate, parameter, subject). The first is where each chain is."""
        points = np.empty((len(self.points), 1 + self.candidates, *self.points.shape[1:]))
        points[:, 0] = self.points
        return points

    def _values_at(self, points: np.ndarray) -> np.ndarray:
        """(chain, candidate, subject), for points as `_room` holds them."""
        chains, _, size, count = points.shape
        values = self._log_likelihood(points[:, 1:].reshape(-1, size, count).transpose(2, 0, 1))
        return np.hstack([self.values[:, None], values.T.reshape(chains, -1, count)])

    def _log_likelihood(self, points: np.ndarray) -> np.ndarray:
        """At (subject, draw, parameter). Where the model is undefined, the likelihood is 0."""
        values = self.problem.log_likelihood(points, precision="single")
        if self.exact.any():
            values[self.exact] = self.problem.log_likelihood(points[self.exact], self.exact)
        return np.where(values < np.inf, values, -np.inf)

    def _choose(self, log_targets: np.ndarray) -> np.ndarray:
        """A candidate (axis 1), in proportion to exp(log_target)."""
        raced = log_targets - np.log(self.rng.standard_exponential(log_targets.shape))
        return np.fmax(raced, -np.inf).argmax(axis=1)

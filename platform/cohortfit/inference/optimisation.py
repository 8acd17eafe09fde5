"""Maximises many functions at once. Each step's trial points are one call to the kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cohortfit.inference.gaussian import Gaussians, from_eigen, squared_length

# Values (row, draw) at points (row, draw, parameter), for the rows given.
Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]

STEP = 1e-4  # of a parameter's declared prior sd
MULTIPLES = np.array([0.3, 0.5, 0.7, 0.85, 1, 1.15, 1.3, 1.6, 2, 3, 5, 8])  # of Newton's step
RADII = np.geomspace(3, 1e-4, 20)  # of damped steps, in prior sds
# A search is on the slope of a known maximum if Laplace's approximation puts it at most BASIN
# below the top, and is right to within ALIKE. A wide maximum may have a higher, narrow one on it.
BASIN, ALIKE = 3.0, 0.75
FLATTEST = 1e-5  # curvature that finite differences can tell from none


class Optimum(NamedTuple):
    point: np.ndarray  # (row, parameter)
    log_target: np.ndarray  # the objective, less the prior's quadratic
    covariance: np.ndarray  # the inverse of the curvature there
    converged: np.ndarray

    def at(self, rows: Any) -> "Optimum":
        return Optimum(*(part[rows] for part in self))

    def put(self, rows: Any, others: "Optimum") -> None:
        for whole, part in zip(self, others, strict=True):
            whole[rows] = part

    def or_higher(self, other: "Optimum") -> "Optimum":
        """Row by row, the higher of the two."""
        both = Optimum(*map(np.stack, zip(self, other, strict=True)))
        return both.at(
            ((other.log_target > self.log_target).astype(int), np.arange(len(self.log_target)))
        )

    @property
    def highest(self) -> "Optimum":
        """Each row's first, of optima over (row, restart)."""
        return self.at(np.s_[:, 0])

    @property
    def gaussians(self) -> Gaussians:
        return Gaussians.of(self.point, self.covariance)


@cache
def _stencil(size: int, rough: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Offsets for central differences, and the weights that give a gradient and a Hessian."""
    first, second = np.triu_indices(size, 1)
    unit = np.eye(size)
    forward = np.vstack([unit, unit[first] + unit[second]])
    slope = np.eye(len(forward), size) / 2
    own, cross = np.zeros((2, len(forward), size, size))
    own[range(size), range(size), range(size)] = 1
    for pair, (j, k) in enumerate(zip(first, second, strict=True), size):
        rows = np.array([pair, j, k])
        cross[rows, j, k] = cross[rows, k, j] = 1, -1, -1
    back, share = (size, 0.0) if rough else (len(forward), 0.5)
    bend = np.vstack([own + (1 - share) * cross, (own + share * cross)[:back]])
    offsets = np.vstack([np.zeros(size), forward, -forward[:back]])
    return offsets, np.vstack([slope, -slope[:back]]), bend.reshape(-1, size * size)


def derivatives(
    objective: Objective,
    points: np.ndarray,
    rows: np.ndarray,
    scale: np.ndarray,
    rough: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Value, gradient and Hessian at points (row, parameter), from 1 + P + P² evaluations.

    `rough` takes mixed derivatives from one side, to about four digits, for nearly half the cost.
    """
    size, step = len(scale), STEP * scale
    offsets, slope, bend = _stencil(size, rough)
    values = objective(points[:, None] + offsets * step, rows)
    rise = values[:, 1:] - values[:, :1]
    hessian = (rise @ bend).reshape(-1, size, size) / (step[:, None] * step)
    return values[:, 0], rise @ slope / step, hessian


def newton_ascent(
    objective: Objective,
    start: np.ndarray,
    prior: Gaussians,
    scale: np.ndarray,
    *,
    weight: float = 1.0,
    tolerance: float = 1e-8,
    steps: int = 200,
    glance: Objective | None = None,
    known: Optimum | None = None,
) -> Optimum:
    """Newton's method on objective + weight * log prior, with a search along Levenberg's path.

    A row stops once its next step would gain less than `tolerance`. The prior's covariance is
    the metric even where its weight is 0. `glance` is a cheaper form of the objective, with which a
    rough search picks its steps. A row that reaches the slope of its `known` maximum ends on it.
    """
    count, size = start.shape
    point, log_target, converged = start.copy(), np.empty(count), np.zeros(count, bool)
    covariance, rows = np.empty((count, size, size)), np.arange(count)
    rough = tolerance >= 0.01
    compare, every, least = (glance, 2, 0.1) if glance and rough else (objective, 1, 1e-3)
    found = Optimum(point, log_target, covariance, converged)
    if known:
        basins = known.gaussians
        log_target[:] = _log_targets(compare, point[..., None], rows, prior, weight)[:, 0]
    for _ in range(steps):
        if known:
            fall = squared_length(basins.whiten(point[..., None]))[:, 0] / 2
            below = known.log_target - log_target
            alike = (np.abs(below - fall) < ALIKE) & (below > -tolerance)
            met = (known.converged & alike & (fall < BASIN))[rows]
            found.put(rows[met], known.at(rows[met]))
            if not len(rows := rows[~met]):
                break
        value, gradient, hessian = derivatives(objective, point[rows], rows, scale, rough)
        own = prior[rows]
        z = own.whiten(point[rows, :, None])[..., 0]
        log_target[rows] = np.fmax(value - 0.5 * weight * (z * z).sum(axis=1), -np.inf)
        usable = np.isfinite(hessian).all(axis=(1, 2))
        gradient[~usable], hessian[~usable] = 0.0, 0.0
        bends, axes = np.linalg.eigh(weight * np.eye(size) - own.root.mT @ hessian @ own.root)
        concave = bends[:, 0] > -FLATTEST
        bends = np.maximum(np.abs(bends), max(FLATTEST, 0.05 * weight))
        bends = np.maximum(bends, 1e-12 * bends.max(axis=1, keepdims=True))
        slopes = ((gradient[:, None] @ own.root - weight * z[:, None]) @ axes)[:, 0]
        axes = own.root @ axes
        covariance[rows] = from_eigen(1 / bends, axes)
        gain = 0.5 * (slopes * slopes / bends).sum(axis=1)
        done = (gain < tolerance) & concave & usable
        if weight:  # so short a step needs no search
            point[rows[done]] += (axes[done] @ (slopes / bends)[done, :, None])[..., 0]
            log_target[rows[done]] += gain[done]
        converged[rows[done]] = True
        going = ~done & usable
        if not going.any():
            break
        rows, gain = rows[going], gain[going]
        moves = _moves(slopes[going], bends[going])[..., ::every]
        tried = point[rows, :, None] + axes[going] @ moves
        log_targets = _log_targets(compare, tried, rows, prior[rows], weight)
        best = np.arange(len(rows)), log_targets.argmax(axis=1)
        rise = log_targets[best] - log_target[rows]
        better = rise > 0
        point[rows[better]] = tried.mT[best][better]
        log_target[rows[better]] = log_targets[best][better]
        stuck = ~(rise > least * tolerance)  # at a kink, or at the limit of precision
        converged[rows[stuck]] = True
        if not len(rows := rows[~stuck]):
            break
    return found


def _moves(slopes: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """(row, axis, move): multiples of Newton's step, then damped steps within each radius."""
    newton = slopes / bends
    longest = RADII[0] / np.maximum(np.linalg.norm(newton, axis=1, keepdims=True), 1e-300)
    damping = np.linalg.norm(slopes, axis=1)[:, None, None] / RADII
    straight = newton[..., None] * np.minimum(MULTIPLES, longest)[:, None]
    return np.concatenate([straight, slopes[..., None] / (bends[..., None] + damping)], axis=2)


def _log_targets(
    objective: Objective, points: np.ndarray, rows: np.ndarray, prior: Gaussians, weight: float
) -> np.ndarray:
    """At points (row, parameter, draw). NaN counts as lowest."""
    log_targets = objective(points.mT, rows) - 0.5 * weight * squared_length(prior.whiten(points))
    return np.fmax(log_targets, -np.inf)


def best_of(
    objective: Objective, points: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest among points (row, parameter, draw), and its value."""
    values = np.fmax(objective(points.mT, rows), -np.inf)
    best = np.arange(len(rows)), values.argmax(axis=1)
    return points.mT[best], values[best]


def differential_evolution(
    objective: Objective,
    start: np.ndarray,
    prior: Gaussians,
    rng: np.random.Generator,
    *,
    weight: float = 1.0,
) -> Optimum:
    """Differential evolution (Storn and Price 1997), for objectives without useful derivatives."""
    count, size = start.shape
    members, rows = 32 * (1 + size // 4), np.arange(count)
    population = prior.colour(1.5 * rng.standard_normal((1, size, members)))
    population[..., 0] = start
    log_targets = _log_targets(objective, population, rows, prior, weight)
    for _ in range(60 + 20 * size):
        base, plus, minus = (population[..., rng.permutation(members)] for _ in range(3))
        leader = population.mT[rows, log_targets.argmax(axis=1), :, None]
        pull, stride = rng.uniform(0, 0.6, members), rng.uniform(0.3, 1, members)
        mutant = base + pull * (leader - base) + stride * (plus - minus)
        trial = np.where(rng.random((size, members)) < 0.8, mutant, population)
        reach = 10 * prior.sd[..., None]  # on a plateau, a population would drift for ever
        trial = np.clip(trial, prior.mean[..., None] - reach, prior.mean[..., None] + reach)
        tried = _log_targets(objective, trial, rows, prior, weight)
        population = np.where((tried >= log_targets)[:, None], trial, population)
        log_targets = np.maximum(tried, log_targets)
    best = rows, log_targets.argmax(axis=1)
    return Optimum(population.mT[best], log_targets[best], prior.covariance, np.ones(count, bool))


def spread_around(
    objective: Objective, optimum: Optimum, prior: Gaussians, rng: np.random.Generator
) -> np.ndarray:
    """The covariance of exp(objective) under a prior thrice as wide, by random-walk Metropolis."""
    count, size = optimum.point.shape
    wide, rows, walkers = Gaussians(prior.mean, 3 * prior.root), np.arange(count), 64
    points = np.repeat(optimum.point[..., None], walkers, axis=2)
    log_targets = _log_targets(objective, points, rows, wide, 1.0)
    for _ in range(100 * size):
        moves = rng.standard_normal((size, walkers)) * 10 ** rng.uniform(-2.5, 0.5, (size, walkers))
        trial = points + prior.root @ moves
        tried = _log_targets(objective, trial, rows, wide, 1.0)
        accepted = tried > log_targets - rng.standard_exponential(walkers)
        points, log_targets = (
            np.where(accepted[:, None], trial, points),
            np.where(accepted, tried, log_targets),
        )
    points -= points.mean(axis=2, keepdims=True)
    return points @ points.mT / (walkers - 1) + 1e-10 * prior.covariance

"""Updates of the group given its subjects' parameters. They need no likelihood."""

import numpy as np

from cohortfit_builtin.engines.mcmc.algebra import factorise, inner, solve_lower, solve_upper
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy, fill_precision

Rng = np.random.Generator


def draw_coefficients(
    h: Hierarchy, vector: np.ndarray, precision: np.ndarray, points: np.ndarray, rng: Rng
) -> None:
    """From their Gaussian conditional."""
    fitted = len(h.terms)
    normal, result = np.empty((fitted, fitted, 1)), np.empty((fitted, 1))
    for d in range(fitted):
        term, target = h.terms[d], h.targets[d]
        for e in range(d + 1):
            normal[d, e, 0] = h.gram[term, h.terms[e]] * precision[target, h.targets[e]]
        normal[d, d, 0] += 1 / h.spread[d] ** 2
        result[d, 0] = h.centre[d] / h.spread[d] ** 2
        for k in range(len(points)):
            if precision[target, k]:
                result[d, 0] += precision[target, k] * inner(h.design[term], points[k])
    factorise(normal)
    solve_lower(normal, result)
    for d in range(fitted):
        result[d, 0] += rng.standard_normal()
    solve_upper(normal, result)
    for d in range(fitted):
        vector[d] = result[d, 0]


def fill_scatter(h: Hierarchy, means: np.ndarray, points: np.ndarray, scatter: np.ndarray) -> None:
    """Sums of products of residuals, for the entries of Σ that are fitted."""
    size = len(points)
    for entry in range(size + len(h.rows)):
        j = entry if entry < size else h.rows[entry - size]
        k = entry if entry < size else h.columns[entry - size]
        total = 0.0
        for n in range(points.shape[1]):
            total += (points[j, n] - means[j, n]) * (points[k, n] - means[k, n])
        scatter[j, k] = scatter[k, j] = total


def move_sds(
    h: Hierarchy, vector: np.ndarray, precision: np.ndarray, scatter: np.ndarray, rng: Rng
) -> None:
    """Metropolis steps on each log sd, which keep `precision` up to date."""
    size, fitted, count = len(precision), len(h.terms), h.design.shape[1]
    for j in range(size):
        own = precision[j, j] * scatter[j, j]
        cross = inner(precision[j], scatter[j]) - own
        prior = np.exp(2 * vector[fitted + j]) / h.sd_scale[j] ** 2
        change, log_target = 0.0, -0.5 * (own + prior) - cross
        for _ in range(2):
            tried = change + (rng.random() - 0.5) * 5 / np.sqrt(count)
            shrink = np.exp(-tried)
            new = -(count - 1) * tried - cross * shrink
            new -= 0.5 * (own * shrink**2 + prior / shrink**2)
            if new > log_target - rng.standard_exponential():
                change, log_target = tried, new
        vector[fitted + j] += change
        shrink = np.exp(-change)
        for k in range(size):
            precision[j, k] *= shrink
            precision[k, j] *= shrink


def move_slants(
    h: Hierarchy, vector: np.ndarray, precision: np.ndarray, scatter: np.ndarray, rng: Rng
) -> None:
    """Metropolis steps on slants taken at random, which keep `precision` up to date."""
    log_target, entry, before = -np.inf, 0, vector[0]
    for _ in range(1 + 2 * min(len(h.rows), len(precision))):  # the first pass moves nothing
        new = fill_precision(h, vector, precision)
        for j in range(len(precision)):
            new -= 0.5 * inner(precision[j], scatter[j])
        if new > log_target - rng.standard_exponential():
            log_target = new
        else:
            vector[entry] = before
        entry = len(vector) - 1 - int(rng.random() * len(h.rows))
        before = vector[entry]
        vector[entry] += rng.standard_normal() * np.exp(2.5 * rng.random()) / h.gram[0, 0] ** 0.5
    vector[entry] = before
    fill_precision(h, vector, precision)

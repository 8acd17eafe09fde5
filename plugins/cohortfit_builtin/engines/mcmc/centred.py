"""Updates of the group given its subjects' parameters. They need no likelihood."""

import numpy as np

from cohortfit_builtin.engines.mcmc.algebra import factorise, inner, solve_lower, solve_upper
from cohortfit_builtin.engines.mcmc.hierarchy import (
    Hierarchy,
    fill_means,
    fill_precision,
    fill_scales,
    rescale,
)

Rng = np.random.Generator


def move_given_subjects(h: Hierarchy, vector: np.ndarray, points: np.ndarray, rng: Rng) -> None:
    """Update every entry of the group's `vector`, given points (parameter, subject)."""
    size, means, scales = len(points), np.empty_like(points), np.empty_like(points)
    precision, scatter = np.empty((size, size)), np.zeros((size, size))
    fill_scales(h, vector, scales)
    fill_precision(h, vector, precision)
    draw_coefficients(h, vector, precision, scales, points, rng)
    fill_means(h, vector, means)
    residuals = (points - means) * scales
    move_spreads(h, vector, precision, scales, residuals, rng)
    fill_scatter(h, residuals, scatter)
    move_sds(h, vector, precision, scatter, rng)
    if len(h.rows):
        move_slants(h, vector, precision, scatter, rng)


def draw_coefficients(
    h: Hierarchy, vector: np.ndarray, precision: np.ndarray, scales: np.ndarray,
    points: np.ndarray, rng: Rng,
) -> None:  # fmt: skip
    """From their Gaussian conditional."""
    fitted, (size, count) = len(h.terms), points.shape
    normal, result = np.zeros((fitted, fitted, 1)), np.empty((fitted, 1))
    columns, scaled = np.empty((fitted, count)), points * scales
    for d in range(fitted):
        term, target = h.terms[d], h.targets[d]
        for n in range(count):
            columns[d, n] = h.design[term, n] * scales[target, n]
        for e in range(d + 1):
            if precision[target, h.targets[e]]:
                normal[d, e, 0] = precision[target, h.targets[e]] * inner(columns[d], columns[e])
        normal[d, d, 0] += 1 / h.spread[d] ** 2
        result[d, 0] = h.centre[d] / h.spread[d] ** 2
        for k in range(size):
            if precision[target, k]:
                result[d, 0] += precision[target, k] * inner(columns[d], scaled[k])
    factorise(normal)
    solve_lower(normal, result)
    for d in range(fitted):
        result[d, 0] += rng.standard_normal()
    solve_upper(normal, result)
    for d in range(fitted):
        vector[d] = result[d, 0]


def fill_scatter(h: Hierarchy, residuals: np.ndarray, scatter: np.ndarray) -> None:
    """Sums of products, for the entries of Σ that are fitted."""
    size = len(residuals)
    for entry in range(size + len(h.rows)):
        j = entry if entry < size else h.rows[entry - size]
        k = entry if entry < size else h.columns[entry - size]
        scatter[j, k] = scatter[k, j] = inner(residuals[j], residuals[k])


def move_spreads(
    h: Hierarchy, vector: np.ndarray, precision: np.ndarray, scales: np.ndarray,
    residuals: np.ndarray, rng: Rng,
) -> None:  # fmt: skip
    """A Metropolis step on each effect on a log sd. Scales and scaled residuals follow."""
    effects, (size, count) = vector[len(vector) - len(h.spread_terms) :], residuals.shape
    for d in range(len(effects)):
        term, j = h.design[h.spread_terms[d]], h.spread_targets[d]
        change, tried = (rng.random() - 0.5) * 5 / np.sqrt(count), residuals[j].copy()
        rescale(term, change, tried)
        loss = change * (
            inner(h.spread_precision[d], effects) + change * h.spread_precision[d, d] / 2
        )
        loss += precision[j, j] * (inner(tried, tried) - inner(residuals[j], residuals[j])) / 2
        for k in range(size):
            if k != j and precision[j, k]:
                gap = inner(tried, residuals[k]) - inner(residuals[j], residuals[k])
                loss += precision[j, k] * gap
        if loss < rng.standard_exponential():
            effects[d] += change
            rescale(term, change, scales[j])
            rescale(term, change, residuals[j])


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
        entry = len(vector) - len(h.spread_terms) - 1 - int(rng.random() * len(h.rows))
        before = vector[entry]
        vector[entry] += rng.standard_normal() * np.exp(2.5 * rng.random()) / h.gram[0, 0] ** 0.5
    vector[entry] = before
    fill_precision(h, vector, precision)

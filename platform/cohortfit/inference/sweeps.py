"""The passes over every draw, on lanes in single precision. As NumPy they outcost the likelihood.

Draws lie last in each array, in whole strips unless a function says that any count will do. Each
matrix is lower triangular.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from cohortfit._base.maths import exp, log, maximum, sqrt, where
from cohortfit.inference.gaussian import Gaussians
from cohortfit.kernel.compiler import compiled
from cohortfit.kernel.strips import STRIP, largest, load, store, total

RUN = 4 * STRIP
FLOOR = -36.0  # of a log weight: far below precision, but subnormals would slow every later product
swept = partial(compiled, reorder=False)


def singles(array: Any, shape: Any = None) -> np.ndarray:
    """A copy as the loops take it."""
    whole = np.empty(np.shape(array) if shape is None else shape, np.float32)
    whole[...] = array
    return whole


def _filled(draws: np.ndarray, multiple: int) -> np.ndarray:
    """With zeros to make up a multiple, since the loops check no index."""
    if lack := -draws.shape[-1] % multiple:
        draws = np.pad(draws, [(0, 0)] * (draws.ndim - 1) + [(0, lack)])
    return np.ascontiguousarray(draws, np.float32)


def _stacked(gaussians: Gaussians, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means, and a matrix for each, over (subject, part)."""
    *_, size = shape = gaussians.mean.shape
    mean, matrix = singles(gaussians.mean), singles(matrix, (*shape, size))
    return mean.reshape(len(mean), -1, size), matrix.reshape(len(mean), -1, size, size)


def _whitened(points: Any, mean: Any, whitener: Any, s: int, part: int, j: int, m: int) -> Any:
    z = (load(points, (s, j, m)) - mean[s, part, j]) * whitener[s, part, j, j]
    for k in range(j):
        z += (load(points, (s, k, m)) - mean[s, part, k]) * whitener[s, part, j, k]
    return z


@swept
def _reweigh(
    points: Any, log_ratio: Any, mean: Any, whitener: Any, z: Any, weights: Any, log_total: Any
) -> None:
    subjects, size, count = points.shape
    for s in range(subjects):
        top, mass = -np.inf, 0.0
        for m in range(0, count, STRIP):
            own = load(log_ratio, (s, m))
            for j in range(size):
                x = _whitened(points, mean, whitener, s, 0, j, m)
                store(z, (s, j, m), x)
                own -= 0.5 * x * x
            store(weights, (s, m), own)
            top = where(own > top, own, top)
        highest = largest(top)
        for m in range(0, count, STRIP):
            own = load(weights, (s, m)) - highest
            own = exp(where(own < FLOOR, FLOOR, own))
            store(weights, (s, m), own)
            mass += own
        whole = np.float64(total(mass))
        for m in range(0, count, STRIP):
            store(weights, (s, m), load(weights, (s, m)) * (1 / whole))
        log_total[s] = highest + np.log(whole)


def reweighed(points: np.ndarray, log_ratio: np.ndarray, prior: Gaussians) -> tuple[Any, ...]:
    """Whitened points z, weights in proportion to exp(log_ratio - |z|² / 2), and their log sum."""
    found = aligned(points.shape), aligned(log_ratio.shape), np.empty(len(points))
    _reweigh(points, log_ratio, *_stacked(prior, prior.whitener), *found)
    return found


@swept
def _power_laws(
    points: Any,
    mean: Any,
    whitener: Any,
    log_peak: Any,
    scale: float,
    power: float,
    laws: int,
    result: Any,
) -> None:
    subjects, size, count = points.shape
    for s in range(subjects):
        for part in range(mean.shape[1]):
            for m in range(0, count, STRIP):
                length = 0.0
                for j in range(size):
                    z = _whitened(points, mean, whitener, s, part, j, m)
                    length += z * z
                fall = power * log(1.0 + length * (1 / scale)) if part < laws else 0.5 * length
                store(result, (s, part, m), log_peak[s, part] - fall)


def power_laws(
    points: np.ndarray,
    parts: Gaussians,
    log_peak: np.ndarray,
    scale: float,
    power: float,
    laws: int,
) -> np.ndarray:
    """log_peak - power * log(1 + |z|² / scale), over (subject, part, draw). Any count will do.

    Parts after the first `laws` are normal, and fall by |z|² / 2.
    """
    count, points = points.shape[2], _filled(points, STRIP)
    result = np.empty((*log_peak.shape, points.shape[2]), np.float32)
    shapes = _stacked(parts, parts.whitener)
    _power_laws(
        points,
        *shapes,
        singles(log_peak),
        scale,
        power,
        laws,
        result,
    )
    return result[..., :count]


@swept
def _normalise(logs: Any, log_total: Any) -> None:
    subjects, parts, count = logs.shape
    for s in range(subjects):
        for m in range(0, count, STRIP):
            top, mass = load(logs, (s, 0, m)), 0.0
            for part in range(1, parts):
                top = maximum(top, load(logs, (s, part, m)))
            for part in range(parts):
                share = exp(maximum(load(logs, (s, part, m)) - top, FLOOR))
                store(logs, (s, part, m), share)
                mass += share
            for part in range(parts):
                store(logs, (s, part, m), load(logs, (s, part, m)) / mass)
            store(log_total, (s, m), top + log(mass))


def normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From logs (subject, part, draw): the log of their sum and, in their place, each share."""
    _normalise(logs, log_total := np.empty(logs.shape[::2], np.float32))
    return log_total, logs


@swept
def _place(
    lattice: Any, shifts: Any, normal: Any, stretch: Any, mean: Any, root: Any, points: Any
) -> None:
    subjects, parts, _, blocks, _ = shifts.shape
    size, share = points.shape[1], lattice.shape[1]
    for s in range(subjects):
        for part in range(parts):
            first, radii = part * blocks * share, stretch[int(part == parts - 1)]
            for block in range(blocks):
                for n in range(share):
                    at = np.uint64(first + block * share + n)
                    radius = radii[np.uint16(lattice[0, n] + shifts[s, part, 0, block, 0]) >> 5]
                    for j in range(size):
                        level = np.uint16(lattice[j + 1, n] + shifts[s, part, j + 1, block, 0])
                        points[s, j, at] = radius * normal[level]
            for m in range(first, first + blocks * share, STRIP):
                for j in range(size - 1, -1, -1):  # in place, from the last row up
                    x = mean[s, part, j] + root[s, part, j, j] * load(points, (s, j, m))
                    for k in range(j):
                        x += root[s, part, j, k] * load(points, (s, k, m))
                    store(points, (s, j, m), x)


def place(
    lattice: np.ndarray, shifts: np.ndarray, quantiles: tuple[np.ndarray, np.ndarray],
    parts: Gaussians, points: np.ndarray,
) -> None:  # fmt: skip
    """Fill points with each part's shifted lattices: Student-t, but normal for the last part."""
    normal, stretch = quantiles
    both = np.stack([stretch, np.ones_like(stretch)])
    _place(lattice, shifts, normal, both, *_stacked(parts, parts.root), points)


@swept
def _products(
    points: Any, centre: Any, weights: Any, signs: Any, forms: Any, pairs: Any,
    features: Any, factors: Any, sums: Any, result: Any,
) -> None:  # fmt: skip
    subjects, size, count = points.shape
    for s in range(subjects):
        for start in range(0, count, RUN):
            for m in range(0, RUN, STRIP):
                root = sqrt(load(weights, (s, start + m)))
                store(features, (0, m), root)
                store(features, (1, m), root * load(signs, (start + m,)))
                for j in range(size):
                    z = load(points, (s, j, start + m)) - centre[s, j]
                    store(features, (2 + j, m), root * z)
                    store(factors, (j, 0), z)
                for row in range(len(forms)):
                    x = 0.0
                    for k in range(size):
                        x += forms[row, k] * load(factors, (k, 0))
                    store(factors, (size + row, 0), x)
                for row in range(len(pairs)):
                    x = load(factors, (pairs[row, 0], 0)) * load(factors, (pairs[row, 1], 0))
                    store(features, (2 + size + row, m), root * x)
            entry = 0
            for a in range(len(features)):
                a0, a1 = load(features, (a, 0)), load(features, (a, STRIP))
                a2, a3 = load(features, (a, 2 * STRIP)), load(features, (a, 3 * STRIP))
                for b in range(a + 1):
                    x = a0 * load(features, (b, 0)) + a1 * load(features, (b, STRIP))
                    x += a2 * load(features, (b, 2 * STRIP)) + a3 * load(features, (b, 3 * STRIP))
                    store(sums, (entry, 0), x + load(sums, (entry, 0)) if start else x)
                    entry += 1
        entry = 0
        for a in range(len(features)):
            for b in range(a + 1):
                result[s, a, b] = result[s, b, a] = total(load(sums, (entry, 0)))
                entry += 1


def mean_products(
    points: np.ndarray, weights: np.ndarray, *, centre: Any = 0.0, signs: Any = 1.0,
    forms: Any = (), pairs: Any = (),
) -> np.ndarray:  # fmt: skip
    """(subject, feature, feature): weighted means of the products of two features.

    The features are 1, `signs`, each z = point - centre, and the product of each pair of factors.
    The factors are each z, and then each of `forms` @ z. Any count will do.
    """
    points, weights = _filled(points, RUN), _filled(weights, RUN)
    subjects, size, count = points.shape
    forms, pairs = np.reshape(forms, (-1, size)), np.array(pairs, np.int64).reshape(-1, 2)
    features = 2 + size + len(pairs)
    shapes = (features, RUN), (size + len(forms), STRIP), (features * (features + 1) // 2, STRIP)
    given = (
        singles(centre, (subjects, size)),
        weights,
        singles(signs, count),
    )
    result = np.empty((subjects, features, features))
    _products(points, *given, singles(forms), pairs, *map(aligned, shapes), result)
    return result


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array that starts on a cache line, so that no strip straddles one more."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    start = -room.ctypes.data // 4 % 16
    return room[start : start + len(room) - 16].reshape(shape)

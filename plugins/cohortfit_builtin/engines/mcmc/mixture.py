"""Where each subject's candidates come from: Student-t's fitted to that subject's posterior.

The last of them has the group's own place and shape. It bounds the weights, and keeps in reach
any mode that the others missed.
"""

from typing import NamedTuple

import numpy as np

from cohortfit.inference import compiled


class Mixture(NamedTuple):
    """Subjects lie last."""

    shares: np.ndarray  # (part, subject)
    peaks: np.ndarray  # each part's share times its density at its centre, up to a constant
    centres: np.ndarray  # (part, parameter, subject)
    roots: np.ndarray  # (part, parameter, parameter, subject)
    whiteners: np.ndarray


def freedom(size: int) -> int:
    """The degrees of freedom, chosen so that the density is a whole power."""
    return 8 + size % 2


@compiled
def scatter(mixture: Mixture, points: np.ndarray, rng: np.random.Generator) -> None:
    """Fill points (candidate, parameter, subject) with independent draws."""
    candidates, size, count = points.shape
    half, normals = freedom(size) / 2, np.empty(size)
    for n in range(count):
        for m in range(candidates):
            part, level = 0, rng.random()
            for each in range(len(mixture.shares) - 1):
                level -= mixture.shares[each, n]
                part += level > 0
            stretch = np.sqrt(half / rng.standard_gamma(half))
            for j in range(size):
                normals[j], total = stretch * rng.standard_normal(), mixture.centres[part, j, n]
                for k in range(j + 1):
                    total += mixture.roots[part, j, k, n] * normals[k]
                points[m, j, n] = total


def fill_densities(
    mixture: Mixture, points: np.ndarray, whole: np.ndarray, last: np.ndarray
) -> None:
    """The density of the mixture and of its last part, at points (parameter, subject)."""
    size, count = points.shape
    degrees, base, row = freedom(size), np.empty(count), np.empty(count)
    whole.fill(0.0)
    for part in range(len(mixture.peaks)):
        base.fill(degrees)
        for j in range(size):
            row.fill(0.0)
            for k in range(j + 1):
                for n in range(count):
                    offset = points[k, n] - mixture.centres[part, k, n]
                    row[n] += mixture.whiteners[part, j, k, n] * offset
            for n in range(count):
                base[n] += row[n] * row[n]
        for n in range(count):
            base[n], last[n] = degrees / base[n], mixture.peaks[part, n]
        for _ in range((degrees + size) // 2):
            for n in range(count):
                last[n] *= base[n]
        for n in range(count):
            whole[n] += last[n]

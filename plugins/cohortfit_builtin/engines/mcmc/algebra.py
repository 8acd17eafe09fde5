"""A small matrix for each subject, in compiled code. Subjects lie last, so loops vectorise."""

import numpy as np


def factorise(matrices: np.ndarray) -> None:
    """Overwrite the lower triangles of (row, column, subject) with their Cholesky factors."""
    size, _, count = matrices.shape
    for j in range(size):
        for i in range(j, size):
            for k in range(j):
                for n in range(count):
                    matrices[i, j, n] -= matrices[i, k, n] * matrices[j, k, n]
        for n in range(count):
            matrices[j, j, n] = np.sqrt(matrices[j, j, n])
        for i in range(j + 1, size):
            for n in range(count):
                matrices[i, j, n] /= matrices[j, j, n]


def solve_lower(roots: np.ndarray, vectors: np.ndarray) -> None:
    """Overwrite vectors x (row, subject) with L⁻¹ x."""
    size, count = vectors.shape
    for j in range(size):
        for k in range(j):
            for n in range(count):
                vectors[j, n] -= roots[j, k, n] * vectors[k, n]
        for n in range(count):
            vectors[j, n] /= roots[j, j, n]


def solve_upper(roots: np.ndarray, vectors: np.ndarray) -> None:
    """Overwrite vectors x (row, subject) with L'⁻¹ x."""
    size, count = vectors.shape
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            for n in range(count):
                vectors[j, n] -= roots[k, j, n] * vectors[k, n]
        for n in range(count):
            vectors[j, n] /= roots[j, j, n]


def distances(
    precision: np.ndarray, means: np.ndarray, scales: np.ndarray, points: np.ndarray,
    result: np.ndarray,
) -> None:  # fmt: skip
    """Each subject's squared Mahalanobis distance, of its residuals times `scales`."""
    size, count = points.shape
    result.fill(0.0)
    for j in range(size):
        for k in range(j + 1):
            weight = precision[j, k] * (1 + (j != k))
            if weight != 0:
                for n in range(count):
                    own = (points[j, n] - means[j, n]) * (points[k, n] - means[k, n])
                    result[n] += weight * own * scales[j, n] * scales[k, n]


def inner(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for n in range(len(first)):
        total += first[n] * second[n]
    return total

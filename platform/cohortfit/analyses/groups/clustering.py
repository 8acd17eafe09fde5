"""Starts for a mixture of group priors, from mixtures of the subjects' posterior means."""

import numpy as np
from scipy import special

from cohortfit.inference import Gaussians

RESTARTS, ITERATIONS = 24, 40
BLUR = 0.2  # of the posterior covariance, so that no cluster forms along an uninformed direction


def partitions(
    posterior: Gaussians, classes: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The best `count` distinct responsibilities (class, subject) that restarts find."""
    points, blur = posterior.mean, BLUR * posterior.covariance.mean(axis=0)
    shares = _slices(points, classes, rng)
    for _ in range(ITERATIONS):
        log_joint = _log_joint(points, shares, blur)
        shares = special.softmax(log_joint, axis=1) + 1e-9
    log_targets = special.logsumexp(log_joint, axis=1).sum(axis=1)
    distinct = np.unique(-log_targets.round(), return_index=True)[1]
    return list(shares[distinct[:count]])


def _slices(points: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """(restart, class, subject): cuts across each parameter, and cells around random subjects."""
    standard = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
    ranked = np.argsort(np.argsort(standard.T)) * classes // len(points)
    centres = standard[np.argsort(rng.random((RESTARTS, len(points))))[:, :classes]]
    nearest = ((standard - centres[:, :, None]) ** 2).sum(axis=3).argmin(axis=1)
    return np.eye(classes)[np.vstack([ranked, nearest])].mT + 1e-9


def _log_joint(points: np.ndarray, shares: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """One step of EM with a shared covariance, for every restart at once."""
    sizes = shares.sum(axis=2, keepdims=True)
    means = shares @ points / sizes
    gaps = points - means[:, :, None]
    covariance = ((gaps * shares[..., None]).mT @ gaps).sum(axis=1) / len(points) + blur
    return np.log(sizes) + Gaussians.of(means, covariance[:, None]).log_density(points.T)

"""Subjects' parameters as standard normals, under a Gaussian stand-in for each likelihood.

The stand-in times the group prior is a Gaussian, and a subject's z is its place in that Gaussian.
To move the group with z held is a centred move where the data are strong and a non-centred one
where they are weak or a group sd is near 0 (Papaspiliopoulos, Roberts and Sköld 2007). A poor
stand-in slows the chain, but does not bias it.
"""

from typing import NamedTuple

import numpy as np

from cohortfit.inference import Gaussians, Problem, compiled
from cohortfit.inference.gaussian import from_eigen
from cohortfit.inference.optimisation import derivatives
from cohortfit_builtin.engines.mcmc.algebra import distances, factorise, solve_lower, solve_upper
from cohortfit_builtin.engines.mcmc.hierarchy import (
    Hierarchy,
    fill_means,
    fill_precision,
    fill_scales,
)


class Sites(NamedTuple):
    """Each stand-in's log is shift' θ - θ' precision θ / 2. Subjects lie last."""

    precision: np.ndarray
    shift: np.ndarray

    @classmethod
    def of(cls, posterior: Gaussians, prior: Gaussians) -> "Sites":
        """What takes the prior to the posterior, but never widens it."""
        variances, axes = np.linalg.eigh(prior.whitener @ posterior.covariance @ prior.whitener.mT)
        axes = prior.whitener.mT @ axes
        precision = (axes * np.maximum(1 / variances - 1, 0)[:, None]) @ axes.mT
        pull = prior.whitener.mT @ prior.whiten(posterior.mean[..., None])
        shift = (precision @ posterior.mean[..., None] + pull)[..., 0]
        return cls(np.moveaxis(precision, 0, -1).copy(), shift.T.copy())

    @classmethod
    def at(cls, problem: Problem, points: np.ndarray) -> "Sites":
        """From the mean Hessian at the chains' points (chain, parameter, subject).

        A curved ridge blurs a posterior's covariance, but not this.
        """
        rows, scale = np.arange(len(problem)), problem.declared_prior.sd[0]
        bends = [derivatives(problem.log_likelihood, each.T, rows, scale)[2] for each in points]
        values, axes = np.linalg.eigh(-np.nan_to_num(bends, posinf=0, neginf=0).mean(axis=0))
        precision = from_eigen(np.maximum(values, 0), axes)
        shift = (precision @ points.mean(axis=0).T[..., None])[..., 0]
        return cls(np.moveaxis(precision, 0, -1).copy(), shift.T.copy())


class Frame(NamedTuple):
    """The group prior, and each subject's Gaussian under it: θ = L'⁻¹ (z + origin)."""

    means: np.ndarray
    scales: np.ndarray
    precision: np.ndarray
    roots: np.ndarray  # L
    origin: np.ndarray


def new_frame(size: int, count: int) -> Frame:
    grid = size, count
    square, roots = np.empty((size, size)), np.empty((size, *grid))
    return Frame(np.empty(grid), np.empty(grid), square, roots, np.empty(grid))


def fill_frame(h: Hierarchy, sites: Sites, vector: np.ndarray, frame: Frame) -> float:
    """Returns the log density of the group and z, but for likelihoods and `distances`."""
    means, scales, precision, roots, origin = frame
    size, count = means.shape
    fill_means(h, vector, means)
    total = fill_precision(h, vector, precision) + fill_scales(h, vector, scales)
    for j in range(size):
        for n in range(count):
            origin[j, n] = sites.shift[j, n]
        for k in range(size):
            entry = precision[j, k]
            if entry != 0:
                for n in range(count):
                    origin[j, n] += entry * scales[j, n] * scales[k, n] * means[k, n]
        for k in range(j + 1):
            for n in range(count):
                roots[j, k, n] = (
                    sites.precision[j, k, n] + precision[j, k] * scales[j, n] * scales[k, n]
                )
    factorise(roots)
    solve_lower(roots, origin)
    for n in range(count):
        volume = 1.0
        for j in range(size):
            volume *= roots[j, j, n]
        total -= np.log(volume)
    return total


def whiten(frame: Frame, points: np.ndarray, z: np.ndarray) -> None:
    size, count = points.shape
    for j in range(size):
        for n in range(count):
            z[j, n] = -frame.origin[j, n]
        for k in range(j, size):
            for n in range(count):
                z[j, n] += frame.roots[k, j, n] * points[k, n]


def colour(frame: Frame, z: np.ndarray, points: np.ndarray) -> None:
    for j in range(len(z)):
        for n in range(z.shape[1]):
            points[j, n] = z[j, n] + frame.origin[j, n]
    solve_upper(frame.roots, points)


@compiled
def carry(
    h: Hierarchy, sites: Sites, vectors: np.ndarray, points: np.ndarray, log_targets: np.ndarray
) -> None:
    """Carry subjects from each chain's first vector (chain, candidate, entry) to its others.

    Fills points (chain, candidate, parameter, subject) from the first, and the log_targets
    (chain, candidate): log densities, but for the likelihood.
    """
    chains, candidates, size, count = points.shape
    frame, z, lengths = new_frame(size, count), np.empty((size, count)), np.empty(count)
    for c in range(chains):
        for m in range(candidates):
            log_targets[c, m] = fill_frame(h, sites, vectors[c, m], frame)
            if m:
                colour(frame, z, points[c, m])
            else:
                whiten(frame, points[c, m], z)
            distances(frame.precision, frame.means, frame.scales, points[c, m], lengths)
            for n in range(count):
                log_targets[c, m] -= 0.5 * lengths[n]


@compiled
def wander(
    h: Hierarchy, sites: Sites, vectors: np.ndarray, points: np.ndarray, log_targets: np.ndarray,
    strides: np.ndarray, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Candidates near each subject's first, by two autoregressive steps that keep z normal.

    The first step is shared, which makes the candidates exchangeable with where they came from
    (Tjelmeland 2004). Fills points as `carry` does, and log_targets (chain, candidate, subject).
    """
    chains, candidates, size, count = points.shape
    frame, z, hub = new_frame(size, count), np.empty((size, count)), np.empty((size, count))
    for c in range(chains):
        fill_frame(h, sites, vectors[c], frame)
        for m in range(candidates):
            if m:
                _step(hub, strides[c], z, rng)
                colour(frame, z, points[c, m])
            else:
                whiten(frame, points[c, m], z)
                _step(z, strides[c], hub, rng)
            distances(frame.precision, frame.means, frame.scales, points[c, m], log_targets[c, m])
            for n in range(count):
                length = 0.0
                for j in range(size):
                    length += z[j, n] ** 2
                log_targets[c, m, n] = 0.5 * (length - log_targets[c, m, n])


def _step(z: np.ndarray, strides: np.ndarray, result: np.ndarray, rng: np.random.Generator) -> None:
    for n in range(len(strides)):
        kept = np.sqrt(1 - strides[n] ** 2)
        for j in range(len(z)):
            result[j, n] = kept * z[j, n] + strides[n] * rng.standard_normal()

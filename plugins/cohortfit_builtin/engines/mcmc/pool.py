"""Sampling within a pool of candidates whose likelihoods are already known.

Each subject's pool is its present parameters and independent draws from its mixture. Given the
pools, which member each subject holds and the group's quantities have a joint distribution that
needs no further likelihood (Neal 2011, arXiv:1101.0387), so one call to the kernel feeds many
sweeps. A subject moves between modes as easily as within one.

A pool fills one strip of lanes. Summing over it is cheap, so the group can also move with its
subjects integrated out, which is quick just where Gibbs sampling creeps.
"""

from typing import Any, NamedTuple

import numpy as np

from cohortfit.authoring import exp, where
from cohortfit.inference.sweeps import FLOOR, swept
from cohortfit.inference.toolkit import STRIP, borrowed, largest, load, store, total
from cohortfit_builtin.engines.mcmc.centred import move_given_subjects
from cohortfit_builtin.engines.mcmc.hierarchy import (
    Hierarchy,
    fill_means,
    fill_precision,
    fill_scales,
)

Rng = np.random.Generator

MEMBERS = STRIP  # of a pool. The first is where the chain is
PASSES = 2  # over the slow directions, for each Gibbs step
FREEDOM = 8  # of the Student-t's that the others are drawn from


class Pools(NamedTuple):
    """The chains' pools lie side by side on the last axis."""

    points: np.ndarray  # (subject, parameter, member)
    log_ratio: np.ndarray  # (subject, member): log-likelihood - log mixture, up to a constant


class Room(NamedTuple):
    """The group prior as arrays, and a strip for each parameter and subject."""

    means: np.ndarray
    scales: np.ndarray
    precision: np.ndarray
    residuals: np.ndarray


@swept
def scatter(shares: Any, centres: Any, roots: Any, points: Any, first: int, rng: Rng) -> None:
    """Draw the members after `first` from each subject's mixture of Student-t's."""
    count, size, _ = points.shape
    normals = np.empty(size)
    for n in range(count):
        for m in range(first + 1, first + MEMBERS):
            part, level = 0, rng.random()
            for each in range(shares.shape[1] - 1):
                level -= shares[n, each]
                part += level > 0
            stretch = np.sqrt(FREEDOM / 2 / rng.standard_gamma(FREEDOM / 2))
            for j in range(size):
                normals[j], own = stretch * rng.standard_normal(), centres[n, part, j]
                for k in range(j + 1):
                    own += roots[n, part, j, k] * normals[k]
                points[n, j, m] = own


def weigh(
    h: Hierarchy, vector: np.ndarray, pools: Pools, first: int, room: Room, weights: np.ndarray
) -> float:
    """The group's log density, summed over members. Fills in their weights (subject, member)."""
    means, scales, precision, residuals = room
    fill_means(h, vector, means)
    log_target = fill_precision(h, vector, precision) + fill_scales(h, vector, scales)
    size, count = means.shape
    for n in range(count):
        store(weights, (n, 0), load(pools.log_ratio, (n, first)))
    for j in range(size):
        half = 0.5 * precision[j, j]
        for n in range(count):
            own = (load(pools.points, (n, j, first)) - means[j, n]) * scales[j, n]
            store(residuals, (j, n, 0), own)
            store(weights, (n, 0), load(weights, (n, 0)) - own * own * half)
        for k in range(j):
            entry = precision[j, k]
            if entry:
                for n in range(count):
                    own = load(residuals, (j, n, 0)) * load(residuals, (k, n, 0))
                    store(weights, (n, 0), load(weights, (n, 0)) - own * entry)
    product = 1.0  # stands in for a logarithm for each subject
    for n in range(count):
        top = largest(load(weights, (n, 0)))
        store(weights, (n, 0), load(weights, (n, 0)) - top)
        log_target += top
    for n in range(count):
        own = load(weights, (n, 0))
        own = exp(where(own < FLOOR, FLOOR, own))
        store(weights, (n, 0), own)
        product *= total(own)
        if product > 1e300:
            log_target, product = log_target + np.log(product), 1.0
    return log_target + np.log(product)


def pick(weights: np.ndarray, held: np.ndarray, rng: Rng) -> None:
    """A member for each subject, by weight."""
    for n in range(len(held)):
        level, member = rng.random() * total(load(weights, (n, 0))), MEMBERS - 1
        while member and level >= weights[n, member]:  # so rounding can only favour the first
            level, member = level - weights[n, member], member - 1
        held[n] = member


@swept
def sweep_pool(
    h: Hierarchy, pools: Pools, first: int, vector: np.ndarray, points: np.ndarray,
    directions: np.ndarray, sweeps: int, rng: Rng,
) -> np.ndarray:  # fmt: skip
    """Update the `vector` and `points` of the chain whose members start at `first`.

    Each sweep takes Metropolis steps along the `directions`, and then a Gibbs step.
    Returns the member that each subject ends on.
    """
    size, count = points.shape
    h, pools, held = borrowed(h), borrowed(pools), np.zeros(count, np.int64)
    means, scales = np.empty((size, count)), np.empty((size, count))
    precision, tried = np.empty((size, size)), np.empty_like(vector)
    room = Room(means, scales, precision, np.empty((size, count, MEMBERS), np.float32))
    weights, spare = np.empty((count, MEMBERS), np.float32), np.empty((count, MEMBERS), np.float32)
    for _ in range(sweeps):
        here = weigh(h, vector, pools, first, room, weights)
        for step in range(PASSES * len(directions)):
            direction = step % len(directions)
            length = rng.standard_normal() * np.exp(1.5 * rng.random())  # none suits everywhere
            for d in range(len(vector)):
                tried[d] = vector[d] + length * directions[direction, d]
            there = weigh(h, tried, pools, first, room, spare)
            if there > here - rng.standard_exponential():
                here, weights, spare = there, spare, weights
                for d in range(len(vector)):
                    vector[d] = tried[d]
        pick(weights, held, rng)
        for n in range(count):
            for j in range(size):
                points[j, n] = pools.points[n, j, first + held[n]]
        move_given_subjects(h, vector, points, rng)
    return held

"""The group's quantities as one unconstrained vector, and their hyperprior.

The vector holds the fitted coefficients of the standardised predictors, each log sd, the slants,
and the effects on log sds where groups have their own spread. Slants are the free entries of a unit
lower triangle U. Scaling the rows of U to length 1 gives the Cholesky factor of the correlations,
and LKJ(η) on a block of d parameters is then the density
Π (1 + |row's slants|²) ^ -(d + 2η - 1) / 2.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cohortfit.authoring import Hyperprior
from cohortfit.inference import Gaussians
from cohortfit.inference.group import Group
from cohortfit_builtin.engines.mcmc.algebra import inner


class Hierarchy(NamedTuple):
    """All arrays, so that compiled code can take it."""

    design: np.ndarray  # (term, subject), standardised
    gram: np.ndarray  # (term, term)
    restore: np.ndarray  # takes coefficients of `design` to those of the user's predictors
    terms: np.ndarray  # of each coefficient
    targets: np.ndarray  # the parameter of each coefficient
    centre: np.ndarray  # of each coefficient's Gaussian hyperprior
    spread: np.ndarray
    sd_scale: np.ndarray  # of each sd's half-normal
    rows: np.ndarray  # of each slant
    columns: np.ndarray
    tightness: np.ndarray  # each row's exponent under LKJ
    spread_terms: np.ndarray  # of each effect on a log sd
    spread_targets: np.ndarray
    spread_precision: np.ndarray  # of their Gaussian prior

    @classmethod
    def of(
        cls, group: Group, hyperpriors: Sequence[Hyperprior], effect_scale: float, lkj: float
    ) -> "Hierarchy":
        matrix = group.design.matrix
        standardise = np.diag(np.append(1, 1 / matrix[:, 1:].std(axis=0)))
        standardise[0, 1:] = -(matrix @ standardise).mean(axis=0)[1:]
        design = (matrix @ standardise).T
        terms, targets = np.nonzero(group.design.active)
        mean, sd, scale = np.array([(h.mean.mean, h.mean.sd, h.sd_scale) for h in hyperpriors]).T
        spreads = group.spreads
        uneven = np.nonzero(spreads.active if spreads else np.zeros((0, 0)))
        units = np.diag(standardise)[uneven[0]]
        arrays = (
            *(design, design @ design.T, standardise, terms, targets),
            np.where(terms == 0, mean[targets], 0.0),
            np.where(terms == 0, sd[targets], effect_scale * scale[targets]),
            scale,
            *np.nonzero(np.tril(group.coupled, -1)),
            (group.coupled.sum(axis=1) + 2 * lkj - 1) / 2,
            *uneven,
            np.outer(units, units) * (spreads.precision if spreads else 0.0),
        )
        return cls(*(np.array(each, order="C") for each in arrays))

    @property
    def owners(self) -> np.ndarray:
        """The parameter that each entry of the vector describes."""
        return np.concatenate(
            [self.targets, np.arange(len(self.sd_scale)), self.rows, self.spread_targets]
        )

    @property
    def sds(self) -> slice:
        """Where the vector has its log sds."""
        return slice(len(self.terms), len(self.terms) + len(self.sd_scale))

    @property
    def slants(self) -> slice:
        return slice(self.sds.stop, self.sds.stop + len(self.rows))

    def sd_coefficients(self, vectors: np.ndarray) -> np.ndarray:
        """(..., term, parameter): the effects of the user's terms on each log sd."""
        effects = np.zeros((*vectors.shape[:-1], len(self.design), len(self.sd_scale)))
        effects[..., self.spread_terms, self.spread_targets] = vectors[..., self.slants.stop :]
        return self.restore @ effects

    def pack(self, group: Group) -> np.ndarray:
        coefficients = np.linalg.solve(self.restore, group.coefficients)[self.terms, self.targets]
        slants = group.root[self.rows, self.columns] / group.root[self.rows, self.rows]
        effects = group.spreads.coefficients[group.spreads.active] if group.spreads else []
        effects = effects / np.diag(self.restore)[self.spread_terms]
        return np.concatenate([coefficients, np.log(group.sd), slants, effects])

    def unpack(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The user's coefficients (..., term, parameter), and the covariance's Cholesky factors."""
        size, shape = len(self.sd_scale), vectors.shape[:-1]
        fitted, log_sd, slants = (
            vectors[..., own] for own in (slice(len(self.terms)), self.sds, self.slants)
        )
        coefficients = np.zeros((*shape, len(self.design), size))
        coefficients[..., self.terms, self.targets] = fitted
        root = np.tile(np.eye(size), (*shape, 1, 1))
        root[..., self.rows, self.columns] = slants
        root *= (np.exp(log_sd) / np.linalg.norm(root, axis=-1))[..., None]
        return self.restore @ coefficients, root

    def describe(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The user's coefficients, the sds and the correlation matrices."""
        coefficients, root = self.unpack(vectors)
        sd = np.exp(vectors[..., self.sds])
        root /= sd[..., None]
        return coefficients, sd, root @ root.mT

    def prior(self, vectors: np.ndarray) -> Gaussians:
        """A subject's prior under one vector or, with their scatter counted in, under many."""
        flat, standardise = vectors.reshape(-1, vectors.shape[-1]), np.linalg.inv(self.restore)
        coefficients, roots = self.unpack(flat)
        coefficients = standardise @ coefficients
        mean = coefficients.mean(axis=0)
        doubt = (coefficients - mean).mT @ (self.gram / self.gram[0, 0]) @ (coefficients - mean)
        root = np.linalg.cholesky((roots @ roots.mT + doubt).mean(axis=0))
        if len(self.spread_terms):
            effects = standardise @ self.sd_coefficients(flat.mean(axis=0))
            root = np.exp(self.design.T @ effects)[..., None] * root
        return Gaussians(self.design.T @ mean, root)


def fill_scales(h: Hierarchy, vector: np.ndarray, scales: np.ndarray) -> float:
    """`sd` over each subject's own sd (parameter, subject). Returns the effects' log prior.

    The terms are centred, so the subjects' normalising constants do not depend on the effects.
    """
    effects, total = vector[len(vector) - len(h.spread_terms) :], 0.0
    scales.fill(1.0)
    for d in range(len(effects)):
        rescale(h.design[h.spread_terms[d]], effects[d], scales[h.spread_targets[d]])
        total -= 0.5 * effects[d] * inner(h.spread_precision[d], effects)
    return total


def rescale(term: np.ndarray, effect: float, scales: np.ndarray) -> None:
    """Multiply by exp(-effect * term), for a term that has one value each side of 0."""
    low, high = np.exp(-effect * term.min()), np.exp(-effect * term.max())
    for n in range(len(term)):
        scales[n] *= high if term[n] > 0 else low


def fill_means(h: Hierarchy, vector: np.ndarray, means: np.ndarray) -> None:
    """Each subject's prior mean (parameter, subject)."""
    means.fill(0.0)
    for d in range(len(h.terms)):
        term, target, coefficient = h.terms[d], h.targets[d], vector[d]
        for n in range(means.shape[1]):
            means[target, n] += coefficient * h.design[term, n]


def fill_precision(h: Hierarchy, vector: np.ndarray, precision: np.ndarray) -> float:
    """Σ⁻¹. Returns the log of the hyperprior times the subjects' normalising constants."""
    size, fitted, count = len(precision), len(h.terms), h.design.shape[1]
    total = 0.0
    for d in range(fitted):
        total -= 0.5 * ((vector[d] - h.centre[d]) / h.spread[d]) ** 2
    inverse = np.zeros((size, size))  # of the Cholesky factor, a row at a time
    slant = 0
    for j in range(size):
        log_sd, length = vector[fitted + j], 1.0
        while slant < len(h.rows) and h.rows[slant] == j:
            value = vector[fitted + size + slant]
            length += value * value
            for k in range(j):
                inverse[j, k] -= value * inverse[h.columns[slant], k]
            slant += 1
        sd = np.exp(log_sd)
        inverse[j, j] = np.sqrt(length) / sd
        total += (count / 2 - h.tightness[j]) * np.log(length)
        total -= (count - 1) * log_sd + 0.5 * (sd / h.sd_scale[j]) ** 2
    precision.fill(0.0)
    for i in range(size):
        for j in range(i + 1):
            if inverse[i, j]:
                for k in range(i + 1):
                    precision[j, k] += inverse[i, j] * inverse[i, k]
    return total

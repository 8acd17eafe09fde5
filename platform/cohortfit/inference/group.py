"""The group prior θ(i) ~ N(X(i) β, Σ(i)), and the derivatives of the marginal likelihood in it.

Its coordinates are β, each log sd, the correlations that are fitted, and any groups' `Spreads`.
A step in those of Σ stands for a symmetric matrix S. It takes Σ = L L' to L exp(2 S) L', or to the
nearest matrix with the zeros that Σ must have. Derivatives follow from posterior moments of
z = L⁻¹(θ - X β) alone (Louis 1982), so draws and Gaussians serve alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from cohortfit.inference.design import Design
from cohortfit.inference.draws import Draws, Integral, Weighed, halves
from cohortfit.inference.gaussian import Gaussians, from_eigen
from cohortfit.inference.spreads import Spreads
from cohortfit.inference.sweeps import mean_products
from cohortfit.specs.parameter import plain_name

Covariance = Literal["auto", "levels", "diagonal", "full"]


def coupling(names: Sequence[str], covariance: Covariance) -> np.ndarray:
    """The entries of Σ that are fitted whatever the data say.

    A split parameter's levels are one subject's, and so correlate.
    """
    blocks = [{"diagonal": n, "full": ""}.get(covariance, plain_name(n)) for n in names]
    return np.equal.outer(blocks, blocks)


class Moments(NamedTuple):
    """Each subject's posterior mean and covariance of z, and of z' S z for each S of the basis."""

    mean: np.ndarray
    covariance: np.ndarray
    scatter: np.ndarray  # as large as the Monte Carlo error of `mean`, with a random sign


class Curvature(NamedTuple):
    """Each subject's derivatives of log evidence, in the prior's local coordinates."""

    score: np.ndarray  # (subject, coordinate)
    information: np.ndarray  # (subject, coordinate, coordinate): minus the Hessian


@dataclass(frozen=True)
class Group:
    design: Design
    coupled: np.ndarray  # (parameter, parameter): the entries of Σ that are fitted; the rest are 0
    coefficients: np.ndarray  # (term, parameter)
    root: np.ndarray  # L
    spreads: Spreads | None = field(default=None, kw_only=True)

    @classmethod
    def starting_at(cls, prior: Gaussians, design: Design, coupled: np.ndarray) -> "Group":
        coefficients = np.zeros(design.active.shape)
        coefficients[0] = prior.mean[0]
        return cls(design, coupled, coefficients, prior.root)

    @cached_property
    def prior(self) -> Gaussians:
        root = self.spreads.factors[..., None] * self.root if self.spreads else self.root
        return Gaussians(self.design.matrix @ self.coefficients, root)

    @property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.T

    @cached_property
    def sd(self) -> np.ndarray:
        return np.sqrt((self.root**2).sum(axis=1))

    @cached_property
    def standard(self) -> Gaussians:
        """A prior with these correlations, means of 0 and sds of 1."""
        return Gaussians(np.zeros(len(self.root)), self.root / self.sd[:, None])

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The correlations (j, k) that are fitted."""
        return np.nonzero(np.tril(self.coupled, -1))

    @cached_property
    def basis(self) -> np.ndarray:
        """(coordinate, parameter, parameter): the S of each log sd, and of each correlation."""
        (j, k), inverse = self.pairs, self.standard.whitener.T
        first = np.vstack([self.standard.root, inverse[j]])
        products = first[:, :, None] * np.vstack([inverse, inverse[k]])[:, None]
        return (products + products.mT) / 2

    @cached_property
    def coefficient_count(self) -> int:
        return int(self.design.active.sum())

    @cached_property
    def count(self) -> int:
        """How many quantities are fitted: coefficients, variances and covariances."""
        spreads = self.spreads.count if self.spreads else 0
        return self.coefficient_count + len(self.basis) + spreads

    @cached_property
    def parts(self) -> tuple[slice, ...]:
        """Where the coordinates have the coefficients, log sds, correlations and spreads."""
        edges = self.coefficient_count + np.array([0, len(self.root), len(self.basis)])
        return tuple(slice(*ends) for ends in pairwise([0, *edges, self.count]))

    @cached_property
    def jacobian(self) -> np.ndarray:
        """(subject, moment, coordinate): how a step shifts and stretches each subject's z."""
        size, (fitted, _, _, spreads) = len(self.root), self.parts
        terms, parameters = np.nonzero(self.design.active)
        jacobian = np.zeros((len(self.design.matrix), size + len(self.basis), self.count))
        jacobian[:, :size, fitted] = (
            self.design.matrix[:, None, terms] * self.prior.whitener[..., parameters]
        )
        jacobian[:, size:, fitted.stop : spreads.start] = np.eye(len(self.basis))
        if self.spreads:
            jacobian[:, size : 2 * size, spreads] = self.spreads.jacobian
        return jacobian

    def moved(self, step: np.ndarray) -> "Group":
        fitted, _, _, spreads = self.parts
        coefficients = self.coefficients.copy()
        coefficients[self.design.active] += step[fitted]
        return replace(
            self,
            coefficients=coefficients,
            root=self._stretched(step[fitted.stop : spreads.start]),
            spreads=self.spreads and self.spreads.moved(step[spreads]),
        )

    def step_to(self, other: "Group") -> np.ndarray:
        """The step that `moved` would take there, or as near as the zeros of Σ allow."""
        shifts = (other.coefficients - self.coefficients)[self.design.active]
        relative = np.linalg.solve(self.root, other.root)
        values, vectors = np.linalg.eigh(relative @ relative.T)
        flat = self.basis.reshape(len(self.basis), -1)
        entries = np.linalg.lstsq(flat.T, from_eigen(np.log(values) / 2, vectors).ravel())[0]
        if not (self.spreads and other.spreads):
            return np.append(shifts, entries)
        ratios = (other.spreads.coefficients - self.spreads.coefficients)[self.spreads.active]
        return np.concatenate([shifts, entries, ratios])

    def moved_for_each(self, steps: np.ndarray) -> Gaussians:
        """Each subject's prior after that subject's own step (subject, coordinate)."""
        local, size = (self.jacobian @ steps[..., None])[..., 0], len(self.root)
        root = self._stretched(local[:, size:]) * (self.prior.sd / self.sd)[..., None]
        return Gaussians(self.prior.colour(local[:, :size, None])[..., 0], root)

    def _stretched(self, entries: np.ndarray) -> np.ndarray:
        if len(self.basis) == len(self.root):
            return self.root * np.exp(entries)[..., None, :]
        values, vectors = np.linalg.eigh(np.tensordot(entries, self.basis, 1))
        stretch = self._projected(from_eigen(np.exp(2 * values), vectors))
        lost = np.exp(2 * values[..., 0]) / 2 - np.linalg.eigvalsh(stretch)[..., 0]
        stretch += np.maximum(lost, 0)[..., None, None] * np.eye(len(self.root))  # stay definite
        return np.linalg.cholesky(self.root @ stretch @ self.root.T * self.coupled)

    def _projected(self, matrices: np.ndarray) -> np.ndarray:
        """The nearest M for which L M L' has the zeros of Σ."""
        flat = matrices.reshape(*matrices.shape[:-2], -1)
        return (flat @ self._span @ self._span.T).reshape(matrices.shape)

    @cached_property
    def _span(self) -> np.ndarray:
        return np.linalg.qr(self.basis.reshape(len(self.basis), -1).T)[0]

    def recoupled(self, coupled: np.ndarray) -> "Group":
        """With other correlations to fit. New ones start at 0.

        If dropping some leaves the rest inconsistent, those are weakened until they are not.
        """
        correlation, unit = self.standard.covariance * coupled, np.eye(len(coupled))
        least = np.linalg.eigvalsh(self.standard.covariance)[0] / 2
        while np.linalg.eigvalsh(correlation)[0] < least:
            correlation = 0.9 * correlation + 0.1 * unit
        root = self.sd[:, None] * np.linalg.cholesky(correlation)
        return replace(self, coupled=coupled, root=root)

    def refitted(self, posterior: Gaussians, weights: np.ndarray | None = None) -> "Group":
        """The M-step of EM: regress the means, then Σ = mean(residual² + posterior covariance).

        It is for one Σ, made of whole blocks.
        """
        matrix, active = self.design.matrix, self.design.active
        weights = np.ones(len(matrix)) if weights is None else weights
        weighted, precision = matrix.T * weights, self.prior.whitener.T @ self.prior.whitener
        terms, parameters = np.nonzero(active)
        normal = (weighted @ matrix)[terms[:, None], terms] * precision[
            parameters[:, None], parameters
        ]
        coefficients = np.zeros(active.shape)
        coefficients[active] = np.linalg.solve(
            normal, (weighted @ posterior.mean @ precision)[active]
        )
        residual = posterior.mean - matrix @ coefficients
        scatter = (residual.T * weights) @ residual + np.einsum(
            "s,sjk->jk", weights, posterior.covariance
        )
        root = np.linalg.cholesky(scatter * self.coupled / weights.sum())
        return replace(self, coefficients=coefficients, root=root)

    def sampled_moments(self, draws: Draws) -> tuple[Integral, Moments]:
        """Each subject's evidence and moments under this prior."""
        (j, k), size = self.pairs, len(self.root)
        own = np.arange(size)
        forms = np.vstack([self.standard.root, self.standard.whitener.T]) if len(j) else ()
        u, v = (size, 2 * size) if len(j) else (0, 0)  # where each half of the forms lies
        pairs = np.column_stack([np.append(u + own, v + j), v + np.append(own, k)])

        def products(weighed: Weighed) -> np.ndarray:
            z, weights, _ = weighed
            return mean_products(z, weights, signs=halves(z.shape[2]), forms=forms, pairs=pairs)

        integral, raw = draws.expected(self.prior, products)
        mean = raw[:, 0, 2:]
        covariance = raw[:, 2:, 2:] - mean[:, None] * mean[..., None]
        return integral, Moments(mean, covariance, raw[:, 1, 2:] - raw[:, 1, :1] * mean)

    def gaussian_moments(self, posterior: Gaussians) -> Moments:
        """The moments of Gaussian posteriors, by Isserlis' theorem."""
        whitener, basis = self.prior.whitener, self.basis
        m = self.prior.whiten(posterior.mean[..., None])[..., 0]
        c = whitener @ posterior.covariance @ whitener.mT
        slopes, bent = 2 * np.einsum("fjk,sk->sfj", basis, m), basis @ c[:, None]
        flat = len(m), len(basis), -1
        squares = 2 * bent.reshape(flat) @ bent.mT.reshape(flat).mT + slopes @ c @ slopes.mT
        covariance = np.block([[c, c @ slopes.mT], [slopes @ c, squares]])
        mean = np.hstack([m, np.einsum("fjk,sjk->sf", basis, c + m[:, :, None] * m[:, None])])
        return Moments(mean, covariance, np.zeros_like(mean))

    def curvature(self, moments: Moments) -> Curvature:
        """Information is what known parameters would give, less the score's posterior variance."""
        size, basis = len(self.root), self.basis
        m = moments.mean[:, :size]
        square = moments.covariance[:, :size, :size] + m[:, :, None] * m[:, None]
        square = 2 * square - self._projected(square)  # the zeros of Σ bend the path of a step
        complete = np.empty_like(moments.covariance)
        complete[:, :size, :size] = np.eye(size)
        complete[:, size:, :size] = 2 * np.einsum("fjk,sk->sfj", basis, m)
        complete[:, :size, size:] = complete[:, size:, :size].mT
        complete[:, size:, size:] = (
            2
            * (basis @ square[:, None]).reshape(len(m), len(basis), -1)
            @ basis.reshape(len(basis), -1).T
        )
        score = moments.mean - np.append(np.zeros(size), np.trace(basis, axis1=1, axis2=2))
        jacobian = self.jacobian
        return Curvature(
            (score[:, None] @ jacobian)[:, 0],
            jacobian.mT @ (complete - moments.covariance) @ jacobian,
        )

    def complete_information(self, weights: np.ndarray | None = None) -> np.ndarray:
        """What subjects' parameters would be expected to give, if they were known."""
        weights = np.ones(len(self.jacobian)) if weights is None else weights
        size, flat = len(self.root), self.basis.reshape(len(self.basis), -1)
        known = np.eye(size + len(flat))
        known[size:, size:] = 2 * flat @ flat.T
        rows = self.jacobian * np.sqrt(weights)[:, None, None]
        return rows.reshape(-1, self.count).T @ (known @ rows).reshape(-1, self.count)

    def axes(
        self, information: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """An information matrix's share of complete information in each of its directions."""
        return relative_axes(information, self.complete_information(weights))

    def inverse(
        self, information: np.ndarray, floor: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The inverse of an information matrix, with at least a share `floor` in each direction."""
        shares, directions = self.axes(information, weights)
        return from_eigen(1 / np.maximum(shares, floor), directions)


def relative_axes(matrix: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sizes of a symmetric matrix's generalised eigenvalues, and its eigenvectors."""
    unit = np.linalg.inv(np.linalg.cholesky(reference))
    values, vectors = np.linalg.eigh(unit @ matrix @ unit.T)
    return np.abs(values), unit.T @ vectors

"""The group prior θ(i) ~ N(X(i) β, Σ), and the derivatives of the marginal likelihood in it.

Derivatives are in coordinates local to the prior: a change in β, and a symmetric matrix S that
takes Σ = L L' to L exp(2 S) L'. With a diagonal Σ, S is the change in log sd. They follow from
posterior moments of z = L⁻¹(θ - X β) alone (Louis 1982), so draws and Gaussians serve alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cohortfit.inference.design import Design
from cohortfit.inference.draws import Draws, Weighed
from cohortfit.inference.gaussian import Gaussians, from_eigen
from cohortfit.specs.parameter import plain_name

Covariance = Literal["auto", "diagonal", "full"]


def coupling(names: Sequence[str], covariance: Covariance) -> np.ndarray:
    """Which entries of Σ to fit. A split parameter's levels are one subject's, and so correlate."""
    blocks = [{"auto": plain_name(n), "diagonal": n, "full": ""}[covariance] for n in names]
    return np.equal.outer(blocks, blocks)


class Moments(NamedTuple):
    """Each subject's posterior mean and covariance of z and of its products z[j] * z[k]."""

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
    coupled: np.ndarray  # (parameter, parameter): the blocks of Σ that are fitted
    coefficients: np.ndarray  # (term, parameter)
    root: np.ndarray  # L

    @classmethod
    def starting_at(cls, prior: Gaussians, design: Design, coupled: np.ndarray) -> "Group":
        coefficients = np.zeros(design.active.shape)
        coefficients[0] = prior.mean[0]
        return cls(design, coupled, coefficients, prior.root)

    @cached_property
    def prior(self) -> Gaussians:
        return Gaussians(self.design.matrix @ self.coefficients, self.root)

    @property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.T

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The entries (j, k) of S, the diagonal first."""
        below, diagonal = np.nonzero(np.tril(self.coupled, -1)), np.arange(len(self.root))
        return np.append(diagonal, below[0]), np.append(diagonal, below[1])

    @cached_property
    def basis(self) -> np.ndarray:
        """(pair, parameter, parameter): matrices E for which z' E z is that pair's product."""
        first, second = (np.eye(len(self.root))[each] for each in self.pairs)
        return (first[:, :, None] * second[:, None] + second[:, :, None] * first[:, None]) / 2

    @property
    def coefficient_count(self) -> int:
        return int(self.design.active.sum())

    @property
    def count(self) -> int:
        """How many quantities are fitted: coefficients, variances and covariances."""
        return self.coefficient_count + len(self.basis)

    @cached_property
    def jacobian(self) -> np.ndarray:
        """(subject, moment, coordinate): how a local step shifts and stretches each subject's z."""
        size, fitted = len(self.root), self.coefficient_count
        terms, parameters = np.nonzero(self.design.active)
        jacobian = np.zeros((len(self.design.matrix), size + len(self.basis), self.count))
        jacobian[:, :size, :fitted] = (
            self.design.matrix[:, None, terms] * self.prior.whitener[:, parameters]
        )
        jacobian[:, size:, fitted:] = np.eye(len(self.basis))
        return jacobian

    def moved(self, step: np.ndarray) -> "Group":
        coefficients = self.coefficients.copy()
        coefficients[self.design.active] += step[: self.coefficient_count]
        return replace(
            self, coefficients=coefficients, root=self._stretched(step[self.coefficient_count :])
        )

    def moved_for_each(self, steps: np.ndarray) -> Gaussians:
        """Each subject's prior after that subject's own step (subject, coordinate)."""
        local = (self.jacobian @ steps[..., None])[..., 0]
        size = len(self.root)
        return Gaussians(
            self.prior.mean + local[:, :size] @ self.root.T, self._stretched(local[:, size:])
        )

    def _stretched(self, entries: np.ndarray) -> np.ndarray:
        if len(self.basis) == len(self.root):
            return self.root * np.exp(entries)[..., None, :]
        values, vectors = np.linalg.eigh(np.tensordot(entries, self.basis, 1))
        return self.root @ np.linalg.cholesky(
            from_eigen(np.exp(2 * values), vectors) * self.coupled
        )

    def refitted(self, posterior: Gaussians, weights: np.ndarray | None = None) -> "Group":
        """The M-step of EM: regress the means, then Σ = mean(residual² + posterior covariance)."""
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

    def sampled_moments(self, draws: Draws) -> tuple[np.ndarray, np.ndarray, Moments]:
        """Each subject's log evidence, effective draws and moments under this prior."""
        (first, second), size, signs = self.pairs, len(self.root), draws.halves

        def summary(weighed: Weighed, _: slice) -> tuple[np.ndarray, ...]:
            z, roots = weighed.z, np.sqrt(weighed.weights)
            features = np.empty((len(z), 2 + size + len(first), z.shape[2]), np.float32)
            features[:, 0], features[:, 1] = roots, roots * signs
            linear = np.multiply(z, roots[:, None], out=features[:, 2 : 2 + size])
            np.multiply(linear, z, out=features[:, 2 + size : 2 + 2 * size])
            features[:, 2 + 2 * size :] = linear[:, first[size:]] * z[:, second[size:]]
            return weighed.log_evidence, weighed.effective, (features @ features.mT).astype(float)

        log_evidence, effective, raw = draws.under(self.prior, summary)
        mean = raw[:, 0, 2:]
        covariance = raw[:, 2:, 2:] - mean[:, None] * mean[..., None]
        return (
            log_evidence,
            effective,
            Moments(mean, covariance, raw[:, 1, 2:] - raw[:, 1, :1] * mean),
        )

    def gaussian_moments(self, posterior: Gaussians) -> Moments:
        """The moments of Gaussian posteriors, by Isserlis' theorem."""
        (j, k), whitener = self.pairs, self.prior.whitener
        m = (posterior.mean - self.prior.mean) @ whitener.T
        c = whitener @ posterior.covariance @ whitener.T
        outer = m[:, :, None] * m[:, None]
        cross = c[:, :, j] * m[:, None, k] + c[:, :, k] * m[:, None, j]

        def paired(a: np.ndarray) -> np.ndarray:
            return (
                a[:, j[:, None], j] * a[:, k[:, None], k]
                + a[:, j[:, None], k] * a[:, k[:, None], j]
            )

        covariance = np.block([[c, cross], [cross.mT, paired(c + outer) - paired(outer)]])
        mean = np.hstack([m, (c + outer)[:, j, k]])
        return Moments(mean, covariance, np.zeros_like(mean))

    def curvature(self, moments: Moments) -> Curvature:
        """Information is what known parameters would give, less the score's posterior variance."""
        size, basis = len(self.root), self.basis
        m = moments.mean[:, :size]
        square = moments.covariance[:, :size, :size] + m[:, :, None] * m[:, None]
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

    def axes(
        self, information: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """An information matrix's directions, and the share of complete information in each.

        Complete information is what subjects' parameters would give if they were known.
        """
        weights = np.ones(len(self.jacobian)) if weights is None else weights
        known = np.append(np.ones(len(self.root)), 2 * (self.basis**2).sum(axis=(1, 2)))
        rows = self.jacobian * np.sqrt(weights[:, None] * known)[..., None]
        rows = rows.reshape(-1, self.count)
        unit = np.linalg.inv(np.linalg.cholesky(rows.T @ rows))
        shares, directions = np.linalg.eigh(unit @ information @ unit.T)
        return np.abs(shares), unit.T @ directions

    def inverse(
        self, information: np.ndarray, floor: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The inverse of an information matrix, with at least a share `floor` in each direction."""
        shares, directions = self.axes(information, weights)
        return from_eigen(1 / np.maximum(shares, floor), directions)

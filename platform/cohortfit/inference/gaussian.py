"""A Gaussian for each subject: a prior, a Laplace approximation, or the shape of a proposal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

LOG_2PI = float(np.log(2 * np.pi))
Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Gaussians:
    mean: np.ndarray  # (subject, parameter), or with further axes between
    root: np.ndarray  # lower Cholesky factor: one for all, or (subject, parameter, parameter)

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> "Gaussians":
        return cls(mean, np.linalg.cholesky(covariance))

    def __getitem__(self, rows: Any) -> "Gaussians":
        part = Gaussians(self.mean[rows], self.root if self.root.ndim == 2 else self.root[rows])
        if self.root.ndim == 2:
            vars(part)["whitener"] = self.whitener
        elif "whitener" in vars(self):
            vars(part)["whitener"] = self.whitener[rows]
        return part

    @cached_property
    def whitener(self) -> np.ndarray:
        return np.linalg.inv(self.root)

    @cached_property
    def covariance(self) -> np.ndarray:
        return np.broadcast_to(self.root @ self.root.mT, (*self.mean.shape, self.mean.shape[-1]))

    @cached_property
    def sd(self) -> np.ndarray:
        return np.broadcast_to(np.sqrt((self.root**2).sum(axis=-1)), self.mean.shape)

    @cached_property
    def log_peak(self) -> np.ndarray:
        """The log density at the mean."""
        log_volume = np.log(np.diagonal(self.root, axis1=-2, axis2=-1)).sum(axis=-1)
        return np.broadcast_to(
            -log_volume - 0.5 * self.mean.shape[-1] * LOG_2PI, self.mean.shape[:-1]
        )

    def whiten(self, points: np.ndarray) -> np.ndarray:
        """Points (subject, parameter, draw) as standard normals, in their own precision."""
        kind = points.dtype
        return self.whitener.astype(kind) @ (points - self.mean[..., None].astype(kind))

    def colour(self, normals: np.ndarray) -> np.ndarray:
        """The inverse of `whiten`."""
        kind = normals.dtype
        return self.root.astype(kind) @ normals + self.mean[..., None].astype(kind)

    def divergence(self, other: "Gaussians") -> np.ndarray:
        """Kullback-Leibler, from each of these to its counterpart."""
        spread = ((other.whitener @ self.root) ** 2).sum(axis=(-2, -1)) - self.mean.shape[-1]
        distance = squared_length(other.whiten(self.mean[..., None]))[..., 0]
        return 0.5 * (spread + distance) + self.log_peak - other.log_peak

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """At points (subject, parameter, draw)."""
        return self.log_peak[..., None].astype(points.dtype) - 0.5 * squared_length(
            self.whiten(points)
        )


def squared_length(vectors: np.ndarray) -> np.ndarray:
    """Over the parameter axis of (subject, parameter, draw)."""
    return np.einsum("...pm,...pm->...m", vectors, vectors)


def from_eigen(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors * values[..., None, :]) @ vectors.mT

"""Fit each subject's mixture to the pools of warm-up, whose likelihoods are already paid for."""

from typing import NamedTuple

import numpy as np

from cohortfit.inference import Gaussians, Optimum, Problem
from cohortfit.inference.proposal import Proposal
from cohortfit.inference.sweeps import mean_products, normalised, power_laws, singles
from cohortfit_builtin.engines.mcmc.pool import FREEDOM

DEFENCE = 0.1  # the share of the part that is shaped like the group
OUTPOSTS, OUTPOST_SHARE = 2, 0.05  # parts that stay on lesser modes
FAINTEST = 8  # how far a mode's log mass may lie below the greatest, and earn a part


class Lesson(NamedTuple):
    """One chain's pool."""

    points: np.ndarray  # (subject, parameter, member)
    weights: np.ndarray  # (subject, member), which sum to 1

    @classmethod
    def of(
        cls, points: np.ndarray, values: np.ndarray, log_mixture: np.ndarray, prior: Gaussians
    ) -> "Lesson":
        """The posterior is tempered, because thin tails cost far more than fat ones."""
        logs = 0.8 * values + 0.6 * prior.log_density(points) - log_mixture
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -25))
        return cls(points, singles(weights / weights.sum(axis=1, keepdims=True)))


class Cover(NamedTuple):
    """Each subject's posterior, as a few Gaussians."""

    shares: np.ndarray  # (subject, part)
    parts: Gaussians

    @classmethod
    def of(cls, proposal: Proposal, prior: Gaussians) -> "Cover":
        """Each peak cut in two across its longest axis, so that the parts can follow a curve."""
        mean, covariance = proposal.peaks.mean, proposal.peaks.covariance
        root, whitener = prior.root[..., None, :, :], prior.whitener[..., None, :, :]
        variances, axes = np.linalg.eigh(whitener @ covariance @ whitener.mT)
        shift = 0.6 * np.sqrt(variances[..., -1:]) * (root @ axes)[..., -1]
        covariance = np.tile(covariance - shift[..., None] * shift[..., None, :], (1, 2, 1, 1))
        mean = np.hstack([mean - shift, mean + shift])
        return cls(np.full(mean.shape[:2], 1 / mean.shape[1]), Gaussians.of(mean, covariance))

    def at(self, rows: slice) -> "Cover":
        return Cover(self.shares[rows], self.parts[rows])

    @property
    def whole(self) -> Gaussians:
        """One Gaussian with the same mean and covariance."""
        mean = np.einsum("sg,sgp->sp", self.shares, self.parts.mean)
        offset = self.parts.mean - mean[:, None]
        squares = self.parts.covariance + offset[..., None] * offset[..., None, :]
        return Gaussians.of(mean, np.einsum("sg,sgpq->spq", self.shares, squares))

    def joined(self, part: Gaussians, share: float) -> "Cover":
        """With one more part, a Gaussian for each subject."""
        root = np.broadcast_to(part.root, self.parts.root[:, 0].shape)
        parts = Gaussians(
            np.hstack([self.parts.mean, part.mean[:, None]]),
            np.hstack([self.parts.root, root[:, None]]),
        )
        return Cover(np.column_stack([(1 - share) * self.shares, np.full(len(root), share)]), parts)

    def guarded(self, modes: Optimum | None, prior: Gaussians) -> "Cover":
        """With parts on the modes that it covers worst, and last the prior, which bounds weights.

        Small parts get more than their due, because a chain is slow to leave where draws are rare.
        """
        shares = np.sqrt(self.shares)
        cover = Cover(shares / shares.sum(axis=1, keepdims=True), self.parts)
        if modes:
            masses = modes.log_target - modes.gaussians.log_peak
            log_targets = np.where(
                masses > masses.max(axis=1)[:, None] - FAINTEST, modes.log_target, -np.inf
            )
            for _ in range(OUTPOSTS):
                neglect = log_targets - cover.log_densities(modes.point.mT).max(axis=1)
                worst = modes.at((np.arange(len(log_targets)), neglect.argmax(axis=1)))
                cover = cover.joined(worst.gaussians, OUTPOST_SHARE)
        return cover.joined(Gaussians(prior.mean, 1.1 * prior.root), DEFENCE)

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """(subject, part, draw): of each part's Student-t times its share, up to a constant."""
        peaks, power = np.log(self.shares) + self.parts.log_peak, (FREEDOM + points.shape[1]) / 2
        return power_laws(points, self.parts, peaks, FREEDOM, power, peaks.shape[1])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return normalised(self.log_densities(points))[0]


def learn(problem: Problem, cover: Cover, lessons: list[Lesson]) -> Cover:
    """EM on the weighted pools (Cappé et al. 2008). Few draws move a part little."""

    def work(piece: slice) -> tuple[np.ndarray, ...]:
        points = np.dstack([lesson.points[piece] for lesson in lessons])
        weights = np.hstack([lesson.weights[piece] for lesson in lessons])[:, None]
        own = cover.at(piece)
        for _ in range(2):
            claims = normalised(own.log_densities(points))[1] * weights
            own = _refitted(cover.at(piece), points, claims)
        return own.shares, own.parts.mean, own.parts.root

    shares, *parts = problem.joined_pieces(work, len(problem), 8)
    return Cover(shares, Gaussians(*parts))


def _refitted(before: Cover, points: np.ndarray, claims: np.ndarray) -> Cover:
    """From each part's claim (subject, part, draw) on each point."""
    size, totals = points.shape[1], claims.sum(axis=2, dtype=float)
    weights = claims / totals[..., None].astype(claims.dtype)
    effective = 1 / (weights**2).sum(axis=2, dtype=float)
    trust = (effective / (effective + 3 * (size + 2)))[..., None]
    parts = zip(weights.swapaxes(0, 1), before.parts.mean.swapaxes(0, 1), strict=True)
    products = np.stack([mean_products(points, own, centre=mean) for own, mean in parts], axis=1)
    shift = trust * products[..., 0, 2:]
    squares = products[..., 2:, 2:] * (1 + 1e-5 * np.eye(size))  # in spite of single precision
    covariance = before.parts.covariance + trust[..., None] * (squares - before.parts.covariance)
    covariance -= shift[..., None] * shift[..., None, :]
    shares = 0.6 * totals / totals.sum(axis=1, keepdims=True) + 0.37 * before.shares
    shares += 0.03 / shares.shape[1]  # so that no part dies
    return Cover(shares, Gaussians.of(before.parts.mean + shift, covariance))

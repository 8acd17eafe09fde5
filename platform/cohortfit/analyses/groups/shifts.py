"""Group priors that differ between known groups, fitted by reweighting one set of draws."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cohortfit.inference import Gaussians
from cohortfit.inference.design import Design
from cohortfit.inference.draws import Draws
from cohortfit.inference.group import Group, Moments
from cohortfit.inference.marginal import Barrier, Iterate, maximise
from cohortfit.inference.penalty import Penalty, with_normals

EFFECT_SCALE = 0.707  # prior sd of the difference between two groups, in sds of the whole cohort
SPREAD_SCALE = 0.5  # prior sd of the log of the ratio of two groups' sds


def contrasts(count: int) -> np.ndarray:
    """(group, contrast): Helmert's, such that standard normal coefficients make each difference
    between two groups standard normal. No group is then a reference to the others."""
    steps = np.arange(1, count)
    helmert = (np.arange(count)[:, None] < steps) - steps * (np.arange(count)[:, None] == steps)
    return helmert / np.sqrt(2 * steps * (steps + 1))


@dataclass(frozen=True)
class Uneven(Group):
    """A diagonal group prior whose log sds follow the design too. Their coordinates come last."""

    stretches: np.ndarray  # (term, parameter)
    stretching: np.ndarray  # which of them are fitted

    @cached_property
    def prior(self) -> Gaussians:
        factors = np.exp(self.design.matrix @ self.stretches)
        return Gaussians(self.design.matrix @ self.coefficients, self.root * factors[:, None])

    @property
    def count(self) -> int:
        return super().count + int(self.stretching.sum())

    @cached_property
    def jacobian(self) -> np.ndarray:
        matrix, unit = self.design.matrix, np.eye(len(self.root))

        def columns(fitted: np.ndarray) -> np.ndarray:
            terms, parameters = np.nonzero(fitted)
            return matrix[:, None, terms] * unit[:, parameters]

        size, fitted = len(unit), self.coefficient_count
        jacobian = np.zeros((len(matrix), 2 * size, self.count))
        jacobian[:, :size, :fitted] = columns(self.design.active) / self.prior.sd[..., None]
        jacobian[:, size:, fitted : fitted + size] = unit
        jacobian[:, size:, fitted + size :] = columns(self.stretching)
        return jacobian

    def moved(self, step: np.ndarray) -> "Uneven":
        stretches, even = self.stretches.copy(), super().count
        stretches[self.stretching] += step[even:]
        moved = super().moved(step[:even])
        return replace(self, coefficients=moved.coefficients, root=moved.root, stretches=stretches)


@dataclass(frozen=True)
class UnevenPenalty(Penalty):
    def at(self, group: Group) -> tuple[float, np.ndarray, np.ndarray]:
        assert isinstance(group, Uneven)
        gaps = group.stretches[group.stretching]
        last = np.arange(group.count - len(gaps), group.count)
        return with_normals(super().at(group), last, gaps, np.full(len(gaps), SPREAD_SCALE**-2))


@dataclass(frozen=True)
class Baseline:
    """A prior that knows no groups, from which priors that do are fitted."""

    draws: Draws
    shared: Group
    barrier: Barrier
    effect_scale: float = EFFECT_SCALE

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray, Moments]:
        return self.shared.sampled_moments(self.draws)

    def fit(
        self, coded: np.ndarray, differing: np.ndarray, variances: bool = False
    ) -> tuple[Iterate, Penalty]:
        """With subjects' contrasts (subject, contrast) as the last terms of some parameters."""
        group, penalty = self._extended(coded, differing, variances)
        log_evidence, effective, moments = self._moments
        start = Iterate(group, log_evidence, effective, group.curvature(moments))
        return maximise_fully(self.draws, start, penalty), penalty

    def _extended(
        self, coded: np.ndarray, differing: np.ndarray, variances: bool
    ) -> tuple[Group, Penalty]:
        shared, old = self.shared, self.shared.design
        added = np.tile(differing, (coded.shape[1], 1))
        terms = (*old.terms, *(f"contrast {k}" for k in range(len(added))))
        design = Design(terms, np.hstack([old.matrix, coded]), np.vstack([old.active, added]))
        new = np.vstack([np.zeros_like(old.active), added])
        own = design, shared.coupled, np.vstack([shared.coefficients, 0 * added]), shared.root
        precision = new / (self.effect_scale * shared.prior.sd[0]) ** 2
        priors = self.barrier.weight, self.barrier.scale, precision
        if variances:
            return Uneven(*own, np.zeros(new.shape), new), UnevenPenalty(*priors)
        return Group(*own), Penalty(*priors)


def maximise_fully(
    draws: Draws, start: Iterate, barrier: Barrier, tolerance: float = 0.001
) -> Iterate:
    """The maximum on these very draws, however far it lies from the start.

    `maximise` also stops when the draws thin out.
    """
    for _ in range(8):
        before, start = start, maximise(draws, start, barrier, tolerance=tolerance)[0]
        if start is before:
            break
    return start

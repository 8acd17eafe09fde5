"""Gaussian priors on a group prior's coefficients, for use wherever a barrier is."""

from dataclasses import dataclass

import numpy as np

from cohortfit.inference.gaussian import LOG_2PI
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import Barrier


@dataclass(frozen=True)
class Anchor(Barrier):
    """The barrier, and one subject's worth of pull on the prior mean towards `mean`.

    A group prior with no subjects falls back on N(mean, scale²). How predictors are centred and
    scaled makes no difference (Zellner 1986).
    """

    mean: np.ndarray

    def at(self, group: Group) -> tuple[float, np.ndarray, np.ndarray]:
        value, score, information = super().at(group)
        matrix, active, own = group.design.matrix, group.design.active, group.coefficient_count
        precision = np.kron(matrix.T @ matrix / len(matrix), np.diag(self.scale**-2))
        precision = precision[np.ix_(active.ravel(), active.ravel())]
        gaps = (group.coefficients - np.eye(len(active), 1) * self.mean)[active]
        score[:own] -= precision @ gaps
        information[:own, :own] += precision
        return value - float(gaps @ precision @ gaps) / 2, score, information


@dataclass(frozen=True)
class Penalty(Barrier):
    """Another barrier, and the log density of independent normal coefficients around 0."""

    precision: np.ndarray  # (term, parameter); 0 adds nothing
    base: Barrier

    @classmethod
    def around(cls, base: Barrier, precision: np.ndarray) -> "Penalty":
        return cls(base.weight, base.scale, precision, base)

    def at(self, group: Group) -> tuple[float, np.ndarray, np.ndarray]:
        active = group.design.active
        gaps, precision = group.coefficients[active], self.precision[active]
        return with_normals(self.base.at(group), np.arange(len(gaps)), gaps, precision)


def with_normals(
    penalty: tuple[float, np.ndarray, np.ndarray],
    coordinates: np.ndarray,
    gaps: np.ndarray,
    precision: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """A value, score and information, with normal priors on some coordinates added in place."""
    value, score, information = penalty
    score[coordinates] -= precision * gaps
    information[coordinates, coordinates] += precision
    log_peak = (np.log(precision[precision > 0]) - LOG_2PI).sum() / 2
    return value + float(log_peak - precision @ gaps**2 / 2), score, information

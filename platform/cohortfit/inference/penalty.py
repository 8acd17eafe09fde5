"""Gaussian priors on a group prior's coefficients, for use wherever a barrier is."""

from dataclasses import dataclass

import numpy as np

from cohortfit.inference.gaussian import LOG_2PI
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import Barrier


@dataclass(frozen=True)
class Penalty(Barrier):
    """The barrier, and the log density of independent normal coefficients."""

    centre: np.ndarray  # (term, parameter)
    precision: np.ndarray  # (term, parameter); 0 is a flat prior

    @classmethod
    def declared(cls, group: Group, mean: np.ndarray, sd: np.ndarray) -> "Penalty":
        """Weak, but such that a group with no subjects falls back on this mean and sd."""
        spread = np.append(1, group.design.matrix[:, 1:].var(axis=0))
        return cls(1.0, sd, np.eye(len(spread), 1) * mean, spread[:, None] / sd**2)

    def at(self, group: Group) -> tuple[float, np.ndarray, np.ndarray]:
        active = group.design.active
        gaps, precision = (group.coefficients - self.centre)[active], self.precision[active]
        return with_normals(super().at(group), np.arange(len(gaps)), gaps, precision)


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

"""EM with a Laplace E-step (Huys et al. 2011, PLoS Comput Biol 7:e1002028)."""

from typing import NamedTuple

import numpy as np

from cohortfit.inference.group import Group
from cohortfit.inference.marginal import shortened
from cohortfit.inference.modes import follow_modes
from cohortfit.inference.optimisation import Optimum
from cohortfit.inference.problem import Problem


class FixedPoint(NamedTuple):
    group: Group
    modes: Optimum
    converged: bool


def laplace_em(
    problem: Problem, group: Group, modes: Optimum, tolerance: float, iterations: int
) -> FixedPoint:
    """Iterate until an M-step would move no mean and no log sd by more than `tolerance`.

    Plain EM creeps where subjects say little, so each step is lengthened by the information that
    is missing. The fixed point is the same.
    """
    floor, last = 0.5, np.zeros(group.count)
    for done in range(1, iterations + 1):
        posterior = modes.gaussians
        plain = group.refitted(posterior)
        change = max(
            np.abs(plain.prior.mean - group.prior.mean).max(),
            np.abs(group.prior.whitener @ plain.root - np.eye(len(group.root))).max(),
        )
        if change < tolerance:
            break
        if done <= 2 or floor >= 1:
            group, floor = plain, 0.5
        else:
            score, information = (
                each.sum(axis=0) for each in group.curvature(group.gaussian_moments(posterior))
            )
            floor = (
                min(3 * floor, 1) if score @ last < 0 else max(floor / 2, 0.01)
            )  # did it overshoot?
            last = shortened(group, group.inverse(information, floor) @ score)
            group = group.moved(last)
        modes = follow_modes(problem, group.prior, modes.point, min(0.3, 100 * change**2))
    return FixedPoint(group, modes, bool(change < tolerance))

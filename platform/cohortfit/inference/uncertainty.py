"""Error bars for a fitted group prior."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from cohortfit.inference.group import Group
from cohortfit.inference.problem import Problem
from cohortfit.inference.regression import Regression
from cohortfit.results import described


class Information(NamedTuple):
    """The group-level information, and the prior at which it was taken."""

    group: Group
    matrix: np.ndarray  # in that prior's local coordinates
    floor: float  # the share of complete information that it can tell from none

    @property
    def covariance(self) -> np.ndarray:
        return self.group.inverse(self.matrix, self.floor)

    @property
    def uninformed(self) -> np.ndarray:
        """Parameters whose mean the data say no more about than they would by noise alone."""
        size = len(self.group.root)
        known = len(self.group.design.matrix) * (self.group.prior.whitener**2).sum(axis=0)
        return np.diag(self.matrix)[:size] < 1.5 * self.floor * known


def error_bars(problem: Problem, group: Group, information: Information) -> dict[str, xr.Variable]:
    """Intervals for the coefficients of `group`, and a status for each parameter."""
    active, subjects = group.design.active, len(group.design.matrix)
    freedom = np.maximum(subjects - active.sum(axis=0), 1)
    fitted, widen = (
        group.coefficient_count,
        np.sqrt((subjects - 1) / freedom)[np.nonzero(active)[1]],
    )
    covariance = information.covariance[:fitted, :fitted] * np.outer(widen, widen)
    regression = Regression(
        group.design, group.coefficients, covariance, freedom, information.uninformed
    )
    groups = group.design.groups(problem.likelihood.cohort, problem.subjects)
    sd = group.prior.sd[0]
    log_sd_variance = np.diag(information.covariance)[group.coefficient_count :][: len(sd)]
    collapsed = (sd < 0.5 * information.group.prior.sd[0]) | (log_sd_variance > 4)
    status = np.select([information.uninformed, collapsed], ["uninformed", "collapsed"], "ok")
    return regression.variables(problem.likelihood.natural, groups) | {
        "status": described(
            "parameter",
            status.astype(object),
            "ok; collapsed, if subjects cannot be told apart; uninformed, if the data are silent",
        )
    }

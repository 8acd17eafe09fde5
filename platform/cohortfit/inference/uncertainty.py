"""Error bars for a fitted group prior."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from cohortfit.inference.estimates import coefficient_intervals
from cohortfit.inference.group import Group
from cohortfit.inference.problem import Problem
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
    variance = np.full(active.shape, np.nan)
    variance[active] = np.diag(information.covariance)[: group.coefficient_count]
    se = np.where(information.uninformed, np.inf, np.sqrt(variance * (subjects - 1) / freedom))
    sd = group.prior.sd[0]
    log_sd_variance = np.diag(information.covariance)[group.coefficient_count :][: len(sd)]
    collapsed = (sd < 0.5 * information.group.prior.sd[0]) | (log_sd_variance > 4)
    status = np.select([information.uninformed, collapsed], ["uninformed", "collapsed"], "ok")
    return coefficient_intervals(problem, group.coefficients, se, freedom) | {
        "status": described(
            "parameter",
            status.astype(object),
            "ok; collapsed, if subjects cannot be told apart; uninformed, if the data are silent",
        )
    }

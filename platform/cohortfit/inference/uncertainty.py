"""Error bars for a fitted group prior.

Where subjects' parameters are known exactly, these are the t, chi-square and Fisher intervals of
ordinary regression. Noise in the subjects enters through the marginal likelihood's information.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.estimates import SQUARE, correlation
from cohortfit.inference.gaussian import Z_95
from cohortfit.inference.group import Group
from cohortfit.inference.problem import Problem
from cohortfit.inference.regression import Regression, limits


@dataclass(frozen=True)
class Information:
    """The group-level information, and the prior at which it was taken."""

    group: Group
    matrix: np.ndarray  # in that prior's local coordinates
    floor: float  # the share of complete information that it can tell from none

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.group.inverse(self.matrix, self.floor)

    @property
    def subjects(self) -> int:
        return len(self.group.design.matrix)

    @property
    def freedom(self) -> np.ndarray:
        return np.maximum(self.subjects - self.group.design.active.sum(axis=0), 1)

    def uninformed(self, declared_sd: np.ndarray) -> np.ndarray:
        """Parameters whose mean is lost in noise: that of the subjects, or that of the draws.

        The first test asks whether the cohort says less than the model's declared prior did.
        """
        group, (terms, parameters) = self.group, np.nonzero(self.group.design.active)
        average = group.design.matrix.mean(axis=0)[terms] * np.eye(len(declared_sd))[:, parameters]
        se = np.sqrt(((average @ self.coefficient_covariance) * average).sum(axis=1))
        vague = (se > 1.5 * declared_sd) & (se > 2 * group.prior.sd[0] / np.sqrt(self.subjects))
        known = self.subjects * (group.prior.whitener**2).sum(axis=0)
        faint = np.diag(self.matrix)[: len(known)] < 1.5 * self.floor * known
        return vague | (faint & (se > 0.25 * declared_sd))

    @property
    def coefficient_covariance(self) -> np.ndarray:
        """Widened, as an sd from n - 1 degrees of freedom is when there are only n - terms."""
        group = self.group
        widen = np.sqrt((self.subjects - 1) / self.freedom)[np.nonzero(group.design.active)[1]]
        return self.covariance[: len(widen), : len(widen)] * np.outer(widen, widen)

    @cached_property
    def stretches(self) -> np.ndarray:
        """(pair, parameter, parameter): how each local coordinate changes Σ, in units of sds."""
        root = self.group.root / self.group.prior.sd[0][:, None]
        return 2 * root @ self.group.basis @ root.T

    def variance_of(self, gradients: np.ndarray) -> np.ndarray:
        """By the delta method, for functions of Σ with these gradients (pair, ...)."""
        own = self.covariance[self.group.coefficient_count :, self.group.coefficient_count :]
        return (gradients * np.tensordot(own, gradients, 1)).sum(axis=0)

    @property
    def log_sd_variance(self) -> np.ndarray:
        return self.variance_of(np.diagonal(self.stretches, axis1=1, axis2=2) / 2)


def sd_limits(sd: np.ndarray, information: Information, unbounded: np.ndarray) -> np.ndarray:
    """Subjects' estimates would scatter by sd² + noise, and that total has a chi-square interval.

    Taking the noise off again gives limits for sd that can reach 0, as those of log sd cannot.
    """
    n, freedom = information.subjects, information.freedom
    total = information.group.prior.sd[0] ** 2 * np.sqrt(2 * n * information.log_sd_variance)
    ratios = n / special.chdtri(freedom, [[0.025], [0.975]])
    ends = np.sqrt(np.maximum(sd**2 + total * (ratios - 1), 0))
    ends[0] = np.minimum(ends[0], sd)
    ends[:, unbounded] = [[0.0], [np.inf]]
    return ends


def correlation_limits(
    estimate: np.ndarray, information: Information, unbounded: np.ndarray
) -> list[np.ndarray]:
    """Fisher's intervals, stretched to hold the estimate. NaN where no correlation was fitted."""
    group, stretches = information.group, information.stretches
    r = np.where(np.eye(len(group.root), dtype=bool) | ~group.coupled, np.nan, 1)
    r *= correlation(group.covariance)
    own = np.diagonal(stretches, axis1=1, axis2=2)
    gradients = (stretches - r * (own[:, None] + own[..., None]) / 2) / (1 - r**2)
    freedom = np.maximum(np.minimum.outer(information.freedom, information.freedom) - 2, 1)
    reach = Z_95 * np.sqrt(information.variance_of(gradients) * information.subjects / freedom)
    reach[np.logical_or.outer(unbounded, unbounded)] = np.inf
    return fisher_limits(np.arctanh(r), reach, estimate)


def fisher_limits(centre: np.ndarray, reach: np.ndarray, estimate: np.ndarray) -> list[np.ndarray]:
    """An interval on Fisher's scale as correlations, stretched to hold the estimate."""
    lower, upper = np.tanh(centre - reach), np.tanh(centre + reach)
    return [np.minimum(lower, estimate), np.maximum(upper, estimate)]


def _at_bound(problem: Problem, group: Group) -> np.ndarray:
    """Group means that ran far towards a bound, on a scale where further steps change nothing."""
    declared, parameters = problem.declared_prior, problem.likelihood.parameters.values()
    gap = (group.prior.mean - declared.mean).mean(axis=0)
    bounded = np.where(gap < 0, *np.isfinite([parameter.bounds for parameter in parameters]).T)
    return bounded & (np.abs(gap) > np.maximum(5 * declared.sd[0], 8))


def error_bars(problem: Problem, group: Group, information: Information) -> dict[str, xr.Variable]:
    """Intervals and tests for what `group` holds, and a status for each parameter."""
    design, sd = group.design, group.prior.sd[0]
    uninformed = information.uninformed(problem.declared_prior.sd[0])
    covariance, freedom = information.coefficient_covariance, information.freedom
    found = Regression(design, group.coefficients, covariance, freedom, uninformed).variables(
        problem.likelihood.natural, design.groups(problem.likelihood.cohort, problem.subjects)
    )
    found |= limits("sd", "parameter", *sd_limits(sd, information, uninformed))
    if len(group.basis) > len(sd):
        estimate = correlation(group.covariance)
        found["correlation"] = described(SQUARE, estimate, "correlation between subjects")
        found |= limits(
            "correlation", SQUARE, *correlation_limits(estimate, information, uninformed)
        )
    collapsed = (sd < 0.5 * information.group.prior.sd[0]) | (information.log_sd_variance > 4)
    flags = {
        "uninformed": uninformed,
        "boundary": _at_bound(problem, group),
        "collapsed": collapsed,
    }
    status = np.select(list(flags.values()), list(flags), "ok")
    meaning = (
        "ok; uninformed, if the data are silent; boundary, if most subjects are at a bound; "
        "collapsed, if subjects cannot be told apart"
    )
    return found | {"status": described("parameter", status.astype(object), meaning)}

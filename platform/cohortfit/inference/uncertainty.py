"""Error bars for a fitted group prior.

Where subjects' parameters are known exactly, these are the t, Welch, chi-square and Fisher
intervals of regression. Noise in the subjects enters through the marginal likelihood's information.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.estimates import SQUARE, correlation
from cohortfit.inference.gaussian import Z_95
from cohortfit.inference.group import Group
from cohortfit.inference.problem import Problem
from cohortfit.inference.regression import Regression, level_sds, limits
from cohortfit.inference.spreads import leverage

FAR = 3.0  # a logit within 5% of a bound, or a factor of 20


@dataclass(frozen=True)
class Information:
    """The group-level information, and the prior at which it was taken."""

    group: Group
    matrix: np.ndarray  # in that prior's local coordinates
    floor: float  # the share of complete information that it can tell from none
    weights: np.ndarray | None = None  # how far each subject counts, in a mixture
    doubt: np.ndarray | float = 0.0  # more covariance of the coefficients: from other maxima

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.group.inverse(self.matrix, self.floor, self.weights)

    @property
    def counted(self) -> np.ndarray:
        return np.ones(len(self.group.design.matrix)) if self.weights is None else self.weights

    @property
    def subjects(self) -> float:
        return float(self.counted.sum())

    @property
    def freedom(self) -> np.ndarray:
        return np.maximum(self.subjects - self.group.design.active.sum(axis=0), 1)

    @property
    def coefficient_freedom(self) -> np.ndarray:
        """(term, parameter): Satterthwaite's (1946), over the groups that have their own spread."""
        design, spreads, weights = self.group.design, self.group.spreads, self.counted
        freedom = np.tile(self.freedom.astype(float), (len(design.terms), 1))
        if not spreads:
            return freedom
        owner, levers = (
            np.nonzero(design.active)[1],
            leverage(design.matrix, design.active, weights),
        )
        for k in np.flatnonzero(spreads.active.any(axis=0)):
            own, rows = np.flatnonzero(owner == k), design.matrix[:, design.active[:, k]]
            pulls = rows @ self.covariance[np.ix_(own, own)]
            # Subjects' parts in each variance: a fitted mean's is leverage times a subject's own.
            parts = pulls**2 * (levers[:, k] / (pulls * rows).sum(axis=1))[:, None]
            cell = np.unique(spreads.matrix[:, spreads.active[:, k]], axis=0, return_inverse=True)[
                1
            ]
            cells = np.eye(cell.max() + 1)[:, cell.ravel()]
            shares, left = cells @ parts / parts.sum(axis=0), cells @ (weights - levers[:, k])
            freedom[design.active[:, k], k] = 1 / (1 / np.maximum(left, 1e-3) @ shares**2)
        return np.maximum(freedom, 1)

    def uninformed(self, declared_sd: np.ndarray) -> np.ndarray:
        """Parameters whose mean is lost in noise: that of the subjects, or that of the draws.

        The first test asks whether the cohort says less than the model's declared prior did.
        """
        group, (terms, parameters) = self.group, np.nonzero(self.group.design.active)
        average = group.design.matrix.mean(axis=0)[terms] * np.eye(len(declared_sd))[:, parameters]
        se = np.sqrt(((average @ self.coefficient_covariance) * average).sum(axis=1))
        vague = (se > 1.5 * declared_sd) & (se > 2 * group.sd / np.sqrt(self.subjects))
        known = np.diag(group.complete_information(self.weights))[: len(se)]
        faint = np.diag(self.matrix)[: len(known)] < 1.5 * self.floor * known
        return vague | (faint & (se > 0.25 * declared_sd))

    @property
    def coefficient_covariance(self) -> np.ndarray:
        """Widened: the barrier gives back a degree of freedom for each sd, not for each term."""
        group = self.group
        sds = 1 + (group.spreads.active.sum(axis=0) if group.spreads else 0)
        widen = np.sqrt(np.maximum(self.subjects - sds, 1) / self.freedom)
        widen = widen[np.nonzero(group.design.active)[1]]
        return self.covariance[: len(widen), : len(widen)] * np.outer(widen, widen) + self.doubt

    def log_sd(self, rows: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Its mean over some subjects, and the variance of that."""
        size = len(self.group.root)
        slopes = self.group.jacobian[rows, size : 2 * size].mean(axis=0)
        variance = ((slopes @ self.covariance) * slopes).sum(axis=1)
        return np.log(self.group.prior.sd[rows]).mean(axis=0), variance


def sd_limits(
    sd: np.ndarray, information: Information, unbounded: np.ndarray, rows: Any = slice(None)
) -> np.ndarray:
    """Subjects' estimates would scatter by sd² + noise, and that total has a chi-square interval.

    Taking the noise off again gives limits for sd that can reach 0, as those of log sd cannot.
    """
    n, (log_sd, variance) = information.counted[rows].sum(), information.log_sd(rows)
    freedom = np.maximum(information.freedom * n / information.subjects, 1)
    total = np.exp(2 * log_sd) * np.sqrt(2 * n * variance)
    ratios = n / special.chdtri(freedom, [[0.025], [0.975]])
    ends = np.sqrt(np.maximum(sd**2 + total * (ratios - 1), 0))
    ends[0] = np.minimum(ends[0], sd)
    ends[:, unbounded] = [[0.0], [np.inf]]
    return ends


def correlation_limits(
    estimate: np.ndarray, information: Information, unbounded: np.ndarray
) -> list[np.ndarray]:
    """Fisher's intervals, stretched to hold the estimate. NaN where no correlation was fitted."""
    group = information.group
    (j, k), (r, se) = group.pairs, np.full((2, *estimate.shape), np.nan)
    r[j, k] = r[k, j] = group.standard.covariance[j, k]
    se[j, k] = se[k, j] = np.sqrt(np.diag(information.covariance)[group.parts[2]])
    freedom = np.maximum(np.minimum.outer(information.freedom, information.freedom) - 2, 1)
    reach = Z_95 * se / (1 - r**2) * np.sqrt(information.subjects / freedom)
    reach[np.logical_or.outer(unbounded, unbounded)] = np.inf
    return fisher_limits(np.arctanh(r), reach, estimate)


def correlations(estimate: np.ndarray, *ends: np.ndarray) -> dict[str, xr.Variable]:
    own = described(SQUARE, estimate, "correlation between subjects")
    return {"correlation": own, **limits("correlation", SQUARE, *ends)}


def fisher_limits(centre: np.ndarray, reach: np.ndarray, estimate: np.ndarray) -> list[np.ndarray]:
    """An interval on Fisher's scale as correlations, stretched to hold the estimate."""
    lower, upper = np.tanh(centre - reach), np.tanh(centre + reach)
    return [np.minimum(lower, estimate), np.maximum(upper, estimate)]


def status(
    problem: Problem, group: Group, uninformed: np.ndarray, collapsed: np.ndarray
) -> np.ndarray:
    """A word for each parameter. It is at a boundary where further steps would change nothing.

    Either the data drove the mean far towards a bound, where the likelihood is flat, or the sd is
    so wide that it leaves few subjects in between.
    """
    ends = np.isfinite([each.bounds for each in problem.likelihood.parameters.values()])
    declared, prior = problem.declared_prior, group.prior
    gap = (prior.mean - declared.mean).mean(axis=0)
    ran_out = np.where(gap < 0, *ends.T) & (np.abs(gap) > np.maximum(5 * declared.sd[0], 8))
    offset = prior.mean * ends.all(axis=1)  # a logit has a middle, and a logarithm only its mean
    inside = special.ndtr((FAR - offset) / prior.sd) - special.ndtr((-FAR - offset) / prior.sd)
    wide = ends.any(axis=1) & (group.sd > FAR) & (inside.mean(axis=0) < 0.5)
    flags = [uninformed & ~ran_out, ran_out | wide, collapsed]
    return np.select(flags, ["uninformed", "boundary", "collapsed"], "ok").astype(object)


def error_bars(problem: Problem, group: Group, information: Information) -> dict[str, xr.Variable]:
    """Intervals and tests for what `group` holds, and a status for each parameter."""
    design, sd = group.design, group.sd
    uninformed = information.uninformed(problem.declared_prior.sd[0])
    covariance, freedom = information.coefficient_covariance, information.coefficient_freedom
    groups = design.groups(problem.likelihood.cohort, problem.subjects)
    found = Regression(design, group.coefficients, covariance, freedom, uninformed).variables(
        problem.likelihood.natural, groups
    )
    found |= limits("sd", "parameter", *sd_limits(sd, information, uninformed))
    if group.spreads and groups:
        own = [np.exp(np.log(group.prior.sd[rows]).mean(axis=0)) for rows in groups.values()]
        pairs = zip(own, groups.values(), strict=True)
        ends = [sd_limits(each, information, uninformed, rows) for each, rows in pairs]
        found |= level_sds(np.array(own), *np.swapaxes(ends, 0, 1))
    if len(group.basis) > len(sd):
        estimate = correlation(group.covariance)
        found |= correlations(estimate, *correlation_limits(estimate, information, uninformed))
    collapsed = (sd < 0.5 * information.group.sd) | (information.log_sd()[1] > 4)
    words = status(problem, group, uninformed, collapsed)
    meaning = (
        "ok; uninformed, if the data are silent; boundary, if most subjects are at a bound; "
        "collapsed, if subjects cannot be told apart"
    )
    return found | {"status": described("parameter", words, meaning)}

"""Fitted coefficients as labelled results: intervals, tests and group means."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.design import Design

GRID = ("term", "parameter")
Natural = Callable[[np.ndarray], np.ndarray]


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjustment along the last axis. NaN stands for a test that was not made."""
    order = np.argsort(p_values, axis=-1)
    remaining = np.isfinite(p_values).sum(axis=-1, keepdims=True) - np.arange(order.shape[-1])
    adjusted = np.maximum.accumulate(np.take_along_axis(p_values, order, -1) * remaining, axis=-1)
    return np.take_along_axis(np.minimum(adjusted, 1), np.argsort(order, axis=-1), -1)


def limits(name: str, dims: Any, lower: np.ndarray, upper: np.ndarray) -> dict[str, xr.Variable]:
    return {
        f"{name}_{end}": described(dims, values, f"{end} limit of the 95% interval of `{name}`")
        for end, values in (("lower", lower), ("upper", upper))
    }


def coefficient_estimates(
    design: Design, coefficients: np.ndarray, natural: Natural
) -> dict[str, xr.Variable]:
    """Coefficients mean nothing without their formulas, levels and centres, so they carry them."""
    coded, centre = design.predictors, natural(design.matrix.mean(axis=0) @ coefficients)
    about = {"coding": json.dumps({"formulas": coded, "coding": coded.coding})} if coded else {}
    return {
        "coefficient": described(
            GRID, coefficients, "group mean or effect, on the unconstrained scale", **about
        ),
        "mean": described("parameter", centre, "the cohort's mean, on the natural scale"),
    }


def t_tests(coefficients: np.ndarray, se: np.ndarray, freedom: Any) -> dict[str, xr.Variable]:
    """Student-t intervals and p-values, over (term, parameter)."""
    reach = special.stdtrit(freedom, 0.975) * se
    p_value = 2 * special.stdtr(freedom, -np.abs(coefficients) / se)
    return limits("coefficient", GRID, coefficients - reach, coefficients + reach) | {
        "coefficient_se": described(GRID, se, "standard error of the coefficient"),
        "coefficient_df": described(
            GRID, np.where(np.isnan(se), np.nan, freedom), "degrees of freedom of its t test"
        ),
        "coefficient_p_value": described(GRID, p_value, "two-sided test that it is 0"),
        "coefficient_p_adjusted": described(
            GRID, holm(p_value), "the same, by Holm's method over the parameters with this term"
        ),
    }


@dataclass(frozen=True)
class Regression:
    design: Design
    coefficients: np.ndarray  # (term, parameter)
    covariance: np.ndarray  # of those that are fitted, in the order of `design.active`
    freedom: np.ndarray  # over parameter, or (term, parameter)
    unbounded: Any = False  # over parameter: where the data set no limits

    def variables(self, natural: Natural, groups: dict[str, np.ndarray]) -> dict[str, xr.Variable]:
        """With a mean for each of `groups`, which are masks over the design's subjects."""
        active, matrix = self.design.active, self.design.matrix
        spread = np.zeros(active.shape * 2)
        spread[np.multiply.outer(active, active)] = self.covariance.ravel()
        se = np.where(active, self._se(np.eye(len(active)), spread), np.nan)
        rows = np.array(
            [own.mean(axis=0) for own in (matrix, *(matrix[g] for g in groups.values()))]
        )
        reach = special.stdtrit(self._mean_freedom, 0.975) * self._se(rows, spread)
        centre = rows @ self.coefficients
        mean, lower, upper = map(natural, (centre, centre - reach, centre + reach))
        found = t_tests(self.coefficients, se, self.freedom) | {
            "coefficient_covariance": described(
                (*GRID, "other_term", "other_parameter"), spread, "covariance of the coefficients"
            ),
            "other_term": xr.Variable("other_term", np.array(self.design.terms, object)),
            **limits("mean", "parameter", lower[0], upper[0]),
        }
        return found | _levels(list(groups), mean[1:], lower[1:], upper[1:]) if groups else found

    @property
    def _mean_freedom(self) -> np.ndarray:
        freedom = np.broadcast_to(self.freedom, self.coefficients.shape)
        return np.where(self.design.active, freedom, np.inf).min(axis=0)

    def _se(self, rows: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """(row, parameter), of the sums of coefficients that each row weights."""
        variance = np.einsum("rt,tpup,ru->rp", rows, spread, rows)
        return np.where(self.unbounded, np.inf, np.sqrt(variance))


def level_sds(sd: np.ndarray, *ends: np.ndarray) -> dict[str, xr.Variable]:
    dims, meaning = ("level", "parameter"), "sd within a predictor's level, unconstrained"
    return {"level_sd": described(dims, sd, meaning), **limits("level_sd", dims, *ends)}


def _levels(labels: list[str], mean: np.ndarray, *ends: np.ndarray) -> dict[str, xr.Variable]:
    dims = ("level", "parameter")
    return limits("level_mean", dims, *ends) | {
        "level": xr.Variable("level", np.array(labels, object)),
        "level_mean": described(dims, mean, "mean of a predictor's level, on the natural scale"),
    }

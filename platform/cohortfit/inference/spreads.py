"""How far subjects vary in each of some known groups: log sd(i) = log sd + W(i) γ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import xarray as xr

from cohortfit._base.results import described
from cohortfit.inference.design import Design

Spread = Literal["separate", "equal"]

SCALE = 1.0  # prior sd of the log of the ratio of two groups' sds


@dataclass(frozen=True)
class Spreads:
    matrix: np.ndarray  # W (subject, term)
    active: np.ndarray  # (term, parameter): which of γ are fitted
    coefficients: np.ndarray  # γ

    @classmethod
    def of(cls, design: Design, coefficients: np.ndarray | float = 0.0) -> "Spreads | None":
        """Free along each term that divides the subjects in two.

        W is centred, so that `sd` is the geometric mean of the subjects' sds.
        """
        divides = np.array([len(np.unique(column)) == 2 for column in design.matrix.T])
        active = design.active & divides[:, None]
        centred = design.matrix - design.matrix.mean(axis=0)
        return cls(centred, active, np.where(active, coefficients, 0.0)) if active.any() else None

    @property
    def count(self) -> int:
        return int(self.active.sum())

    @cached_property
    def factors(self) -> np.ndarray:
        """(subject, parameter): each subject's sd, as a multiple of `sd`."""
        return np.exp(self.matrix @ self.coefficients)

    @cached_property
    def jacobian(self) -> np.ndarray:
        """(subject, parameter, coordinate): of the log factors."""
        terms, parameters = np.nonzero(self.active)
        return self.matrix[:, None, terms] * np.eye(self.active.shape[1])[:, parameters]

    def moved(self, step: np.ndarray) -> "Spreads":
        coefficients = self.coefficients.copy()
        coefficients[self.active] += step
        moved = replace(self, coefficients=coefficients)
        vars(moved).update(jacobian=self.jacobian, leverage=self.leverage, precision=self.precision)
        return moved

    def described(self, design: Design) -> xr.Variable:
        """γ for the design's own columns, which are not centred."""
        coefficients = self.coefficients.copy()
        coefficients[0] += (self.matrix - design.matrix)[0] @ self.coefficients
        meaning = "effect on log sd: a subject's sd is `sd` times exp(terms @ sd_coefficient)"
        return described(("term", "parameter"), coefficients, meaning)

    @cached_property
    def leverage(self) -> np.ndarray:
        """(subject, parameter): for groups that do not overlap, one over the size of one's own."""
        return leverage(self.matrix, self.active, np.ones(len(self.matrix)))

    @cached_property
    def precision(self) -> np.ndarray:
        """Of a normal prior on γ that treats all groups alike, whichever is the reference."""
        weights = self.leverage[..., None]
        gaps = self.jacobian - (weights * self.jacobian).sum(axis=0) / weights.sum(axis=0)
        return 2 / SCALE**2 * np.einsum("spc,spd->cd", weights * gaps, gaps)


def leverage(matrix: np.ndarray, active: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(subject, parameter), in each parameter's regression on an intercept and its later terms."""
    centred = (matrix - np.average(matrix, 0, weights))[:, 1:] * np.sqrt(weights)[:, None]
    bases = (np.linalg.qr(centred[:, own])[0] for own in active[1:].T)
    return np.column_stack([weights / weights.sum() + (each**2).sum(axis=1) for each in bases])

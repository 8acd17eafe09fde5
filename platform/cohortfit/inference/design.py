"""The predictors of a group prior's mean, as a matrix."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit.data.cohort import levels
from cohortfit.inference.covariates import covariate, subjects_named
from cohortfit.specs.parameter import plain_name

Predictors = str | Mapping[str, str] | None
Coding = dict[str, list[Any]]  # by factor: its levels, or its centre and scale

INTERCEPT = "Intercept"
COLLINEAR = 1e-5  # the share of a term's spread that the terms before it must leave unexplained


class Coded(dict[str, str]):
    """Each parameter's formula, with the levels and centres of the cohort that it was fitted to.

    As `predictors`, it gives any subjects, even one alone, the terms of that fit.
    """

    def __init__(self, formulas: Mapping[str, str], coding: Coding) -> None:
        super().__init__(formulas)
        self.coding = coding

    @classmethod
    def of(cls, coefficient: xr.DataArray) -> "Coded":
        """Those behind a fit's `coefficient`."""
        recorded = json.loads(coefficient.attrs.get("coding", "{}"))
        return cls(recorded.get("formulas", {}), recorded.get("coding", {}))


@dataclass(frozen=True)
class Design:
    terms: tuple[str, ...]  # the first is "Intercept"
    matrix: np.ndarray  # (subject, term)
    active: np.ndarray  # (term, parameter): which coefficients are fitted
    covariates: tuple[str, ...] = ()  # those that the terms use
    predictors: Coded = field(default_factory=lambda: Coded({}, {}))  # what makes these terms

    def groups(self, cohort: xr.Dataset, subjects: Any = slice(None)) -> dict[str, np.ndarray]:
        """Who is at each level of the covariates that are categories, or have just two values."""
        found: dict[str, np.ndarray] = {}
        for name in self.covariates:
            values = covariate(cohort, name)[subjects]
            if {name, f"C({name})"} & set(self.predictors.coding) or len(levels(values)) == 2:
                found |= {f"{name}={level}": values == level for level in levels(values)}
        return found

    @property
    def estimable(self) -> bool:
        """Whether the rows still determine every coefficient, once some have been taken out."""
        spread = self.matrix.std(axis=0)
        scaled = (self.matrix - self.matrix.mean(axis=0)) / np.where(spread > 0, spread, 1)
        return all(
            np.linalg.matrix_rank(scaled[:, own], COLLINEAR) == own.sum() - 1
            for own in self.active.T
        )


def design_for(cohort: xr.Dataset, parameters: Sequence[str], predictors: Predictors) -> Design:
    """The design that formulas give a cohort, once it is known that it can be fitted.

    Parameters
    ----------
    predictors
        One formula for every parameter, or one for each that is named. A split parameter's plain
        name covers its levels. `Coded` ones are applied to the cohort as they are.
    """
    formulas = _formulas(parameters, predictors)
    columns = {INTERCEPT: np.ones(cohort.sizes["subject"])}
    if not formulas:
        return Design(
            (INTERCEPT,), columns[INTERCEPT][:, None], np.ones((1, len(parameters)), bool)
        )
    from cohortfit.inference.formulas import Coder  # formulaic is slow to import

    coder = Coder(cohort, dict(predictors.coding) if isinstance(predictors, Coded) else {})
    own = {formula: coder.columns(formula) for formula in dict.fromkeys(formulas.values())}
    if INTERCEPT in coder.used:
        raise DataError(f"A predictor cannot be called {INTERCEPT!r}. Rename it.")
    if not isinstance(predictors, Coded):
        _check_groups(cohort, coder.groups)
        for formula, each in own.items():
            _check_estimable(cohort, formula, each)
    columns |= {term: column for each in own.values() for term, column in each.items()}
    chosen = [{INTERCEPT, *own.get(formulas.get(name, ""), ())} for name in parameters]
    return Design(
        tuple(columns),
        np.column_stack(list(columns.values())),
        np.array([[term in terms for terms in chosen] for term in columns]),
        tuple(coder.used),
        Coded(formulas, coder.coding),
    )


def _formulas(parameters: Sequence[str], predictors: Predictors) -> dict[str, str]:
    """By parameter, for those that have one. A level's own formula goes before its plain name's."""
    if isinstance(predictors, str | None):
        return dict.fromkeys(parameters, predictors) if predictors else {}
    if not isinstance(predictors, Mapping) or {type(f) for f in predictors.values()} - {str}:
        raise Error(
            f"Predictors are a formula such as '~ group', or one for each parameter such as "
            f"{{'{parameters[0]}': '~ group'}}, not {predictors!r}."
        )
    plain = {name: plain_name(name) for name in parameters}
    known = dict.fromkeys([*plain.values(), *parameters])
    for name in predictors:
        if name not in known:
            raise Error(unknown("parameter", name, known))
    found = {name: predictors.get(name, predictors.get(plain[name])) for name in parameters}
    return {name: formula for name, formula in found.items() if formula}


def _check_groups(cohort: xr.Dataset, groups: Mapping[str, pd.Categorical]) -> None:
    for name, labels in groups.items():
        counts = np.bincount(labels.codes)
        level = labels.categories.tolist()[counts.argmin()]
        if len(counts) == 1:
            raise DataError(f"{name!r} is {level!r} for every subject, so it predicts nothing.")
        if counts.min() == 1:
            raise DataError(
                f"The level {level!r} of {name!r} is a group of one: "
                f"{subjects_named(cohort, labels == level)}. Merge it or leave it out."
            )


def _check_estimable(cohort: xr.Dataset, formula: str, columns: dict[str, np.ndarray]) -> None:
    names, subjects = list(columns), cohort.sizes["subject"]
    if not names:
        return
    if subjects < len(names) + 2:
        raise DataError(
            f"{formula!r} has {len(names) + 1} terms, so it needs at least {len(names) + 2} "
            f"subjects, and there are {subjects}."
        )
    basis, triangle = np.linalg.qr(_standardised(columns))
    for last in np.flatnonzero(np.abs(np.diag(triangle)) < COLLINEAR):
        weights = np.linalg.solve(triangle[:last, :last], triangle[:last, last])
        others = ", ".join(repr(names[k]) for k in np.flatnonzero(np.abs(weights) > COLLINEAR))
        raise DataError(f"{formula!r} is collinear: {names[last]!r} follows from {others}.")
    if (alone := (basis**2).sum(axis=1) + 1 / subjects > 1 - 1e-9).any():
        raise DataError(
            f"{formula!r} makes a group of one: a coefficient would rest on "
            f"{subjects_named(cohort, alone)} alone."
        )


def _standardised(columns: dict[str, np.ndarray]) -> np.ndarray:
    """Centred and of length 1, so that units decide nothing."""
    for name, column in columns.items():
        if np.ptp(column) <= 1e-6 * np.abs(column).max():
            raise DataError(
                f"The term {name!r} is the same for every subject, or nearly so, which makes it "
                "collinear with the intercept. Leave it out, or center() it if it does vary."
            )
    centred = np.column_stack([column - column.mean() for column in columns.values()])
    return centred / np.linalg.norm(centred, axis=0)

"""A study's analyses of groups, sessions and classes, and its joint fits."""

import json
from collections.abc import Iterable
from typing import Any, ClassVar

import xarray as xr
from pydantic import Field

import cohortfit
from cohortfit._base.errors import Error
from cohortfit._base.results import Result
from cohortfit.data.cohort import tidy
from cohortfit.fitting.identity import model_of
from cohortfit.groups.classes import ClassOptions
from cohortfit.groups.classification import ClassifyOptions
from cohortfit.groups.subsets import SubsetOptions
from cohortfit.studies.analyses import Analysis, Inputs, Names


class OfOneFit(Analysis):
    """An analysis whose keys are the arguments of one function of one fit."""

    function: ClassVar[str]

    def check(self) -> None:
        if len(self.fits) != 1:
            raise Error(f"{self.function} takes one fit. Set `fits` to one of {self.fits}.")

    def run(self, inputs: Inputs) -> Result:
        (fit,) = inputs.fits.values()
        arguments = self.model_dump(exclude={"fits"}) | self._shared(inputs)
        return getattr(cohortfit, self.function)(fit, **arguments)

    def _shared(self, inputs: Inputs) -> dict[str, Any]:
        return {"seed": inputs.seed, "threads": inputs.threads}


class OfGroups(OfOneFit):
    by: str = "group"
    """The covariate that holds each subject's group."""
    exclude: Names = Field(default_factory=list)
    """Subjects to leave out."""

    def columns(self) -> Iterable[str]:
        return [self.by]


class DifferingParameters(OfGroups, SubsetOptions):
    """Which parameters differ between groups."""

    function = "differing_parameters"

    parameters: Names | None = None
    """Those that may differ. By default, all."""


class Classification(OfGroups, ClassifyOptions):
    """Cross-validated classification of subjects into known groups."""

    function = "classify"

    def _shared(self, inputs: Inputs) -> dict[str, Any]:
        return super()._shared(inputs) | {"executor": inputs.executor}


class Classes(OfOneFit, ClassOptions):
    """How many classes of subjects there are."""

    function = "find_classes"


class Sessions(OfOneFit):
    """How parameters change between sessions or conditions."""

    function = "compare_sessions"

    by: str = "session"
    """The trial column that holds the session or condition."""
    parameters: Names | None = None
    """Those that may differ. By default, those that the fit splits by `by`, or else all."""

    def columns(self) -> Iterable[str]:
        return [self.by]


class Reliability(Sessions):
    """Test-retest reliability."""

    function = "reliability"

    separate_engine: str = "map"
    """The engine that fits each session alone, for the ICC."""

    def check(self) -> None:
        super().check()
        cohortfit.get("engine", self.separate_engine)


class JointFit(Analysis):
    """The fits' models, fitted again at once with the fits' predictors."""

    engine: str = "hbi"
    options: dict[str, Any] = Field(default_factory=dict)
    """The engine's options."""

    def check(self) -> None:
        cohortfit.get("engine", self.engine).options(**self.options)
        if len(set(self.fits)) < 2:
            raise Error(f"A joint fit needs at least two fits, but has only {self.fits[0]!r}.")

    def run(self, inputs: Inputs) -> Result:
        fits = list(inputs.fits.values())
        if len({fit.attrs["predictors"] for fit in fits}) > 1:
            raise Error("The fits of a joint fit must have the same predictors.")
        cohort = xr.merge(map(tidy, fits), compat="override", join="exact")
        shared: dict[str, Any] = {"seed": inputs.seed, "threads": inputs.threads}
        shared |= {"engine": self.engine, "predictors": json.loads(fits[0].attrs["predictors"])}
        return cohortfit.fit_jointly(cohort, map(model_of, fits), **shared | self.options)

"""A known truth to simulate from: a fit's population, or one that the user states."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error, unknown
from cohortfit.data.cohort import tidy
from cohortfit.fitting.assembly import DEFAULT_ENGINE, Settings
from cohortfit.fitting.view import Fit, Population, open_fits
from cohortfit.kernel.simulation import (
    DEFAULT_SUBJECTS,
    Simulator,
    new_design,
    resampled,
    subject_ids,
)
from cohortfit.registry import get
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import Parameter, natural_points, plain_name

Values = Mapping[str, float]
GROUP = "simulated_group"
DEFAULT_SD = 0.5


@dataclass(frozen=True)
class Size:
    """Of a simulated cohort. None means that of the fit, or else of the task's default design."""

    subjects: int | None = None
    trials: int | None = None
    design: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sample:
    cohort: xr.Dataset
    points: np.ndarray  # (subject, parameter), unconstrained
    centre: np.ndarray  # the mean of the population that they came from


@dataclass(frozen=True)
class Truth:
    """A model, a population on the unconstrained scale, and the way to fit that model."""

    name: str
    settings: Settings
    parameters: dict[str, Parameter]
    means: np.ndarray  # (subject of `like`, parameter), or one row for everybody
    covariance: np.ndarray | None  # None: draw from the rows of `means`
    like: xr.Dataset | None = None
    origin: Fit | None = None
    effect: np.ndarray | None = None  # by how much the second of two equal groups is higher
    factors: np.ndarray | float = 1.0  # as `means`: by which subjects' sds are multiplied

    @property
    def model(self) -> Model:
        return self.settings.model

    def sample(self, size: Size, rng: np.random.Generator) -> Sample:
        design, rows = self._design(size, rng)
        if self.covariance is None:
            points, centre = rng.choice(self.means, len(rows)), self.means.mean(axis=0)
        else:
            factors = np.broadcast_to(self.factors, self.means.shape)
            population = Population(self.means, self.covariance, factors).at(rows % len(factors))
            points, centre = population.draw(rng), population.mean.mean(axis=0)
        if self.effect is not None:
            second = np.arange(len(rows)) % 2
            points = points + np.outer(second - 0.5, self.effect)
            design = design.assign({GROUP: ("subject", second.astype(float))})
        simulator = Simulator(design, self.model, rng, size.design)
        if list(simulator.parameters) != list(self.parameters):
            raise Error(f"This design lacks the levels by which {self.name!r} is split.")
        return Sample(
            simulator.cohort_from(simulator.play(natural_points(self.parameters, points), rng)),
            points,
            centre,
        )

    def fit(self, cohort: xr.Dataset, rng: np.random.Generator) -> Fit:
        return self.settings.fit(cohort, int(rng.integers(2**62)))

    def _design(self, size: Size, rng: np.random.Generator) -> tuple[xr.Dataset, np.ndarray]:
        """A cohort to play, and for each subject the real one who lends covariates and trials."""
        own = DEFAULT_SUBJECTS if self.like is None else self.like.sizes["subject"]
        count = size.subjects or own
        rows = np.arange(own) if count == own else np.resize(rng.permutation(own), count)
        if self.like is not None and size.trials is None and not size.design:
            return resampled(self.like, rows), rows
        task = get("task", self.model.task)
        design = new_design(task, subject_ids(count), size.trials, rng, **size.design)
        lent = {} if self.like is None else self.like.data_vars
        covariates = {n: v.variable[rows] for n, v in lent.items() if v.dims == ("subject",)}
        return design.assign({n: v for n, v in covariates.items() if n not in design}), rows


def truths(
    sources: Any,
    mean: Values | None,
    sd: float | Values | None,
    size: Size,
    engine: Any,
    options: Mapping[str, Any] | None,
) -> list[Truth]:
    """From fits, or from models with a stated population. All is checked before any work."""
    several = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not several:
        raise Error("Give at least one fit or model.")
    if mean is not None:
        found = _stated(several, mean, DEFAULT_SD if sd is None else sd, size)
    elif sd is not None or any(map(_is_model, several)):
        raise Error(
            "Give fits or their stores, or else models with their group's `mean` (--mean), such "
            "as mean={'learning_rate': 0.3, 'sensitivity': 3}."
        )
    else:
        found = [_from_fit(each) for each in open_fits(sources).values()]
    if len({each.name for each in found}) < len(found):
        raise Error("Each model must have a name of its own.")
    if len({each.model.task_name for each in found}) > 1:
        raise Error("The models must all be for one task.")
    return [replace(each, settings=_settings(each.settings, engine, options)) for each in found]


def _is_model(source: Any) -> bool:
    named = isinstance(source, str) and not source.endswith(".nc") and not os.path.exists(source)  # noqa: PTH110
    return isinstance(source, Model) or (named and "/" not in source)


def _settings(own: Settings, engine: Any, options: Mapping[str, Any] | None) -> Settings:
    """Another engine drops the options of the fit's own, and predictors that it cannot take."""
    method = get("engine", engine or own.engine)
    given = {**(own.options if method.name == own.engine.name else {}), **(options or {})}
    method.options(**given)
    return Settings(own.model, method, own.predictors if method.hierarchical else None, given)


def _from_fit(fitted: Fit) -> Truth:
    usable = ~np.isin(fitted.cohort["subject"].values, fitted.failed)
    cohort = tidy(fitted.archived_cohort.isel(subject=usable))
    about = fitted.name, Settings.of(fitted), fitted.parameters
    if not fitted.group:
        estimates = fitted.subjects["unconstrained"].dropna("subject").values
        return Truth(*about, estimates, None, cohort, fitted)
    means, covariance, factors = fitted.group_prior().at(usable)
    return Truth(*about, means, covariance, cohort, fitted, factors=factors)


def _stated(models: list[Any], mean: Values, sd: float | Values, size: Size) -> list[Truth]:
    if any(isinstance(each, xr.DataTree | Fit | os.PathLike) for each in models):
        raise Error("A fit states its own group. With `mean`, give models or their names.")
    if not isinstance(mean, Mapping):
        raise Error("Give `mean` by parameter, such as {'learning_rate': 0.3, 'sensitivity': 3}.")
    found = [_stated_one(get("model", each), mean, sd, size) for each in models]
    check_names([name for each in found for name in each.parameters], mean, sd)
    return found


def _stated_one(model: Model, mean: Values, sd: float | Values, size: Size) -> Truth:
    rng, task = np.random.default_rng(0), get("task", model.task)
    design = new_design(task, subject_ids(2), size.trials, rng, **size.design)
    parameters = Simulator(design, model, rng, size.design).parameters
    centres, spreads = stated("mean", mean, parameters), stated("sd", sd, parameters, DEFAULT_SD)
    for (name, parameter), centre, spread in zip(parameters.items(), centres, spreads, strict=True):
        lower, upper = parameter.bounds
        if not lower < centre < upper:
            raise Error(f"The mean of {name!r} must lie between {lower} and {upper}, not {centre}.")
        if spread < 0:
            raise Error(f"The sd of {name!r} is negative.")
    means = [p.unconstrained(c) for p, c in zip(parameters.values(), centres, strict=True)]
    settings = Settings(model, get("engine", DEFAULT_ENGINE))
    return Truth(model.name, settings, parameters, np.array([means]), np.diag(spreads**2))


def stated(what: str, given: Any, names: Any, default: float | None = None) -> np.ndarray:
    """One number a parameter. A split parameter's plain name stands for all its levels."""
    table = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    values = [table.get(name, table.get(plain_name(name), default)) for name in names]
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, int | float | np.number) or not np.isfinite(value):
            raise Error(f"`{what}` needs a number for {name!r}, not {value!r}.")
    return np.array(values, float)


def check_names(names: list[str], *given: Any) -> None:
    known = dict.fromkeys([*(plain_name(name) for name in names), *names])
    for name in (name for each in given if isinstance(each, Mapping) for name in each):
        if name not in known:
            raise Error(unknown("parameter", name, known))

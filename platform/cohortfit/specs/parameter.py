"""A parameter: its range, the transform that follows from it, and its priors."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from cohortfit._base.errors import ModelError
from cohortfit._base.maths import exp, log, sigmoid
from cohortfit.specs.base import Spec


class Normal(Spec):
    """A Gaussian on the unconstrained scale."""

    mean: float = 0.0
    sd: PositiveFloat = 2.0


class Hyperprior(Spec):
    """For full Bayes: a Gaussian on the group mean, and a half-normal on the group sd."""

    mean: Normal = Normal(sd=3.0)
    sd_scale: PositiveFloat = 1.5


class Per(Spec):
    """A parameter is so much per unit of a column, and so its priors follow that unit."""

    column: str
    typical: PositiveFloat = 1.0
    """The priors are stated for a column whose values, other than 0, have this median size."""
    power: float = 1.0
    """-1 for a parameter that is in the column's own unit."""


class Parameter(Spec):
    """A quantity to fit. Its bounds decide its transform to the real line."""

    description: str = ""
    lower: float | None = None
    upper: float | None = None
    prior: Normal = Normal()
    """The prior of `map`, and where every other engine starts."""
    hyperprior: Hyperprior = Hyperprior()
    per: Per | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.bounds[0] >= self.bounds[1]:
            raise ModelError(f"The lower bound {self.lower} is not below the upper {self.upper}.")
        if self.per and self.bounds not in ((0, math.inf), (-math.inf, math.inf)):
            raise ModelError("Only a parameter that is `positive` or `real` can take `per`.")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.lower is None else self.lower,
            math.inf if self.upper is None else self.upper,
        )

    @property
    def transform(self) -> Literal["none", "log", "logit"]:
        return ("logit", "log", "none")[(self.lower, self.upper).count(None)]

    def natural(self, unconstrained: Any) -> Any:
        with np.errstate(over="ignore"):
            return to_natural(unconstrained, *self.bounds)

    def unconstrained(self, natural: Any) -> Any:
        with np.errstate(divide="ignore"):
            return to_unconstrained(natural, *self.bounds)


def to_natural(x: Any, lower: float, upper: float) -> Any:
    """The increasing map from the real line onto (lower, upper), for arrays and for lanes."""
    if lower > -math.inf and upper < math.inf:
        return lower + (upper - lower) * sigmoid(x)
    if lower > -math.inf:
        return lower + exp(x)
    if upper < math.inf:
        return upper - exp(-x)
    return x


def to_unconstrained(x: Any, lower: float, upper: float) -> Any:
    """The inverse of `to_natural`."""
    if lower > -math.inf and upper < math.inf:
        return log(x - lower) - log(upper - x)
    if lower > -math.inf:
        return log(x - lower)
    if upper < math.inf:
        return 0.0 - log(upper - x)
    return x


def natural_points(parameters: Mapping[str, Parameter], points: np.ndarray) -> np.ndarray:
    """Unconstrained points (..., parameter) on the natural scale."""
    result = np.empty(np.shape(points))
    for k, parameter in enumerate(parameters.values()):
        result[..., k] = parameter.natural(points[..., k])
    return result


def level_name(name: str, level: object) -> str:
    """The name of one level of a split parameter."""
    return f"{name}[{level}]"


def plain_name(name: str) -> str:
    """A parameter's name without any level."""
    return name.partition("[")[0]


def bounded(
    lower: float | None,
    upper: float | None,
    description: str = "",
    *,
    mean: float = 0.0,
    sd: float = 2.0,
    hyperprior: Hyperprior | None = None,
    per: Per | None = None,
) -> Parameter:
    """A parameter between two bounds. `mean` and `sd` are its prior, on the unconstrained scale.

    Unless given, the hyperprior takes its place and scale from that prior.
    """
    return Parameter(
        description=description,
        lower=lower,
        upper=upper,
        prior=Normal(mean=mean, sd=sd),
        hyperprior=hyperprior
        or Hyperprior(mean=Normal(mean=mean, sd=1.5 * sd), sd_scale=0.75 * sd),
        per=per,
    )


def unit(description: str = "", **prior: Any) -> Parameter:
    """A parameter between 0 and 1, fitted as its logit. See `bounded` for the prior."""
    return bounded(0.0, 1.0, description, **prior)


def positive(description: str = "", **prior: Any) -> Parameter:
    """A parameter above 0, fitted as its logarithm. See `bounded` for the prior."""
    return bounded(0.0, None, description, **prior)


def real(description: str = "", **prior: Any) -> Parameter:
    """A parameter without bounds. See `bounded` for the prior."""
    return bounded(None, None, description, **prior)

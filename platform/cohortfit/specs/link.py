"""A link: the rule that turns a model's values into a response."""

from typing import Self

from pydantic import Field, model_validator

from cohortfit._base.errors import ModelError
from cohortfit.specs.base import Function, Identifier, Named
from cohortfit.specs.parameter import Parameter
from cohortfit.specs.task import Observation


class LinkSpec(Named):
    """The part of a link that is data."""

    observes: Observation = "choice"
    parameters: dict[Identifier, Parameter] = Field(default_factory=dict)
    smooth: bool = True
    """False if the probability jumps as values change, so that derivatives say nothing."""


class Link(LinkSpec):
    """A response rule. For a choice, `values` is a table over the options on offer."""

    score: Function
    """`score(p, values, *response)`: a pair (a, b), for a probability or density of a * exp(b).
    The kernel multiplies the a's and adds the b's, so neither costs a logarithm or underflows."""
    draw: Function | None = None
    """`draw(p, values, rng)`: a response. A choice link needs none: `score` defines it."""

    @model_validator(mode="after")
    def _check_draw(self) -> Self:
        if self.draw is None and self.observes != "choice":
            raise ModelError(f"Link {self.name!r} observes a {self.observes}, so it needs `draw`.")
        return self

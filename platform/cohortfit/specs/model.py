"""A model: parameters, state, the value of each option, and learning."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from cohortfit.specs.base import Function, Identifier, Named, Spec
from cohortfit.specs.link import Link, LinkSpec
from cohortfit.specs.parameter import Normal, Parameter
from cohortfit.specs.state import State
from cohortfit.specs.task import Task


class Variation(Spec):
    """How a variant departs from the model as written. It is data, and changes no step."""

    rename: dict[Identifier, Identifier] = Field(default_factory=dict)
    """A new name for a parameter. The other entries use the new name."""
    fix: dict[Identifier, float] = Field(default_factory=dict)
    """A parameter's value, on the natural scale."""
    tie: dict[Identifier, Identifier] = Field(default_factory=dict)
    """The parameter whose value this one takes."""
    split: dict[Identifier, str] = Field(default_factory=dict)
    """A trial column, for each of whose levels the parameter has its own value."""
    bound: dict[Identifier, tuple[float | None, float | None]] = Field(default_factory=dict)
    prior: dict[Identifier, Normal] = Field(default_factory=dict)


class BaseModelSpec(Named):
    parameters: dict[Identifier, Parameter] = Field(default_factory=dict)
    state: dict[Identifier, State] = Field(default_factory=dict)
    variation: Variation = Field(default_factory=Variation)
    smooth: bool = True
    """False if the likelihood jumps as parameters change."""


class ModelSpec(BaseModelSpec):
    """A model as a store records it: data, and a digest in place of its code."""

    task: str
    links: tuple[LinkSpec, ...]
    definition: str
    """A digest of all that decides the likelihood. Equal digests mean the same model."""


class Model(BaseModelSpec):
    """One trial of a model. Its functions are compiled, with the plain helpers that they call."""

    task: str | Task
    value: Function | tuple[Function, ...]
    """`value(p, state, trial, option)`: the worth of one option, counted from 0. For a response
    that is a number, `value(p, state, trial)`. One function for each of the task's stages."""
    learn: Function | None = None
    """`learn(p, state, trial)`: changes the state, once responses and outcomes are known."""
    start: Function | None = None
    """`start(p, state)`: sets initial state that depends on parameters."""
    link: str | Link | tuple[str | Link, ...] = "softmax"
    """One link for every stage, or one for each. Its parameters join the model's."""

    def variant(
        self,
        name: str | None = None,
        description: str | None = None,
        *,
        link: str | Link | tuple[str | Link, ...] | None = None,
        **changes: Mapping[str, Any],
    ) -> Self:
        """This model with parameters fixed, tied, split, bounded or renamed, or another link.

        Parameters
        ----------
        name, description
            By default, this model's with the changes spelt out.
        link
            The link to use instead.
        **changes
            The entries of `Variation`: ``fix={"lapse": 0}``, ``tie={"loss_rate": "gain_rate"}``,
            ``split={"learning_rate": "block"}``, ``bound={"sensitivity": (0, 50)}``,
            ``prior={"go_bias": {"mean": 0, "sd": 1}}``, ``rename={"gain_rate": "rate"}``.
        """
        added = Variation.model_validate(changes)
        variation = {key: old | getattr(added, key) for key, old in self.variation}
        tags = [f"{key}-{'-'.join(entries)}" for key, entries in added if entries]
        links = () if link is None else link if isinstance(link, tuple) else (link,)
        tags += [each if isinstance(each, str) else each.name for each in links]
        fields: dict[str, Any] = dict(self) | {
            "name": name or "+".join([self.name, *tags])[:120],
            "description": self.description if description is None else description,
            "link": link or self.link,
            "variation": Variation(**variation),
        }
        return type(self)(**fields)

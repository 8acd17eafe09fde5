"""A model: parameters, state, the value of each option, and learning."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from cohortfit._base.closure import fingerprint, source
from cohortfit._base.errors import ModelError, unknown
from cohortfit.specs.base import Function, Identifier, Named
from cohortfit.specs.link import Link, LinkSpec
from cohortfit.specs.parameter import Parameter
from cohortfit.specs.state import State
from cohortfit.specs.task import Task
from cohortfit.specs.variation import Variation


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

    @property
    def task_name(self) -> str:
        return self.task if isinstance(self.task, str) else self.task.name

    @property
    def links(self) -> tuple[str | Link, ...]:
        return self.link if isinstance(self.link, tuple) else (self.link,)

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
            By default, this model's. The name then has the changes spelt out, and no other
            variant of this model shares it.
        link
            The link to use instead.
        **changes
            The entries of `Variation`: ``fix={"lapse": 0}``, ``tie={"loss_rate": "gain_rate"}``,
            ``split={"learning_rate": "block"}``, ``bound={"sensitivity": (0, 50)}``,
            ``prior={"go_bias": {"mean": 0, "sd": 1}}``, ``rename={"gain_rate": "rate"}``,
            ``hyperprior={"go_bias": {"mean": {"mean": 0, "sd": 1}, "sd_scale": 1}}``.
        """
        for kind in changes.keys() - Variation.model_fields.keys():
            raise ModelError(unknown("change to a model", kind, [*Variation.model_fields, "link"]))
        added = Variation(**dict[str, Any](changes))
        fields: dict[str, Any] = dict(self) | {
            "description": self.description if description is None else description,
            "link": self.link if link is None else link,
            "variation": self.variation.then(added),
        }
        varied = type(self)(**fields)  # checks the link, before a name is made from it
        fields["name"] = name or _default_name(self.name, added, link and varied.link)
        return type(self)(**fields)


def _default_name(base: str, added: Variation, link: Any) -> str:
    """The changes spelt out, and a digest wherever a file name cannot say them exactly."""
    links: tuple[Any, ...] = () if link is None else link if isinstance(link, tuple) else (link,)
    tags = added.words() + [["link", getattr(each, "name", each)] for each in links]
    name = "+".join([base, *map("-".join, tags)])
    exact = (
        all(re.fullmatch(r"[a-z0-9_.-]+", word) for tag in tags for word in tag)
        and isinstance(link, str | None)
        and len(name) <= 120
    )
    if exact:
        return name
    contents = [each if isinstance(each, str) else each.model_dump() for each in links]
    digest = fingerprint((base, tags, contents), source)
    return f"{re.sub(r'[^A-Za-z0-9_.+-]', '_', name)[:107]}+{digest[:12]}"

"""A model: parameters, state, the value of each option, and learning."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from cohortfit._base.closure import fingerprint, source
from cohortfit._base.errors import ModelError, unknown
from cohortfit.specs.base import Equations, Function, Identifier, Named, Spec, unindented
from cohortfit.specs.columns import Column
from cohortfit.specs.link import Link, LinkSpec
from cohortfit.specs.parameter import Parameter
from cohortfit.specs.state import Memory, State
from cohortfit.specs.task import Task
from cohortfit.specs.variation import Variation


class Observer(Spec):
    """Work on the trials alone, done once for a cohort and not for each parameter vector.

    Its functions are called when a model's are, but take no `p`.
    """

    state: dict[Identifier, Memory]
    reports: tuple[Identifier, ...] = Field(min_length=1)
    """The parts of its state that the model reads, as if they were inputs of the trial."""
    start: Function | None = None
    prepare: Function | None = None
    learn: Function | None = None
    missed: Function | None = None

    @model_validator(mode="after")
    def _check_reports(self) -> Self:
        for name in set(self.reports) - self.state.keys():
            raise ModelError(unknown("state to report", name, self.state))
        return self


class BaseModelSpec(Named):
    parameters: dict[Identifier, Parameter] = Field(default_factory=dict)
    state: dict[Identifier, State] = Field(default_factory=dict)
    variation: Variation = Field(default_factory=Variation)
    smooth: bool = True
    """False if the likelihood jumps as parameters change."""
    inputs: dict[Identifier, Column] = Field(default_factory=dict)
    """Columns that its steps read, beyond those of the task."""
    particles: int = Field(default=128, ge=32, le=8192, multiple_of=32)
    """For a model with `Noise`: how many histories of that noise the likelihood follows."""
    equations: Equations = ""
    """As plain text in its parameters' names, for a report's methods and the manual."""


class ModelSpec(BaseModelSpec):
    """A model as a store records it: data, and a digest in place of its code."""

    task: str
    links: tuple[LinkSpec, ...]
    definition: str
    """A digest of all that decides the likelihood. Equal digests mean the same model."""
    parts: tuple["ModelSpec", ...] = ()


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
    prepare: Function | None = None
    """`prepare(p, state, trial)`: work that the trial's values share, before its first response."""
    missed: Function | None = None
    """`missed(p, state, trial)`: in place of `learn`, where the subject did not respond."""
    link: str | Link | tuple[str | Link, ...] = "softmax"
    """One link for every stage, or one for each. Its parameters join the model's."""
    link_parameters: dict[Identifier, Function] = Field(default_factory=dict)
    """Those that the model sets on each trial, each by a function of `(p, state, trial)`."""
    observer: Observer | None = None
    parts: tuple["Model", ...] = ()
    """The models that this one combines, if it came from `combine_models`."""

    @property
    def steps(self) -> list[tuple[Function, str]]:
        """Each function that it has besides `value`, and the arguments that it must take."""
        calls = [(each, "p, state, trial") for each in self.link_parameters.values()]
        for owner, first in ((self, "p, state"), (self.observer, "state")):
            for name in ("start", "prepare", "learn", "missed"):
                if function := getattr(owner, name, None):
                    calls.append((function, first + ", trial" * (name != "start")))
        return calls

    @property
    def task_name(self) -> str:
        return self.task if isinstance(self.task, str) else self.task.name

    @property
    def links(self) -> tuple[str | Link, ...]:
        return self.link if isinstance(self.link, tuple) else (self.link,)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with other steps loses the equations, which no longer describe it."""
        steps = {"value", "learn", "start", "prepare", "missed", "observer", "state"}
        changes = {"equations": ""} if steps & (update or {}).keys() else {}
        changes |= update or {}
        changes |= {"equations": unindented(changes.get("equations", self.equations))}
        return super().model_copy(update=changes, deep=deep)

    def variant(
        self,
        name: str | None = None,
        description: str | None = None,
        *,
        link: str | Link | tuple[str | Link, ...] | None = None,
        **changes: Mapping[str, Any],
    ) -> Self:
        """This model with parameters fixed, tied, split or otherwise changed, or another link.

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
            ``regress={"pavlovian": "~ theta"}``,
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

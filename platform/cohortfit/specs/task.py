"""A task: its columns in the order a subject meets them, and the world that answers a choice."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveInt, model_validator

from cohortfit._base.errors import ModelError
from cohortfit.specs.base import Function, Identifier, Named, Spec
from cohortfit.specs.columns import Column, Number
from cohortfit.specs.state import Memory

Observation = Literal["choice", "number", "choice_and_time"]


class Stage(Spec):
    """One response within a trial, and what the subject sees after it."""

    response: dict[Identifier, Column] = Field(min_length=1, max_length=2)
    """A choice, a number, or a choice followed by its time."""
    outcomes: dict[Identifier, Column] = Field(default_factory=dict)
    offered: Identifier | None = None
    """An input with one entry an option, 0 where that option is not on offer."""

    @model_validator(mode="after")
    def _check_response(self) -> Self:
        kinds = [column.kind for column in self.response.values()]
        if "label" in kinds or (len(kinds) == 2 and (kinds[0] == "number" or kinds[1] != "number")):
            raise ModelError(
                f"The response {list(self.response)} must be a choice (Code or Index), a Number, "
                "or a choice and then a Number."
            )
        return self

    @property
    def name(self) -> str:
        return next(iter(self.response))

    @property
    def observes(self) -> Observation:
        if len(self.response) == 2:
            return "choice_and_time"
        return "number" if isinstance(self.response[self.name], Number) else "choice"


class TaskSpec(Named):
    """The part of a task that is data. Every cohort carries it."""

    inputs: dict[Identifier, Column] = Field(default_factory=dict)
    """What the subject sees before responding."""
    stages: tuple[Stage, ...] = Field(min_length=1)
    settings: dict[Identifier, Column] = Field(default_factory=dict)
    """What only the environment knows, such as reward rates. Data need not record them."""
    order: tuple[Identifier, ...] = ("session", "block", "trial")
    """The columns that put a subject's trials in order and tell them apart, where present."""
    resets: tuple[Identifier, ...] = ("session",)
    """Learning starts afresh whenever one of these columns changes."""
    standard_models: tuple[str, ...] = ()
    assumption: str = ""
    """What a simulation assumes where the data do not record the settings."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        parts = [self.inputs, self.responses, self.outcomes, self.settings]
        names = ["subject", *(name for part in parts for name in part)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ModelError(f"Task {self.name!r} declares {sorted(repeated)} twice.")
        for stage in self.stages:
            if stage.offered and not getattr(self.inputs.get(stage.offered), "per", None):
                raise ModelError(f"{stage.offered!r} must be an input with one entry an option.")
        return self

    @property
    def responses(self) -> dict[str, Column]:
        return {name: column for stage in self.stages for name, column in stage.response.items()}

    @property
    def outcomes(self) -> dict[str, Column]:
        return {name: column for stage in self.stages for name, column in stage.outcomes.items()}

    @property
    def columns(self) -> dict[str, Column]:
        return self.known_before(len(self.stages)) | self.settings

    def known_before(self, stage: int) -> dict[str, Column]:
        """What the subject has seen before making response number `stage`, counted from 0."""
        known = dict(self.inputs)
        for earlier in self.stages[:stage]:
            known |= earlier.response | earlier.outcomes
        return known


class Summary(Spec):
    """A standard view of behaviour, for setting data beside simulations."""

    name: Identifier
    description: str = ""
    x_label: str
    y_label: str
    measure: Function
    """`measure(trials)`: from a frame of trials in order, a frame of `series`, `x` and `value` on
    (some of) the same index. The summary is the mean value for each series and x."""


class Fault(NamedTuple):
    """Rows that a task's own rule refuses. The reader adds the file and the first row."""

    column: str
    rows: Any  # a Boolean mask over the trials
    message: str
    severity: Literal["error", "warning"] = "error"


class Substitute(Spec):
    """A column that labs often record in place of one that the task needs."""

    column: Column
    replaces: Identifier
    convert: Function
    """`convert(trials)`: the task's columns by name, from a frame that holds the substitute."""


class Task(TaskSpec):
    """A task with its simulator and summaries."""

    design: Function | None = None
    """`design(rng, subjects, trials, **options)`: the inputs, settings and order columns of a new
    cohort, each an array that broadcasts to (subjects, trials)."""
    default_trials: PositiveInt = 200
    environment: tuple[Function | None, ...] = ()
    """For each stage, a compiled `react(trial, world, rng)` that sets its outcomes. Without one,
    the outcomes stay as the design or the data have them."""
    world: dict[Identifier, Memory] = Field(default_factory=dict)
    """What the environment remembers between trials, until learning resets."""
    assume: Function | None = None
    """`assume(trials, sizes, rng)`: the settings that a frame of real trials lacks, by name."""
    faults: Function | None = None
    """`faults(trials)`: each `Fault` that the column declarations cannot express."""
    substitutes: dict[Identifier, Substitute] = Field(default_factory=dict)
    summaries: tuple[Summary, ...] = ()

    def spec_json(self) -> str:
        return self.model_dump_json(include=set(TaskSpec.model_fields))

"""The checks of a task."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cohortfit._base.errors import Error
from cohortfit._base.location import defined_at
from cohortfit._base.randomness import generator
from cohortfit.data.cohort import to_frame
from cohortfit.data.reading import read
from cohortfit.kernel.player import environment_of
from cohortfit.kernel.simulation import new_design, subject_ids, unreal
from cohortfit.registry import get
from cohortfit.specs.model import Model
from cohortfit.specs.task import Task, TaskSpec
from cohortfit.workflows.plugin_check.bench import Bench
from cohortfit.workflows.plugin_check.findings import Checks, Finding

UNPLAYED = Finding("skip", "It needs a design, and a model that runs.")


@dataclass
class TaskBench:
    task: Task
    models: list[Model]
    bench: Callable[[Model], Bench]

    @cached_property
    def trials(self) -> pd.DataFrame | None:
        """As played by the first model that runs. A model's own checks report its faults."""
        for model in self.models if self.task.design else ():
            with suppress(Error):
                return to_frame(self.bench(model).played.cohort)
        return None


def schema(bench: TaskBench) -> Finding:
    task = bench.task
    TaskSpec.model_validate_json(task.spec_json())
    environment_of(task)
    for name in set(task.standard_models) - {model.name for model in bench.models}:
        if get("model", name).task_name != task.name:
            return Finding("fail", f"The standard model {name!r} is for another task.")
    return Finding("pass", "A store can record it, and its standard models exist.")


def design(bench: TaskBench) -> Finding:
    task = bench.task
    if task.design is None:
        return Finding("warn", "It has none, so its models were checked on random inputs.")
    made = new_design(task, subject_ids(2), None, generator(0, "check"))
    for name, column in task.inputs.items():
        if column.required and name not in made and f"{name}_1" not in made:
            return Finding("fail", f"It lacks the input {name!r}.{defined_at(task.design)}")
    if lack := unreal(task, made, {}):
        return Finding("warn", f"It cannot be simulated. {lack}")
    return Finding("pass", "It gives every input.")


def reads_back(bench: TaskBench) -> Finding:
    if bench.trials is None:
        return UNPLAYED
    try:
        read(bench.trials, task=bench.task)
    except Error as error:
        where = defined_at(bench.task.design, *bench.task.environment)
        return Finding("fail", f"The task refuses its own simulation. {error}{where}")
    return Finding("pass", "Simulated trials pass the task's own rules.")


def summaries(bench: TaskBench) -> Finding:
    if bench.trials is None:
        return UNPLAYED
    for summary in bench.task.summaries:
        measured = summary.measure(bench.trials)
        if not {"series", "x", "value"} <= set(measured) or measured["value"].isna().all():
            where = defined_at(summary.measure)
            return Finding("fail", f"{summary.name!r} must give `series`, `x` and `value`.{where}")
    names = ", ".join(summary.name for summary in bench.task.summaries)
    return Finding("pass", f"They work on simulated trials: {names}." if names else "It has none.")


ESSENTIAL: Checks = {"schema": schema, "design": design}
FURTHER: Checks = {"reading": reads_back, "summaries": summaries}

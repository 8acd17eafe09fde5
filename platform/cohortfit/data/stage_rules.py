"""Trials that a task's own stages could not have produced."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cohortfit.data import cells
from cohortfit.data.tables import Table
from cohortfit.specs.stage import Stage
from cohortfit.specs.task import Fault, TaskSpec


def stage_faults(table: Table, task: TaskSpec) -> Iterator[Fault]:
    for stage in (each for each in task.stages if each.response.keys() <= table.columns.keys()):
        answered = ~cells.blank(table.columns[stage.name])
        if stage.asked and stage.asked in table.columns:
            column = task.columns[stage.asked]
            never = getattr(column, "codes", [int(column.kind == "index")])[0]
            unasked = cells.among(table.columns[stage.asked], [never])
            yield Fault(
                stage.name, answered & unasked, f"is answered where {stage.asked!r} says no"
            )
        if stage.deadline or stage.repeats:
            yield from _past_limits(table, stage, answered)


def _past_limits(table: Table, stage: Stage, answered: np.ndarray) -> Iterator[Fault]:
    name = stage.time or stage.name
    number: Any = table.columns[name]
    limit: Any = (
        table.columns.get(stage.limit, np.inf) if isinstance(stage.limit, str) else stage.limit
    )
    if stage.repeats:
        fractional = answered & ((number < 0) | (number != np.floor(number)))
        yield Fault(name, fractional, "counts decisions, so it must be a whole number from 0")
    if stage.time:
        message = "is blank, which means too slow, on a trial that has a time within the deadline"
        yield Fault(stage.name, ~answered & (number > 0) & (number < limit), message)
    if stage.no_go is not None:
        answered = answered & ~cells.among(table.columns[stage.name], [stage.no_go])
    if stage.limit:
        late = answered & (number > limit)
        yield Fault(name, late, f"is beyond its limit ({stage.limit}). Check the unit, or blank it")

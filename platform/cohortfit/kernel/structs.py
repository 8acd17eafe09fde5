"""Where a model's parameters, state and trial columns lie in memory, as Numba types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import types

from cohortfit._base.errors import unknown
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.records import Field, Record, lay_out
from cohortfit.specs.columns import Column, Number
from cohortfit.specs.state import State
from cohortfit.specs.task import TaskSpec

FEEDBACK = "has feedback"  # a field of every trial, which no author can spell


def trial_fields(columns: Mapping[str, Column], sizes: Mapping[str, int]) -> dict[str, Field]:
    entries: dict[str, Any] = {FEEDBACK: (types.float64, ())}
    for name, column in columns.items():
        if isinstance(column, Number):
            entries[name] = types.float64, (sizes[column.per],) if column.per else ()
        else:
            entries[name] = types.int64, ()
    return lay_out(entries)


def trial_type(task: TaskSpec, fields: Mapping[str, Field], stage: int) -> Record:
    """A trial as the subject knows it before a stage. Reading ahead does not compile."""
    known = task.known_before(stage)
    withheld = {
        name: f"{name!r} is a setting of the environment, which the subject never sees."
        if name in task.settings
        else f"{name!r} is not known before the response {task.stages[stage].name!r} is made."
        for name in task.columns
        if name not in known
    }
    return Record("column", {name: fields[name] for name in known}, withheld=withheld)


def parameter_type(blueprint: Blueprint, number: types.Type) -> Record:
    return Record("parameter", lay_out(dict.fromkeys(blueprint.declared, (number, ()))))


def state_type(
    blueprint: Blueprint, states: Mapping[str, State], sizes: Mapping[str, int], number: types.Type
) -> tuple[Record, np.ndarray]:
    """The type of some state, and its memory at the start of learning."""
    entries = {}
    for name, state in states.items():
        for axis in state.shape:
            if isinstance(axis, str) and axis not in sizes:
                raise blueprint.error(f"cannot shape {name!r}. {unknown('dimension', axis, sizes)}")
        shape = tuple(sizes[axis] if isinstance(axis, str) else axis for axis in state.shape)
        entries[name] = types.float64 if state.kind == "memory" else number, shape
    record = Record("state", lay_out(entries), writable=True)
    initial = np.empty(record.length)
    for name, field in record.fields.items():
        initial[field.offset : field.stop] = states[name].initial
    return record, initial

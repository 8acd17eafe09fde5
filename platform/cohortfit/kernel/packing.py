"""A cohort as the kernel reads it: one float matrix of scored trials, cut into segments."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit.data.cohort import declared_sizes, is_blank, levels, subject_of_row, trial_values
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.records import Field
from cohortfit.kernel.structs import trial_fields
from cohortfit.specs.columns import Code, Column, Index, Label, Number, headers
from cohortfit.specs.parameter import Parameter, level_name
from cohortfit.specs.task import TaskSpec

MAX_PARAMETERS = 100


@dataclass(frozen=True)
class Trials:
    """The rows of a cohort that hold every response. The others are not scored or learnt from."""

    matrix: np.ndarray  # (trial, field)
    fields: dict[str, Field]
    sizes: dict[str, int]
    labels: dict[str, np.ndarray]  # what each discrete column's 0, 1, ... stand for
    rows: np.ndarray  # each trial's row in the cohort
    subject: np.ndarray  # each trial's subject


def pack_trials(cohort: xr.Dataset, task: TaskSpec, columns: Mapping[str, Column]) -> Trials:
    sizes = declared_sizes(cohort)
    labels = {
        name: _labels(cohort, name, column, sizes)
        for name, column in columns.items()
        if not isinstance(column, Number)
    }
    sizes |= {name: len(each) for name, each in labels.items()}
    fields = trial_fields(columns, sizes)
    matrix = np.empty((cohort.sizes["obs"], max(field.stop for field in fields.values())))
    blank = {}
    for name, column in columns.items():
        blank[name] = np.zeros(len(matrix), bool)
        for k, header in enumerate(headers(name, column, sizes)):
            encoded, missing = _encode(
                cohort, header, column, labels.get(name), name in task.settings
            )
            matrix[:, fields[name].offset + k] = encoded
            blank[name] |= missing
    # What a later response depends on is as necessary as the response.
    needed = task.known_before(len(task.stages) - 1) | task.responses
    scored = ~np.logical_or.reduce([blank[name] for name in needed])
    lacking = [blank[name] for name, column in task.outcomes.items() if column.required]
    matrix[:, 0] = ~np.logical_or.reduce(lacking) if lacking else 1.0
    rows = np.flatnonzero(scored)
    matrix = matrix if len(rows) == len(matrix) else matrix[rows]
    _check_offers(task, matrix, fields)
    return Trials(matrix, fields, sizes, labels, rows, subject_of_row(cohort)[rows])


def _labels(cohort: xr.Dataset, name: str, column: Column, sizes: Mapping[str, int]) -> np.ndarray:
    if isinstance(column, Code):
        return np.array(column.codes, object if isinstance(column.codes[0], str) else int)
    if isinstance(column, Index):
        return np.arange(1, sizes[column.dimension] + 1)
    return levels(trial_values(cohort, name)) if name in cohort.variables else np.zeros(1, int)


def _encode(
    cohort: xr.Dataset, name: str, column: Column, labels: np.ndarray | None, optional: bool
) -> tuple[Any, Any]:
    """A column as a model sees it, and where it is blank."""
    if name not in cohort.variables:
        if column.required and not optional:
            raise DataError(f"The cohort has no column {name!r}.")
        if isinstance(column, Number):
            return math.nan if column.default is None else column.default, False
        return 0 if isinstance(column, Label) else -1, False
    values = trial_values(cohort, name)
    if labels is None:
        return values, is_blank(values) & column.required
    encoded = _positions(values, labels)
    blank = encoded < 0
    if len(wrong := values[blank][~is_blank(values[blank])]):
        raise DataError(f"Column {name!r} holds {wrong[0]}, not one of {labels.tolist()}.")
    return encoded, blank & column.required


def _positions(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each value's position among the labels, or -1."""
    if values.dtype.kind == labels.dtype.kind == "i" and (np.diff(labels) == 1).all():
        return np.where(values <= labels[-1], values - labels[0], -1)
    codes, found = pd.factorize(values)
    position = {label: k for k, label in enumerate(labels.tolist())}
    return np.array([*(position.get(each, -1) for each in found.tolist()), -1])[codes]


def _check_offers(task: TaskSpec, matrix: np.ndarray, fields: Mapping[str, Field]) -> None:
    for stage in task.stages:
        if stage.offered:
            choices = matrix[:, fields[stage.name].offset].astype(int)
            if not matrix[np.arange(len(matrix)), fields[stage.offered].offset + choices].all():
                raise DataError(f"Column {stage.name!r} holds an option that was not on offer.")


@dataclass(frozen=True)
class Schedule:
    """Which value each of a step's parameters takes on each trial, and when learning resets."""

    parameters: dict[str, Parameter]  # those to fit; a split one as `name[level]`
    constants: np.ndarray
    sources: np.ndarray  # (level, declared parameter): an index into parameters, then constants
    segments: np.ndarray  # (segment, [start, stop, level, resets])
    first: np.ndarray  # each subject's first segment, and then the end

    def with_constants(self, values: np.ndarray) -> np.ndarray:
        """Each subject's free values followed by the fixed ones, as `sources` indexes them."""
        if values.shape != (len(self.first) - 1, len(self.parameters)):
            raise ValueError(f"Values of shape {values.shape} are not (subject, parameter).")
        return np.ascontiguousarray(np.hstack([values, np.tile(self.constants, (len(values), 1))]))


def plan(cohort: xr.Dataset, blueprint: Blueprint, trials: Trials) -> Schedule:
    split = blueprint.model.variation.split
    found = {column: _split_levels(cohort, column, trials) for column in set(split.values())}
    level, combinations = _combine({column: found[column] for column in sorted(found)}, trials)

    def label(name: str, combination: Mapping[str, Any]) -> str:
        return level_name(name, combination[split[name]]) if name in split else name

    parameters: dict[str, Parameter] = {}
    for name, parameter in blueprint.free.items():
        own = [{split[name]: each} for each in found[split[name]][1]] if name in split else [{}]
        parameters |= {label(name, combination): parameter for combination in own}
    if len(parameters) > MAX_PARAMETERS:
        raise blueprint.error(f"has {len(parameters)} parameters. The limit is {MAX_PARAMETERS}.")
    constants = [each for each in blueprint.sources.values() if not isinstance(each, str)]
    slots = [*parameters, *constants]
    sources = [
        [
            slots.index(label(s, each) if isinstance(s, str) else s)
            for s in blueprint.sources.values()
        ]
        for each in combinations
    ]
    resets = _changes(trials.subject)
    for column in blueprint.task.resets:
        if column in cohort.variables:
            resets |= _changes(pd.factorize(trial_values(cohort, column))[0][trials.rows])
    starts = np.flatnonzero(resets | _changes(level))
    stops = np.append(starts, len(level))[1:]
    return Schedule(
        parameters,
        np.array(constants, float),
        np.array(sources, np.int64).reshape(len(combinations), len(blueprint.sources)),
        np.column_stack([starts, stops, level[starts], resets[starts]]),
        np.searchsorted(trials.subject[starts], np.arange(cohort.sizes["subject"] + 1)),
    )


def _changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _split_levels(cohort: xr.Dataset, column: str, trials: Trials) -> tuple[np.ndarray, list[Any]]:
    if column not in cohort.variables:
        raise DataError(unknown("column to split by", column, map(str, cohort.data_vars)))
    values = trial_values(cohort, column)[trials.rows]
    if is_blank(values).any():
        raise DataError(f"Cannot split by {column!r}: it is blank on some scored trials.")
    labels = levels(values)
    if len(labels) > MAX_PARAMETERS:
        raise DataError(f"Cannot split by {column!r}: it has {len(labels)} levels.")
    return _positions(values, labels), labels.tolist()


def _combine(
    found: Mapping[str, tuple[np.ndarray, list[Any]]], trials: Trials
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Each trial's combination of the split columns' levels, and what each combination is."""
    if not found:
        return np.zeros(len(trials.rows), np.int64), [{}]
    shape = [len(labels) for _, labels in found.values()]
    level, used = pd.factorize(np.ravel_multi_index([codes for codes, _ in found.values()], shape))
    return level, [
        {column: found[column][1][k] for column, k in zip(found, positions, strict=True)}
        for positions in zip(*np.unravel_index(used, shape), strict=True)
    ]

"""A subject's trials cut into segments, within which no parameter changes level."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit.data.cohort import STRUCTURE, is_blank, levels, trial_values
from cohortfit.data.ordering import changes
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.encoding import positions_among
from cohortfit.kernel.packing import Trials
from cohortfit.specs.parameter import Parameter, level_name
from cohortfit.specs.variation import factors_of

MAX_PARAMETERS = 100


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
    split = blueprint.split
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
    resets = changes(trials.subject)
    for column in blueprint.task.resets:
        if column in cohort.variables:
            resets |= changes(pd.factorize(trial_values(cohort, column))[0][trials.rows])
    starts = np.flatnonzero(resets | changes(level))
    stops = np.append(starts, len(level))[1:]
    return Schedule(
        parameters,
        np.array(constants, float),
        np.array(sources, np.int64).reshape(len(combinations), len(blueprint.sources)),
        np.column_stack([starts, stops, level[starts], resets[starts]]),
        np.searchsorted(trials.subject[starts], np.arange(cohort.sizes["subject"] + 1)),
    )


def split_values(cohort: xr.Dataset, split: str) -> np.ndarray:
    """Each row's level. That of several columns is theirs joined, as in "drug/early"."""
    for column in set(factors_of(split)) - cohort.variables.keys():
        columns = [str(name) for name in cohort.data_vars if name not in STRUCTURE]
        raise DataError(unknown("column to split by", column, columns))
    return reduce(_crossed, (trial_values(cohort, column) for column in factors_of(split)))


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows, columns = levels(first), levels(second)
    i, j = positions_among(first, rows), positions_among(second, columns)
    codes, used = pd.factorize(np.where((i < 0) | (j < 0), -1, i * len(columns) + j))
    names = [
        f"{rows[k // len(columns)]}/{columns[k % len(columns)]}" if k >= 0 else "" for k in used
    ]
    if len(set(names)) < len(names):
        raise DataError("Two combinations of levels would share a name. Remove the / from labels.")
    return np.array(names, object)[codes]


def _split_levels(cohort: xr.Dataset, column: str, trials: Trials) -> tuple[np.ndarray, list[Any]]:
    values = split_values(cohort, column)[trials.rows]
    if is_blank(values).any():
        raise DataError(f"Cannot split by {column!r}: it is blank on some scored trials.")
    labels = levels(values)
    if len(labels) > MAX_PARAMETERS:
        raise DataError(f"Cannot split by {column!r}: it has {len(labels)} levels.")
    return positions_among(values, labels), labels.tolist()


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

"""A cohort as the kernel reads it: one float matrix of the trials that a model meets."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit.data.cohort import (
    SCORED,
    STRUCTURE,
    declared_sizes,
    has_scored,
    subject_of_row,
    trial_values,
)
from cohortfit.kernel import attendance
from cohortfit.kernel.attendance import MISSED, NOTHING, SCORE, SKIP, WATCH
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.encoding import encode, labels_of, term_values
from cohortfit.kernel.records import Field
from cohortfit.kernel.structs import ASKED, STATUS, TERM, trial_fields
from cohortfit.specs.columns import Column, Number, headers
from cohortfit.specs.task import TaskSpec


@dataclass(frozen=True)
class Trials:
    """The rows that have a stage to play, or that the model learns from all the same."""

    matrix: np.ndarray  # (trial, field)
    fields: dict[str, Field]
    sizes: dict[str, int]
    labels: dict[str, np.ndarray]  # what each discrete column's 0, 1, ... stand for
    rows: np.ndarray  # each trial's row in the cohort
    subject: np.ndarray  # each trial's subject
    gaps: frozenset[str]  # the columns that a step might find blank
    dropped: dict[str, int]  # by stage: responses that were made, but cannot be scored

    def cells(self, name: str) -> np.ndarray:
        """(trial, entry)."""
        return self.matrix[:, self.fields[name].offset : self.fields[name].stop]

    def column(self, name: str) -> np.ndarray:
        return self.matrix[:, self.fields[name].offset]

    @property
    def status(self) -> np.ndarray:
        """(trial, stage): SKIP, SCORE or WATCH."""
        return self.cells(STATUS)


def pack_trials(
    cohort: xr.Dataset, blueprint: Blueprint, reacting: Collection[str] | None = None
) -> Trials:
    """To score or, given the outcomes that the environment is `reacting` with, to simulate."""
    task, model = blueprint.task, blueprint.model
    seen = task.known_before(len(task.stages)) | model.inputs
    columns = seen if reacting is None else task.settings | seen
    sheet = _Sheet(cohort, blueprint, columns)
    asked = {stage.name: sheet.asked(stage) for stage in task.stages if stage.asked}
    if reacting is not None:
        sheet.reopen(asked, reacting)
    whole = scores_whole_trials(cohort, task)
    blank, matrix = sheet.blank, sheet.matrix
    found = (
        attendance.by_whole_trial(task, blank) if whole else attendance.by_stage(task, blank, asked)
    )
    attends = model.missed or (model.observer and model.observer.missed)
    matrix[:, 0] = np.where((found.follows == MISSED) & (not attends), NOTHING, found.follows)
    played = (
        np.where(trial_values(cohort, SCORED), SCORE, WATCH)[:, None]
        if has_scored(cohort)
        else SCORE
    )
    sheet.cells(STATUS)[:] = np.where(found.played, played, SKIP)
    rows = np.flatnonzero(found.played.any(axis=1) | (matrix[:, 0] != NOTHING))
    lost = {s.name: ~blank[s.name] & ~found.played[:, k] for k, s in enumerate(task.stages)}
    trials = Trials(
        matrix if len(rows) == len(matrix) else matrix[rows],
        sheet.fields,
        sheet.sizes,
        sheet.labels,
        rows,
        subject_of_row(cohort)[rows],
        sheet.gaps(found.played, whole, simulating=reacting is not None),
        {name: int(each.sum()) for name, each in lost.items() if each.any()},
    )
    _check_offers(task, trials)
    return trials


def scores_whole_trials(cohort: xr.Dataset, task: TaskSpec) -> bool:
    """A cohort read by release 0.1.0 states no rule and keeps that one, as its stored fits need."""
    return task.whole_trials or json.loads(cohort.attrs["task_spec"]).get("whole_trials", True)


class _Sheet:
    """Every row of a cohort, encoded."""

    def __init__(
        self, cohort: xr.Dataset, blueprint: Blueprint, columns: Mapping[str, Column]
    ) -> None:
        self.cohort, self.task, self.columns = cohort, blueprint.task, columns
        self.inputs = self.task.inputs | blueprint.model.inputs
        sizes = declared_sizes(cohort)
        self.labels = {
            name: labels_of(cohort, name, column, sizes)
            for name, column in columns.items()
            if not isinstance(column, Number)
        }
        self.sizes = sizes | {name: len(each) for name, each in self.labels.items()}
        self.fields = trial_fields(blueprint, columns, self.sizes)
        width = max(field.stop for field in self.fields.values())
        self.matrix = np.zeros((cohort.sizes["obs"], width))
        self.blank = {name: self._fill(name, column) for name, column in columns.items()}
        for slope in blueprint.slopes:
            for name, _ in slope.factors:
                self._require(name)
            self.cells(TERM + slope.name)[:, 0] = term_values(cohort, slope)
        for stage in self.task.stages:
            if stage.time and stage.no_go is not None:  # files give it any time, such as 0
                silent = self.cells(stage.name)[:, 0] == stage.codes.index(stage.no_go)
                self.cells(stage.time)[silent] = math.nan
                self.blank[stage.time] |= silent

    def cells(self, name: str) -> np.ndarray:
        return self.matrix[:, self.fields[name].offset : self.fields[name].stop]

    def asked(self, stage: Any) -> np.ndarray:
        """Where the data do not say, a stage was asked if it was answered."""
        column = self.task.columns[stage.asked]
        asked = ~self.blank[stage.name]
        if stage.asked in self.cohort.variables:
            labels = None
            if not isinstance(column, Number):
                labels = labels_of(self.cohort, stage.asked, column, self.sizes)
            cells, blank = encode(self.cohort, stage.asked, column, labels)
            asked = np.where(blank, asked, cells != 0)
        self.cells(ASKED + stage.name)[:, 0] = asked
        return asked

    def reopen(self, asked: Mapping[str, np.ndarray], reacting: Collection[str]) -> None:
        """A simulated subject may respond where the real one was too slow, silent or not asked."""
        for stage in self.task.stages:
            due = asked.get(stage.name, np.True_)
            reopened = self.blank[stage.name] & (~due | bool(stage.deadline))
            for name in [*stage.response, *(n for n in stage.outcomes if n in reacting)]:
                rows = reopened
                if name == stage.time and stage.no_go is not None:
                    rows = rows | (self.cells(stage.name)[:, 0] == stage.codes.index(stage.no_go))
                self.cells(name)[rows], self.blank[name] = 0, self.blank[name] & ~rows

    def gaps(self, played: np.ndarray, whole: bool, simulating: bool) -> frozenset[str]:
        """An outcome that is not required has always been the step's own to test."""
        follows, task = self.matrix[:, 0] != NOTHING, self.task
        met = dict.fromkeys(self.inputs, follows | played.any(axis=1))
        met = {name: rows for name, rows in met.items() if name in self.cohort.variables}
        gaps = set()
        for index, stage in enumerate(task.stages):
            own = [n for n, c in stage.response.items() if c.required or not whole]
            own += [name for name, column in stage.outcomes.items() if column.required]
            met |= dict.fromkeys(own, follows | played[:, index + 1 :].any(axis=1))
            for name in met.keys() & stage.response.keys():
                met[name] = met[name] | played[:, index]
            if simulating and (stage.asked or stage.deadline or stage.no_go is not None):
                gaps |= set(own)
        return frozenset(gaps | {n for n, rows in met.items() if (self.blank[n] & rows).any()})

    def _require(self, name: str) -> None:
        if name not in self.cohort.variables:
            known = [str(each) for each in self.cohort.data_vars if each not in STRUCTURE]
            raise DataError(f"The cohort has no column {name!r}. {unknown('column', name, known)}")

    def _fill(self, name: str, column: Column) -> np.ndarray:
        """Encodes a column, and says where it is blank."""
        blank, default = np.zeros(len(self.matrix), bool), getattr(column, "default", None)
        for k, header in enumerate(headers(name, column, self.sizes)):
            if column.required and name not in self.task.settings:
                self._require(header)
            cells, missing = encode(self.cohort, header, column, self.labels.get(name))
            if default is not None and name in self.inputs and not column.required:
                cells, missing = np.where(missing, default, cells), False
            self.cells(name)[:, k] = cells
            blank |= missing
        return blank


def _check_offers(task: TaskSpec, trials: Trials) -> None:
    for index, stage in enumerate(task.stages):
        if stage.offered:
            choices = trials.column(stage.name).astype(int)
            made = (choices >= 0) & (trials.status[:, index] != SKIP)
            if not trials.cells(stage.offered)[made, choices[made]].all():
                raise DataError(f"Column {stage.name!r} holds an option that was not on offer.")

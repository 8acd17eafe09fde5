"""Simulated cohorts: the model plays the task, free-running."""

import inspect
from typing import Any

import numpy as np
import xarray as xr
from numba import types

from cohortfit._base.errors import Error, unknown
from cohortfit._base.randomness import generator
from cohortfit.data.cohort import assemble, declared_sizes, natural_order, to_frame
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.diagnosis import blaming
from cohortfit.kernel.evaluation import ParameterValues, arrange, by_name
from cohortfit.kernel.likelihood import matching
from cohortfit.kernel.packing import pack_trials, plan
from cohortfit.kernel.playing import simulation_loop
from cohortfit.kernel.steps import Steps
from cohortfit.kernel.structs import state_type
from cohortfit.registry import get
from cohortfit.specs.columns import Index, Number, headers
from cohortfit.specs.model import Model
from cohortfit.specs.task import Task

DEFAULT_SUBJECTS = 30
MAX_TRIALS = 100_000_000


def simulate(
    model: str | Model,
    parameters: ParameterValues,
    *,
    subjects: int | None = None,
    trials: int | None = None,
    like: xr.Dataset | None = None,
    seed: int = 0,
    **design: Any,
) -> xr.Dataset:
    """A cohort whose responses the model made.

    Parameters
    ----------
    model
        A model or its name.
    parameters
        Each free parameter on the natural scale: a number, or one value a subject.
    subjects, trials
        The size of the task's default design. By default, as many subjects as the parameters
        have, or else 30.
    like
        A cohort whose subjects, inputs and missed trials to keep, in place of the default design.
    seed
        The same seed gives the same cohort.
    **design
        Options of the task's default design, such as ``arms=10``.
    """
    blueprint = Blueprint.of(model)
    rng, given = generator(seed, "simulate"), by_name(parameters)
    if like is None:
        like = new_design(get("task", blueprint.task), _ids(given, subjects), trials, rng, **design)
    elif subjects is not None or trials is not None or design:
        raise Error("`like` gives the whole design: leave out subjects, trials and design options.")
    simulator = Simulator(like, blueprint.model, rng)
    points, sizes, _ = arrange(given, simulator.parameters, simulator.cohort.indexes["subject"])
    if sizes:
        raise Error(f"To simulate, parameters may vary over subjects only, not {list(sizes)}.")
    if np.isnan(points).any():
        raise Error("Cannot simulate from a parameter that is NaN.")
    result = simulator.cohort_from(simulator.play(points[:, 0], rng))
    return result.assign_attrs(simulated=f"Simulated from {blueprint.model.name}, seed {seed}.")


class Simulator:
    """A model bound to a design, to play it any number of times.

    `assumption` says what was assumed about settings that the design does not record.
    """

    def __init__(self, like: xr.Dataset, model: str | Model, rng: np.random.Generator) -> None:
        self.blueprint = Blueprint.of(model)
        self.task: Task = get("task", self.blueprint.task)
        self.cohort, self.assumption = self._with_settings(matching(like, self.blueprint), rng)
        self.trials = pack_trials(self.cohort, self.task, self.task.columns)
        self.schedule = plan(self.cohort, self.blueprint, self.trials)
        self.parameters = self.schedule.parameters
        sizes = self.trials.sizes
        steps = Steps(self.blueprint, sizes, self.trials.fields, types.float64)
        world, self._world = state_type(self.blueprint, self.task.world, sizes, types.float64)
        self._loop = dispatcher(simulation_loop(steps, self.task.environment, world))
        self._initial, feedback = steps.state[1], self.trials.matrix[:, 0] != 0
        self._with_feedback = slice(None) if feedback.all() else feedback

    def play(self, values: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """New responses and outcomes for every row, at natural values (subject, parameter)."""
        matrix, schedule = self.trials.matrix.copy(), self.schedule
        with blaming(self.blueprint):
            self._loop(
                schedule.with_constants(values),
                (rng, np.empty_like(self._world), self._world),
                np.empty_like(self._initial),
                self._initial,
                schedule.first,
                schedule.segments,
                schedule.sources,
                matrix,
            )
        last, played = self.task.stages[-1].outcomes, {}
        for name, column in (self.task.responses | self.task.outcomes).items():
            shown = self._with_feedback if name in last else slice(None)
            for k, header in enumerate(headers(name, column, self.trials.sizes)):
                if header in self.cohort.variables:
                    cells = matrix[shown, self.trials.fields[name].offset + k]
                    played[header] = self._decode(name, cells, shown)
        return played

    def cohort_from(self, played: dict[str, np.ndarray]) -> xr.Dataset:
        """The design with these responses. Other trial columns described the old ones, and go."""
        sizes, split = self.trials.sizes, self.blueprint.model.variation.split
        kept = {h for name, c in self.task.columns.items() for h in headers(name, c, sizes)}
        kept |= {*self.task.order, *self.task.resets, *split.values()}
        variables = self.cohort.variables
        stale = [n for n, v in variables.items() if v.dims == ("obs",) and n not in kept]
        fresh = {name: ("obs", values, variables[name].attrs) for name, values in played.items()}
        return self.cohort.drop_vars(stale).assign(fresh)

    def _decode(self, name: str, cells: np.ndarray, shown: Any) -> np.ndarray:
        """A column in the task's own codes, blank where the design has no trial or no feedback."""
        labels, cells = self.trials.labels.get(name), np.ascontiguousarray(cells)
        if labels is not None:
            if len(cells) and not 0 <= cells.min() <= cells.max() < len(labels):
                raise Error(
                    f"Task {self.task.name!r} set {name!r} to a position outside its codes."
                )
            cells = labels[cells.astype(np.int64)]
        if len(cells) == self.cohort.sizes["obs"]:
            return cells
        text = cells.dtype == object
        column = np.full(
            self.cohort.sizes["obs"], "" if text else np.nan, object if text else float
        )
        column[self.trials.rows[shown]] = cells
        return column

    def _with_settings(
        self, cohort: xr.Dataset, rng: np.random.Generator
    ) -> tuple[xr.Dataset, str]:
        sizes = declared_sizes(cohort)
        wanted = [h for name, c in self.task.settings.items() for h in headers(name, c, sizes)]
        if self.task.assume is None or all(name in cohort.variables for name in wanted):
            return cohort, ""
        assumed = self.task.assume(to_frame(cohort), sizes, rng)
        added = {n: ("obs", np.asarray(v)) for n, v in assumed.items() if n not in cohort.variables}
        return cohort.assign(added).assign_attrs(
            assumption=self.task.assumption
        ), self.task.assumption


def new_design(
    task: Task, ids: list[str], trials: int | None, rng: np.random.Generator, **options: Any
) -> xr.Dataset:
    """A cohort on the task's default design, with placeholders for responses and outcomes."""
    if task.design is None:
        raise Error(f"Task {task.name!r} has no default design. Give a cohort as `like`.")
    known = list(inspect.signature(task.design).parameters)[3:]
    for name in options.keys() - known:
        raise Error(unknown("design option", name, known))
    trials = _count("trials", task.default_trials if trials is None else trials)
    shape = len(ids), trials
    if len(ids) * trials > MAX_TRIALS:
        raise Error(
            f"{len(ids):,} subjects by {trials:,} trials is past the limit of {MAX_TRIALS:,}."
        )
    made = {"trial": np.arange(1, trials + 1)} | dict(task.design(rng, *shape, **options))
    sizes: dict[str, int] = {}
    for name, column in task.columns.items():
        if isinstance(column, Index):
            size = int(np.max(made.get(name, 2)))
            sizes[column.dimension] = max(sizes.get(column.dimension, 2), size)
        elif isinstance(column, Number) and column.per:
            size = sum(key.rpartition("_")[0] == name for key in made)
            sizes[column.per] = max(sizes.get(column.per, 2), size)
    for name, column in (task.responses | task.outcomes).items():
        for header in headers(name, column, sizes):
            made.setdefault(header, getattr(column, "codes", [1])[0])
    for stage in task.stages:
        if stage.offered and f"{stage.offered}_1" in made:
            offers = np.broadcast_arrays(
                *(made[h] for h in headers(stage.offered, task.inputs[stage.offered], sizes))
            )
            codes = getattr(stage.response[stage.name], "codes", range(1, len(offers) + 1))
            made[stage.name] = np.asarray(codes)[np.argmax(offers, axis=0)]
    columns = {name: np.broadcast_to(values, shape).flatten() for name, values in made.items()}
    columns = {n: v.astype(object) if v.dtype.kind == "U" else v for n, v in columns.items()}
    return assemble(task, ids, np.full(len(ids), trials), columns, {}, sizes)


def _ids(given: Any, subjects: int | None) -> list[str]:
    """The subjects that the parameters name, or else s001, s002..."""
    for value in given.values():
        if isinstance(value, xr.DataArray) and "subject" in value.indexes:
            ids = value.indexes["subject"].astype(str)
            if subjects in (None, len(ids)):
                return list(ids[natural_order(ids)])
        if subjects is None and np.ndim(value) == 1:
            subjects = len(value)
    return subject_ids(_count("subjects", DEFAULT_SUBJECTS if subjects is None else subjects))


def subject_ids(count: int) -> list[str]:
    return [f"s{k + 1:0{max(3, len(str(count)))}}" for k in range(count)]


def _count(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or not 1 <= value <= MAX_TRIALS:
        raise Error(f"{name} must be a whole number from 1 to {MAX_TRIALS:,}, not {value!r}.")
    return int(value)

"""The one primitive that engines need: subjects' log-likelihoods at many parameter vectors."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numba import types

from cohortfit._base.closure import fingerprint
from cohortfit._base.errors import DataError
from cohortfit._base.parallel import slices, thread_count, thread_map
from cohortfit.data.cohort import tidy
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.diagnosis import COMPILE_ERRORS, blaming, explain
from cohortfit.kernel.lanes import lanes
from cohortfit.kernel.packing import pack_trials, plan
from cohortfit.kernel.playing import trace_columns, trace_loop
from cohortfit.kernel.scoring import SIGNATURE, scoring_loop, workspace
from cohortfit.kernel.steps import Steps
from cohortfit.kernel.vector import WIDTH
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import natural_points

# Trials times vectors in one piece of work: long enough to pay for a hand-over between threads.
PIECE = 400_000

_why_not_lanes: dict[str, str] = {}


def matching(cohort: xr.Dataset, blueprint: Blueprint) -> xr.Dataset:
    """The cohort in canonical order, once it is known to be of the model's task."""
    cohort = tidy(cohort)
    if cohort.attrs["task"] != blueprint.task.name:
        raise DataError(
            f"Model {blueprint.model.name!r} is for the task {blueprint.task.name!r}, "
            f"but the cohort was read as {cohort.attrs['task']!r}."
        )
    return cohort


class Likelihood:
    """A model, compiled and bound to a cohort.

    Attributes
    ----------
    cohort : the cohort, with subjects in canonical order
    parameters : the free parameters by name, in the order of a point's last axis
    trial_counts : each subject's number of scored trials
    why_not_lanes : None on the vector path; otherwise the line that keeps the model off it
    """

    def __init__(
        self,
        cohort: xr.Dataset,
        model: str | Model,
        threads: int | None = None,
        *,
        vectorise: bool = True,
    ) -> None:
        self.blueprint = Blueprint.of(model)
        self.cohort = matching(cohort, self.blueprint)
        self.threads = thread_count(threads)
        task = self.blueprint.task
        self.trials = pack_trials(self.cohort, task, task.known_before(len(task.stages)))
        self.schedule = plan(self.cohort, self.blueprint, self.trials)
        self.parameters = self.schedule.parameters
        self.trial_counts = np.bincount(self.trials.subject, minlength=len(self.schedule.first) - 1)
        self._bounds = np.array([p.bounds for p in self.parameters.values()]).reshape(-1, 2)
        self._vectorise = vectorise

    @property
    def why_not_lanes(self) -> str | None:
        return self._kernel[2]

    def __call__(
        self, points: np.ndarray, subjects: np.ndarray | None = None, *, natural: bool = False
    ) -> np.ndarray:
        """Log-likelihoods (subject, draw) at points (subject, draw, parameter).

        Points are on the unconstrained scale unless `natural`. `subjects` gives the position in the
        cohort of each row of points, repeats allowed. Draws cost least in multiples of 32.
        """
        count = len(self.trial_counts)
        subjects = (
            np.arange(count) if subjects is None else np.ascontiguousarray(subjects, np.int64)
        )
        points = np.asarray(points, np.float64)
        if points.ndim != 3 or points.shape[::2] != (len(subjects), len(self.parameters)):
            raise ValueError(f"Points of shape {points.shape} are not (subject, draw, parameter).")
        if len(subjects) and not 0 <= subjects.min() <= subjects.max() < count:
            raise ValueError("A subject's position is outside the cohort.")
        kernel, initial, _ = self._kernel
        bounds = np.full_like(self._bounds, np.inf) * [-1, 1] if natural else self._bounds
        fixed = bounds, self.schedule.constants, initial, *self._schedule_arrays
        result = np.empty(points.shape[:2])

        def run(part: slice) -> None:
            space = workspace(len(bounds) + len(self.schedule.constants), initial)
            kernel(points[part], subjects[part], result[part], space, *fixed)

        costs = self.trial_counts[subjects] * max(points.shape[1], WIDTH)
        budget = PIECE if self.threads > 1 else 100 * PIECE
        with blaming(self.blueprint):
            if costs.sum() <= budget:
                run(slice(None))
            else:
                thread_map(
                    run,
                    slices(costs, max(budget, min(costs.sum() / 32, 100 * PIECE))),
                    self.threads,
                )
        return result

    def natural(self, points: np.ndarray) -> np.ndarray:
        """Points (..., parameter) on the natural scale."""
        return natural_points(self.parameters, points)

    def trace(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """What the model computed on each row, at natural values (subject, parameter).

        For each stage `r`: `r.log_likelihood`, and `r.value` and `r.probability` with an entry an
        option. Each state is as it stood before the trial, and each latent as the trial set it.
        Rows that are not scored hold NaN.
        """
        steps = self._steps(types.float64)
        (record, initial), starts = steps.state, trace_columns(steps)
        states, latent = self.blueprint.model.state, np.zeros(len(initial), bool)
        for name, field in record.fields.items():
            latent[field.offset : field.stop] = states[name].kind == "latent"
        scored = np.full((len(self.trials.rows), starts[-1] + 2 * len(initial)), np.nan)
        with blaming(self.blueprint):
            dispatcher(trace_loop(steps))(
                self.schedule.with_constants(values),
                (scored, 0, latent),
                np.empty_like(initial),
                initial,
                *self._schedule_arrays,
            )

        def rows(start: int, stop: int, shape: tuple[int, ...]) -> np.ndarray:
            whole = np.full((self.cohort.sizes["obs"], *shape), np.nan)
            whole[self.trials.rows] = scored[:, start:stop].reshape(len(scored), *shape)
            return whole

        traced = {}
        for index, stage in enumerate(self.blueprint.task.stages):
            at, options = starts[index] + 1, steps.options(index)
            traced[f"{stage.name}.log_likelihood"] = rows(at - 1, at, ())
            traced[f"{stage.name}.value"] = rows(at, at + options, (options,))
            if stage.observes == "choice":
                traced[f"{stage.name}.probability"] = rows(
                    at + options, starts[index + 1], (options,)
                )
        for name, field in record.fields.items():
            at = starts[-1] + len(initial) * (states[name].kind == "latent")
            traced[name] = rows(at + field.offset, at + field.stop, field.shape)
        return traced

    @property
    def _schedule_arrays(self) -> tuple[np.ndarray, ...]:
        return (
            self.schedule.first,
            self.schedule.segments,
            self.schedule.sources,
            self.trials.matrix,
        )

    def _steps(self, number: types.Type) -> Steps:
        return Steps(self.blueprint, self.trials.sizes, self.trials.fields, number)

    @cached_property
    def _kernel(self) -> tuple[Any, np.ndarray, str | None]:
        """The compiled loop and its initial state: on lanes if the step allows, else on floats."""
        reason = "The vector path was switched off."
        if self._vectorise:
            steps = self._steps(lanes)
            loop = scoring_loop(steps)
            if not _why_not_lanes or fingerprint(loop) not in _why_not_lanes:
                try:
                    return dispatcher(loop, SIGNATURE), steps.state[1], None
                except COMPILE_ERRORS as error:
                    _why_not_lanes[fingerprint(loop)] = explain(error)
            reason = _why_not_lanes[fingerprint(loop)]
        steps = self._steps(types.float64)
        with blaming(self.blueprint):
            return dispatcher(scoring_loop(steps), SIGNATURE), steps.state[1], reason

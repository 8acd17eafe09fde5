"""A model of one task, bound to its trials: what scoring, tracing and playing start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import xarray as xr
from numba import types

from cohortfit._base.errors import DataError
from cohortfit.data.cohort import tidy
from cohortfit.data.several_tasks import part_of
from cohortfit.kernel.attendance import SCORE
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.diagnosis import blaming
from cohortfit.kernel.observing import observing, observing_loop
from cohortfit.kernel.packing import pack_trials
from cohortfit.kernel.records import as_table, borrowed, width
from cohortfit.kernel.schedule import plan
from cohortfit.kernel.steps import Step, Steps, plain
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import natural_points, plain_name


def matching(cohort: xr.Dataset, blueprint: Blueprint) -> xr.Dataset:
    """The cohort in canonical order, once it is known to be of the model's task."""
    cohort = tidy(cohort)
    if cohort.attrs["task"] != blueprint.task.name:
        raise DataError(
            f"Model {blueprint.model.name!r} is for the task {blueprint.task.name!r}, "
            f"but the cohort was read as {cohort.attrs['task']!r}."
        )
    return cohort


class Bound:
    """To score the cohort's responses or, given `reacting`, to make new ones: see `pack_trials`."""

    def __init__(
        self, cohort: xr.Dataset, blueprint: Blueprint, reacting: Collection[str] | None = None
    ) -> None:
        self.cohort, self.blueprint, self.scoring = cohort, blueprint, reacting is None
        self.trials = pack_trials(cohort, blueprint, reacting)
        self.schedule = plan(cohort, blueprint, self.trials)
        if self.scoring:
            self._check_times()
        if self.scoring and blueprint.model.observer:
            observer = observing(self.steps(plain))
            with blaming(blueprint):
                loop = dispatcher(observing_loop(observer))
                loop(observer.memory, self.schedule.segments, self.trials.matrix)

    def steps(self, number: types.Type) -> Steps:
        filtering = self.scoring and self.blueprint.noisy
        copies = self.blueprint.model.particles // width(number) if filtering else 1
        return Steps(self.blueprint, self.trials, number, copies)

    def run(
        self, loop: Any, steps: Steps, values: np.ndarray, carry: Any, matrix: np.ndarray,
        subjects: slice = slice(None),
    ) -> None:  # fmt: skip
        """A compiled `for_each_subject`, at natural values (subject, parameter)."""
        schedule = self.schedule
        with blaming(self.blueprint):
            loop(
                schedule.with_constants(values)[subjects],
                carry,
                np.empty(steps.room(schedule.sources)),
                steps.state[1],
                schedule.first[subjects.start :],
                schedule.segments,
                schedule.sources,
                matrix,
            )

    def on_every_row(self, values: np.ndarray, blank: Any = np.nan) -> np.ndarray:
        """Values for the model's trials, spread over all the cohort's rows."""
        shape = self.cohort.sizes["obs"], *values.shape[1:]
        whole = np.full(shape, blank, values.dtype)
        whole[self.trials.rows] = values
        return whole

    def _check_times(self) -> None:
        pairs = zip(self.blueprint.task.stages, self.blueprint.links, strict=True)
        for index, (stage, link) in enumerate(pairs):
            if stage.time and stage.time in self.trials.gaps and not link.cumulative:
                chose = (self.trials.status[:, index] == SCORE) & (
                    self.trials.column(stage.name) >= 0
                )
                if count := (chose & np.isnan(self.trials.column(stage.time))).sum():
                    raise self.blueprint.error(
                        f"cannot score the {count:,} choices whose {stage.time!r} is blank: link "
                        f"{link.name!r} has no `cumulative`. If those times were lost by chance, "
                        "give the task `whole_trials=True` to leave the trials out."
                    )


B = TypeVar("B", bound=Bound)


class Parts(ABC, Generic[B]):
    """A model on a cohort, as one `Bound` for each task. Most models have just one."""

    def __init__(self, cohort: xr.Dataset, model: str | Model) -> None:
        self.blueprint = Blueprint.of(model)
        self.cohort = matching(cohort, self.blueprint)
        self.parts: dict[str, B] = {}  # by the prefix that its names have in the whole
        self._rows: dict[str, Any] = {}
        for prefix, blueprint in self.blueprint.parts.items():
            self._rows[prefix], own = (
                part_of(self.cohort, blueprint.task.name) if prefix else (slice(None), self.cohort)
            )
            self.parts[prefix] = self._bind(own, blueprint)
        found = {n: p for part in self.parts.values() for n, p in part.schedule.parameters.items()}
        order = list(self.blueprint.free)
        self.parameters = {
            n: found[n] for n in sorted(found, key=lambda n: order.index(plain_name(n)))
        }

    @abstractmethod
    def _bind(self, cohort: xr.Dataset, blueprint: Blueprint) -> B: ...

    def natural(self, points: np.ndarray) -> np.ndarray:
        """Points (..., parameter) on the natural scale."""
        return natural_points(self.parameters, points)

    def own_points(self, part: Bound, points: np.ndarray) -> np.ndarray:
        """The parameters that one part reads, from points (..., parameter)."""
        names, own = list(self.parameters), list(part.schedule.parameters)
        return points if own == names else points[..., [names.index(name) for name in own]]

    def gathered(self, columns: Callable[[B], Mapping[str, Any]]) -> dict[str, np.ndarray]:
        """Each part's arrays over its own rows, under their whole names and over every row."""
        if "" in self.parts:
            return dict(columns(self.parts[""]))
        found = {}
        for prefix, part in self.parts.items():
            for name, values in columns(part).items():
                blank = {"O": "", "b": False}.get(values.dtype.kind, np.nan)
                shape = self.cohort.sizes["obs"], *values.shape[1:]
                found[prefix + name] = np.full(shape, blank, object if blank == "" else None)
                found[prefix + name][self._rows[prefix]] = values
        return found


def for_each_subject(walk: Step) -> Step:
    def each_subject(
        values: Any, carry: Any, space: Any,
        initial: Any, first: Any, segments: Any, sources: Any, trials: Any,
    ) -> None:  # fmt: skip
        memory = as_table(plain, space, 0, len(space))
        carried = borrowed(carry)
        for i in range(len(values)):
            own = segments[first[i] : first[i + 1]]
            carried = walk(values[i], memory, initial, own, sources, trials, carried)

    return each_subject

"""A model on the bench: a design, plausible subjects, and what they do on it."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.randomness import generator
from cohortfit.data.cohort import tidy
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.kernel.simulation import Simulator, new_design, subject_ids
from cohortfit.registry import get
from cohortfit.specs.columns import Code, Column, Number, headers
from cohortfit.specs.model import Model
from cohortfit.specs.task import Task

SUBJECTS = 40
SPREAD = 0.5  # of the simulated subjects, as a share of each prior's sd


class Bench:
    """Each part is made when a check first asks for it, so that check reports its faults."""

    def __init__(
        self, model: Model, cohort: xr.Dataset | None, seed: int, threads: int | None
    ) -> None:
        self.model, self.given, self.seed, self.threads = model, cohort, seed, threads

    def rng(self, purpose: str) -> np.random.Generator:
        return generator(self.seed, "check", purpose)

    @cached_property
    def blueprint(self) -> Blueprint:
        return Blueprint.of(self.model)

    @cached_property
    def unplayed(self) -> Likelihood:
        """On the user's cohort, or else on a design in which the response never changes."""
        task = get("task", self.blueprint.task)
        if self.given is not None and self.given.attrs["task"] == task.name:
            return Likelihood(self.given, self.model, self.threads)
        designed = task if task.design else with_arbitrary_design(task)
        design = new_design(designed, subject_ids(SUBJECTS), None, self.rng("design"))
        later = np.arange(design.sizes["obs"]) % task.default_trials >= task.default_trials / 2
        absent = set(self.model.variation.split.values()) - set(design.variables)
        design = design.assign(dict.fromkeys(absent, ("obs", 1 + later)))
        return Likelihood(design, self.model, self.threads)

    @cached_property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """Each free parameter's mean and sd, on the unconstrained scale."""
        priors = [parameter.prior for parameter in self.unplayed.parameters.values()]
        return np.array([p.mean for p in priors]), np.array([p.sd for p in priors])

    @cached_property
    def truth(self) -> np.ndarray:
        """The simulated subjects' parameters, on the unconstrained scale."""
        mean, sd = self.prior
        shape = min(SUBJECTS, len(self.unplayed.trial_counts)), len(mean)
        return mean + SPREAD * sd * self.rng("subjects").standard_normal(shape)

    @cached_property
    def played(self) -> Likelihood:
        """On the responses of the simulated subjects."""
        rng, design = self.rng("play"), tidy(self.unplayed.cohort.isel(subject=slice(SUBJECTS)))
        simulator = Simulator(design, self.model, rng)
        cohort = simulator.cohort_from(simulator.play(self.unplayed.natural(self.truth), rng))
        return Likelihood(cohort, self.model, self.threads)

    @cached_property
    def trace(self) -> dict[str, np.ndarray]:
        """What the model computed on each scored trial of the simulation."""
        whole = self.played.trace(self.played.natural(self.truth))
        return {name: values[self.played.trials.rows] for name, values in whole.items()}

    def values_at(self, point: np.ndarray) -> str:
        natural = zip(self.played.parameters, self.played.natural(point), strict=True)
        return ", ".join(f"{name}={value:.6g}" for name, value in natural)


def with_arbitrary_design(task: Task) -> Task:
    """The task with every column drawn at random from what it allows, and all options on offer."""

    def design(rng: np.random.Generator, subjects: int, trials: int) -> dict[str, Any]:
        sizes = {c.per: 2 for c in task.columns.values() if isinstance(c, Number) and c.per}
        offers = {stage.offered for stage in task.stages}
        return {
            header: 1 if name in offers else rng.choice(_allowed(column), (subjects, trials))
            for name, column in task.columns.items()
            for header in headers(name, column, sizes)
        }

    return task.model_copy(update={"design": design})


def _allowed(column: Column) -> Any:
    if not isinstance(column, Number):
        return column.codes if isinstance(column, Code) else (1, 2)
    upper = (column.lower or 0) + 1 if column.upper is None else column.upper
    lower = upper - 1 if column.lower is None else column.lower
    return column.values or np.linspace(lower, upper, 11)[1:-1]

"""What a model expects of each response, given the subject's real history."""

from typing import Any

import numpy as np
from numba import types

from cohortfit._base.randomness import generator
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.diagnosis import blaming
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.kernel.playing import for_each_subject, plain, responder
from cohortfit.kernel.records import scratch
from cohortfit.kernel.steps import Step, Steps

DRAWS = 399  # so that a response has 400 ranks, which divide evenly into tenths


def forecast(likelihood: Likelihood, values: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """`Likelihood.trace`, completed for the responses whose link gives only a density.

    Those are drawn from the link, for a `probability` of each option and for the `quantile` at
    which the subject's number or time lies.
    """
    traced, stages = likelihood.trace(values), likelihood.blueprint.task.stages
    if all(stage.observes == "choice" for stage in stages):
        return traced
    tallies = _tallies(likelihood, values, seed)
    for index, stage in enumerate(stages):
        if stage.observes == "choice_and_time":
            options = traced[f"{stage.name}.value"].shape[1]
            traced[f"{stage.name}.probability"] = tallies[:, index, 1 : 1 + options] / DRAWS
        if stage.observes != "choice":
            traced[f"{[*stage.response][-1]}.quantile"] = (tallies[:, index, 0] + 0.5) / (DRAWS + 1)
    return traced


def _tallies(likelihood: Likelihood, values: np.ndarray, seed: int) -> np.ndarray:
    """(row, stage, tally): the draws below the subject's number, then the draws of each option."""
    trials, schedule = likelihood.trials, likelihood.schedule
    steps = Steps(likelihood.blueprint, trials.sizes, trials.fields, types.float64)
    stages, initial = range(len(likelihood.blueprint.links)), steps.state[1]
    scored = np.zeros((len(trials.rows), len(stages), 1 + max(map(steps.options, stages))))
    walk = steps.walk([_visit(steps, index) for index in stages], finish=_next_row)
    with blaming(likelihood.blueprint):
        dispatcher(for_each_subject(walk))(
            schedule.with_constants(values),
            (scored, 0, generator(seed, "forecast")),
            np.empty_like(initial),
            initial,
            schedule.first,
            schedule.segments,
            schedule.sources,
            trials.matrix.copy(),
        )
    tallies = np.full((likelihood.cohort.sizes["obs"], *scored.shape[1:]), np.nan)
    tallies[trials.rows] = scored
    return tallies


def _visit(steps: Steps, index: int) -> Step:
    appraise, respond, options = (
        steps.appraise(index),
        responder(steps, index),
        steps.options(index),
    )
    observes, first = steps.blueprint.links[index].observes, steps.response_offset(index)
    last, chooses = first + (observes == "choice_and_time"), observes != "number"

    def visit(p: Any, state: Any, row: Any, carry: Any) -> Any:
        tallies, t, rng = carry
        values = appraise(p, state, row, scratch(plain, options))
        choice, number = row[first], row[last]
        for _ in range(DRAWS):
            respond(p, values, row, rng)
            tallies[t, index, 0] += row[last] < number or (
                row[last] == number and rng.random() < 0.5
            )
            if chooses:
                tallies[t, index, 1 + int(row[first])] += 1
        row[first], row[last] = choice, number
        return carry

    return visit


def _next_row(state: Any, carry: Any) -> Any:
    return carry[0], carry[1] + 1, carry[2]


def positions(likelihood: Likelihood, name: str) -> np.ndarray:
    """A discrete column on the scored rows, as the model sees it."""
    trials = likelihood.trials
    return trials.matrix[:, trials.fields[name].offset].astype(int)

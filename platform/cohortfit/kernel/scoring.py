"""The likelihood loop: one pass over a subject's trials for a whole vector of parameter sets."""

from typing import Any

import numpy as np
from numba import types

from cohortfit._base.maths import anywhere, log, where
from cohortfit.kernel.attendance import WATCH
from cohortfit.kernel.filtering import add_to_weight, filtered
from cohortfit.kernel.records import as_table, width
from cohortfit.kernel.stages import StageSteps
from cohortfit.kernel.steps import Step, Steps, plain
from cohortfit.kernel.vector import WIDTH
from cohortfit.specs.parameter import to_natural


def _array(element: types.Type, dimensions: int, layout: str = "C") -> types.Array:
    return types.Array(element, dimensions, layout, readonly=True)


SIGNATURE = (
    _array(types.float64, 3, "A"),  # points
    _array(types.int64, 1),  # subjects
    types.float64[:, ::1],  # result
    types.float64[::1],  # space, from `workspace`
    _array(types.float64, 2),  # bounds
    _array(types.float64, 1),  # constants
    _array(types.float64, 1),  # initial
    _array(types.int64, 1),  # first
    _array(types.int64, 2),  # segments
    _array(types.int64, 2),  # sources
    _array(types.float64, 2),  # trials
    types.int64,  # stream, for a particle filter
)


def workspace(parameters: int, room: int) -> np.ndarray:
    """Room for the parameters, a result and the state, with slack to start on a cache line."""
    return np.empty((parameters + 1) * WIDTH + room + 8)


def _visit(stage: StageSteps) -> Step:
    score, status = stage.score(), 1 + stage.index

    def multiply(p: Any, values: Any, row: Any, carry: Any) -> Any:
        """A running product stands in for a logarithm on every trial."""
        before, total = carry
        factor, exponent = score(p, values, row)
        product, total = before * factor, total + exponent
        spent = (product < 1e-280) | (product > 1e280)
        if anywhere(spent):
            total = where(spent, total + log(before) + log(factor), total)
            product = where(spent, 1.0, product)
        return product, total

    if (stage.steps.trials.status[:, stage.index] == WATCH).any():
        return stage.recorded(
            lambda p, values, row, carry: (
                carry if row[status] == WATCH else multiply(p, values, row, carry)
            )
        )
    return stage.recorded(multiply)


def _exact(steps: Steps, visits: list[Step]) -> Step:
    walk = steps.walk(steps.trial(visits))
    return lambda natural, memory, initial, segments, sources, trials, carry, stream: _total(
        walk(natural, memory, initial, segments, sources, trials, carry)
    )


def _total(carry: Any) -> Any:
    return carry[1] + log(carry[0])


def _estimate(steps: Steps, visits: list[Step]) -> Step:
    add, trial = add_to_weight(steps), steps.trial(visits)

    def particle(p: Any, memory: Any, row: Any, unit: Any) -> Any:
        add(memory, _total(trial(p, memory, row, unit)))
        return unit

    run = filtered(steps, particle)
    return lambda natural, memory, initial, segments, sources, trials, carry, stream: run(
        natural, memory, initial, segments, sources, trials, carry, stream
    )[1]


def scoring_loop(steps: Steps) -> Step:
    """A function of `SIGNATURE` that fills `result[i, m]` for `subjects[i]` at `points[i, m]`."""
    visits, noisy = [_visit(each) for each in StageSteps.each(steps)], steps.blueprint.noisy
    evaluate = _estimate(steps, visits) if noisy else _exact(steps, visits)
    number, lanes = steps.number, width(steps.number)
    batch = 1 if noisy else lanes  # a filter's lanes hold particles, all at one point

    def log_likelihoods(
        points: Any, subjects: Any, result: Any, space: Any, bounds: Any, constants: Any,
        initial: Any, first: Any, segments: Any, sources: Any, trials: Any, stream: int,
    ) -> None:  # fmt: skip
        _, draws, free = points.shape
        slots = free + len(constants) + 1
        aligned = -(np.int64(space.ctypes.data) // 8) % 8
        natural = as_table(number, space, aligned, slots)
        cells = as_table(plain, space, aligned, slots * lanes)
        used = aligned + slots * lanes
        memory = as_table(plain, space, used, len(space) - used)
        for k in range(len(constants)):
            natural[free + k] = constants[k]
        for i in range(len(subjects)):
            own = segments[first[subjects[i]] : first[subjects[i] + 1]]
            for start in range(0, draws, batch):
                for k in range(free):
                    for lane in range(lanes):
                        draw = min(start + lane % batch, draws - 1)
                        cells[k * lanes + lane] = points[i, draw, k]
                for k in range(free):
                    natural[k] = to_natural(natural[k], bounds[k, 0], bounds[k, 1])
                natural[slots - 1] = 0.0
                carry = natural[slots - 1] + 1.0, natural[slots - 1]
                total = evaluate(natural, memory, initial, own, sources, trials, carry, stream)
                natural[slots - 1] = total
                for lane in range(min(batch, draws - start)):
                    result[i, start + lane] = cells[(slots - 1) * lanes + lane]

    return log_likelihoods

"""The likelihood loop: one pass over a subject's trials for a whole vector of parameter sets."""

import math
from typing import Any

import numpy as np
from numba import types

from cohortfit._base.maths import anywhere, log, where
from cohortfit.kernel.attendance import WATCH
from cohortfit.kernel.filtering import add_to_weight, filtered
from cohortfit.kernel.lanes import split_exponent
from cohortfit.kernel.records import as_table, get_lane, set_lane, width
from cohortfit.kernel.stages import StageSteps
from cohortfit.kernel.steps import Step, Steps, plain
from cohortfit.specs.parameter import to_natural

LN2 = math.log(2)


def _array(element: types.Type, dimensions: int, layout: str = "C") -> types.Array:
    return types.Array(element, dimensions, layout, readonly=True)


def signature(number: types.Type) -> tuple[types.Type, ...]:
    return (
        _array(getattr(number, "element", number), 3, "A"),  # points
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


def workspace(number: types.Type, parameters: int, room: int) -> np.ndarray:
    """Room for the parameters, a result and the state, with slack to start on a cache line."""
    return np.empty((parameters + 1) * width(number) + room + 8)


def _rescued(before: Any, total: Any, factor: Any, exponent: Any) -> Any:
    """A running product stands in for a logarithm on every trial, until it nears its limits."""
    product, total = before * factor, total + exponent
    spent = product * (1e280 - product) < 1.0  # outside 1e-280 to 1e280, in one comparison
    if anywhere(spent):
        total = where(spent, total + log(before) + log(factor), total)
        product = where(spent, 1.0, product)
    return product, total


def _rescaled(before: Any, total: Any, factor: Any, exponent: Any) -> Any:
    """In single precision the limits are always near. A total to base 2 adds exactly."""
    product, halvings = split_exponent(before * factor)
    return product, total + (halvings + exponent * (1 / LN2))


def _is_single(number: types.Type) -> bool:
    return getattr(number, "element", None) == types.float32


def _visit(stage: StageSteps) -> Step:
    score, status = stage.score(), 1 + stage.index
    times = _rescaled if _is_single(stage.steps.number) else _rescued

    def multiply(p: Any, values: Any, row: Any, carry: Any) -> Any:
        factor, exponent = score(p, values, row)
        return times(carry[0], carry[1], factor, exponent)

    if (stage.steps.trials.status[:, stage.index] == WATCH).any():
        return stage.recorded(
            lambda p, values, row, carry: (
                carry if row[status] == WATCH else multiply(p, values, row, carry)
            )
        )
    return stage.recorded(multiply)


def _exact(steps: Steps, visits: list[Step]) -> Step:
    walk, base = steps.walk(steps.trial(visits)), LN2 if _is_single(steps.number) else 1.0
    return lambda natural, memory, initial, segments, sources, trials, carry, stream: _total(
        walk(natural, memory, initial, segments, sources, trials, carry), base
    )


def _total(carry: Any, base: float) -> Any:
    return carry[1] * base + log(carry[0])


def _estimate(steps: Steps, visits: list[Step]) -> Step:
    add, trial = add_to_weight(steps), steps.trial(visits)

    def particle(p: Any, memory: Any, row: Any, unit: Any) -> Any:
        add(memory, _total(trial(p, memory, row, unit), 1.0))
        return unit

    run = filtered(steps, particle)
    return lambda natural, memory, initial, segments, sources, trials, carry, stream: run(
        natural, memory, initial, segments, sources, trials, carry, stream
    )[1]


def scoring_loop(steps: Steps) -> Step:
    """A function of `signature` that fills `result[i, m]` for `subjects[i]` at `points[i, m]`."""
    visits, noisy = [_visit(each) for each in StageSteps.each(steps)], steps.blueprint.noisy
    evaluate = _estimate(steps, visits) if noisy else _exact(steps, visits)
    number, lanes, cells = steps.number, getattr(steps.number, "count", 1), width(steps.number)
    batch = 1 if noisy else lanes  # a filter's lanes hold particles, all at one point

    def log_likelihoods(
        points: Any, subjects: Any, result: Any, space: Any, bounds: Any, constants: Any,
        initial: Any, first: Any, segments: Any, sources: Any, trials: Any, stream: int,
    ) -> None:  # fmt: skip
        _, draws, free = points.shape
        slots = free + len(constants) + 1
        aligned = -(np.int64(space.ctypes.data) // 8) % 8
        natural = as_table(number, space, aligned, slots)
        used = aligned + slots * cells
        memory = as_table(plain, space, used, len(space) - used)
        for k in range(len(constants)):
            natural[free + k] = constants[k]
        results, done = as_table(plain, result, 0, result.size), 0
        while done < result.size:
            row, draw, taken = done // draws, done % draws, 1
            subject = subjects[row]
            if batch == lanes and draw + lanes <= draws:
                for k in range(free):
                    for lane in range(lanes):
                        set_lane(natural, k, lane, points[row, np.uint64(draw + lane), k])
                taken = lanes
            else:  # neighbouring rows of one subject share a pass, and the last point fills it up
                for lane in range(lanes):
                    for k in range(free):
                        set_lane(natural, k, lane, points[row, draw, k])
                    if taken < batch and draw + 1 < draws:
                        draw, taken = draw + 1, taken + 1
                    elif taken < batch and row + 1 < len(subjects) and subjects[row + 1] == subject:
                        row, draw, taken = row + 1, 0, taken + 1
            for k in range(free):
                natural[k] = to_natural(natural[k], bounds[k, 0], bounds[k, 1])
            natural[slots - 1] = 0.0
            carry = natural[slots - 1] + 1.0, natural[slots - 1]
            own = segments[first[subject] : first[subject + 1]]
            total = evaluate(natural, memory, initial, own, sources, trials, carry, stream)
            natural[slots - 1] = total
            for lane in range(taken):
                results[done + lane] = get_lane(natural, slots - 1, lane)
            done += taken

    return log_likelihoods

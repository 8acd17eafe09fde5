"""The likelihood loop: one pass over a subject's trials for a whole vector of parameter sets."""

from typing import Any

import numpy as np
from numba import types

from cohortfit._base.maths import anywhere, log, where
from cohortfit.kernel.records import as_table, scratch, width
from cohortfit.kernel.steps import Step, Steps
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
)


def workspace(parameters: int, initial: np.ndarray) -> np.ndarray:
    """Room for the parameters, a result and the state, with slack to start on a cache line."""
    return np.empty((parameters + 1) * WIDTH + len(initial) + 8)


def _visit(steps: Steps, index: int) -> Step:
    appraise, score = steps.appraise(index), steps.score(index)
    number, options = steps.number, steps.options(index)

    def visit(p: Any, state: Any, row: Any, carry: Any) -> Any:
        """A running product stands in for a logarithm on every trial."""
        before, total = carry
        factor, exponent = score(p, appraise(p, state, row, scratch(number, options)), row)
        product, total = before * factor, total + exponent
        spent = (product < 1e-280) | (product > 1e280)
        if anywhere(spent):
            total = where(spent, total + log(before) + log(factor), total)
            product = where(spent, 1.0, product)
        return product, total

    return visit


def scoring_loop(steps: Steps) -> Step:
    """A function of `SIGNATURE` that fills `result[i, m]` for `subjects[i]` at `points[i, m]`."""
    walk = steps.walk([_visit(steps, index) for index in range(len(steps.blueprint.links))])
    number, lanes, plain = steps.number, width(steps.number), types.float64

    def log_likelihoods(
        points: Any, subjects: Any, result: Any, space: Any, bounds: Any, constants: Any,
        initial: Any, first: Any, segments: Any, sources: Any, trials: Any,
    ) -> None:  # fmt: skip
        _, draws, free = points.shape
        slots = free + len(constants) + 1
        aligned = -(np.int64(space.ctypes.data) // 8) % 8
        natural = as_table(number, space, aligned, slots)
        cells = as_table(plain, space, aligned, slots * lanes)
        memory = as_table(plain, space, aligned + slots * lanes, len(initial))
        for k in range(len(constants)):
            natural[free + k] = constants[k]
        for i in range(len(subjects)):
            own = segments[first[subjects[i]] : first[subjects[i] + 1]]
            for start in range(0, draws, lanes):
                for k in range(free):
                    for lane in range(lanes):
                        cells[k * lanes + lane] = points[i, min(start + lane, draws - 1), k]
                for k in range(free):
                    natural[k] = to_natural(natural[k], bounds[k, 0], bounds[k, 1])
                natural[slots - 1] = 0.0
                carry = natural[slots - 1] + 1.0, natural[slots - 1]
                product, total = walk(natural, memory, initial, own, sources, trials, carry)
                natural[slots - 1] = total + log(product)
                for lane in range(min(lanes, draws - start)):
                    result[i, start + lane] = cells[(slots - 1) * lanes + lane]

    return log_likelihoods

"""A particle filter over a model's `Noise` (Gordon, Salmond and Smith 1993), a particle a lane.

Its estimate of the likelihood is unbiased. Its random stream is seeded by the parameter vector and
the subject's responses: a point always gets the same estimate, and two points' errors are
independent. So they average out in importance sampling, whose own error then includes them.
"""

import math
from typing import Any

import numpy as np

from cohortfit._base.maths import cos, exp, log, sqrt
from cohortfit.kernel.records import as_table, scratch, width
from cohortfit.kernel.steps import Step, Steps, plain
from cohortfit.kernel.structs import WEIGHT

GOLDEN, FIRST, SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def mixed(key: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    key = (key ^ (key >> np.uint64(30))) * FIRST
    key = (key ^ (key >> np.uint64(27))) * SECOND
    return key ^ (key >> np.uint64(31))


def uniform(key: Any, count: int) -> float:
    """The stream's number at this count, strictly between 0 and 1."""
    return (np.int64(mixed(key + GOLDEN * np.uint64(count)) >> np.uint64(12)) + 0.5) * 2.0**-52


def absorbed(key: Any, number: float) -> Any:
    """In single precision, so that a number which differs by rounding gives the same stream."""
    return mixed(key + GOLDEN + np.uint64(np.float32(number + 0.0).view(np.uint32)))


def add_to_weight(steps: Steps) -> Step:
    """`add(state, log_likelihood)`, which each particle's trial must call."""
    number, at = steps.number, steps.state[0].fields[WEIGHT].offset

    def add(state: Any, log_likelihood: Any) -> None:
        as_table(number, state, at, 1)[0] += log_likelihood

    return add


def filtered(steps: Steps, trial: Step) -> Step:
    """As `steps.walk(trial)` with every particle, but it returns (carry, log-likelihood).

    It takes a `stream` last. Any but 0 gives all points the same random numbers.
    """
    number, copies, lanes = steps.number, steps.copies, width(steps.number)
    size, spans, reweigh = len(steps.state[1]), steps.cells_of("noise"), _reweigher(steps)
    columns, fields = steps.trials.matrix.shape[1], steps.trials.fields
    responses = tuple(fields[name].offset for name in steps.blueprint.task.responses)

    def every_particle(p: Any, memory: Any, row: Any, carried: Any) -> Any:
        carry, total, key = carried
        pair = scratch(number, 2)
        cells = as_table(plain, pair, 0, 2 * lanes)
        for copy in range(copies):
            for first, stop in spans:
                for at in range(first, stop, lanes):
                    key = mixed(key + GOLDEN)
                    for lane in range(2 * lanes):
                        cells[lane] = uniform(key, lane + 2)
                    normal = sqrt(-2.0 * log(pair[0])) * cos(math.pi * pair[1])
                    as_table(number, memory, copy * size + at, 1)[0] = normal
            carry = trial(p, as_table(plain, memory, copy * size, size), row, carry)
        return carry, total + reweigh(memory, uniform(key, 0)), key

    walk = steps.walk(every_particle)

    def run(
        natural: Any, memory: Any, initial: Any, segments: Any,
        sources: Any, trials: Any, carry: Any, stream: int,
    ) -> Any:  # fmt: skip
        key, values = np.uint64(stream), as_table(plain, natural, 0, len(natural) * lanes)
        for segment in range(len(segments)):
            for slot in range(0 if stream else sources.shape[1]):
                key = absorbed(key, values[sources[segments[segment, 2], slot] * lanes])
            for t in range(segments[segment, 0], segments[segment, 1]):
                for at in responses:
                    cell = as_table(plain, trials, t * columns, columns)[at]
                    key = absorbed(key, 0.0 if math.isnan(cell) else cell)
        return walk(natural, memory, initial, segments, sources, trials, (carry, 0.0, key))[:2]

    return run


def _reweigher(steps: Steps) -> Step:
    """`reweigh(memory, u)`: the log of the mean weight, which it then makes 1.

    Once the weights are worth less than half the particles, it resamples them systematically.
    """
    number, copies, lanes = steps.number, steps.copies, width(steps.number)
    record, size, count = steps.state[0], len(steps.state[1]), steps.copies * lanes
    at = record.fields[WEIGHT].offset
    own = max(field.stop for field in record.fields.values() if field.element == number)

    def resample(memory: Any, weights: Any, spacing: float, u: float) -> None:
        """In place: the extra children of some take the places of those that have none."""
        running, drawn, free = 0.0, 0, 0
        for j in range(count):
            running += weights[j]
            reached = count if j == count - 1 else min(math.ceil(running / spacing - u), count)
            weights[j], drawn = reached - drawn, reached
        for j in range(count):
            for _ in range(1, int(weights[j])):
                while weights[free]:
                    free += 1
                source, target = j // lanes * size + j % lanes, free // lanes * size + free % lanes
                for cell in range(0, own, lanes):
                    memory[target + cell] = memory[source + cell]
                free += 1

    def reweigh(memory: Any, u: float) -> float:
        blocks, top = scratch(number, copies), -math.inf
        weights = as_table(plain, blocks, 0, count)
        for copy in range(copies):
            blocks[copy] = as_table(number, memory, copy * size + at, 1)[0]
        for j in range(count):
            top = weights[j] if weights[j] > top else top
        top = top if top > -math.inf else 0.0
        for copy in range(copies):
            blocks[copy] = exp(blocks[copy] - top)
        total = squares = 0.0
        for j in range(count):
            total, squares = total + weights[j], squares + weights[j] * weights[j]
        log_mean, uneven = top + log(total / count), total * total < 0.5 * count * squares
        if uneven:
            resample(memory, weights, total / count, u)
        for copy in range(copies):
            weight = as_table(number, memory, copy * size + at, 1)
            weight[0] = weight[0] - log_mean if total > 0 and not uneven else 0.0
        return log_mean

    return reweigh

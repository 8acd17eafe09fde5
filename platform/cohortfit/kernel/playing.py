"""The two float64 loops: the model plays the task, or replays a subject and reports what it saw."""

import math
from typing import Any

import numpy as np
from numba import types

from cohortfit.kernel.records import Record, as_record, as_table, borrowed, scratch
from cohortfit.kernel.steps import Step, Steps
from cohortfit.specs.base import Function

plain = types.float64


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


def _draw_by_score(score: Function) -> Step:
    def draw(p: Any, values: Any, rng: Any) -> int:
        left = rng.random()
        for option in range(len(values) - 1):
            factor, exponent = score(p, values, option)
            left -= factor * math.exp(exponent) if exponent else factor
            if math.isnan(left):
                raise FloatingPointError
            if left < 0:
                return option
        return len(values) - 1

    return draw


def responder(steps: Steps, index: int) -> Step:
    """`respond(p, values, row, rng)`: writes a drawn response into the row."""
    link, at = steps.blueprint.links[index], steps.response_offset(index)
    draw = link.draw or _draw_by_score(link.score)
    on_offer, options = steps.on_offer(index), steps.options(index)

    def option_at(row: Any, position: int) -> int:
        for option in range(options):
            position -= on_offer(row, option)
            if position < 0:
                return option
        raise IndexError

    def number(p: Any, value: Any, row: Any, rng: Any) -> None:
        row[at] = draw(p, value, rng)

    def choice(p: Any, values: Any, row: Any, rng: Any) -> None:
        row[at] = option_at(row, draw(p, values, rng))

    def choice_and_time(p: Any, values: Any, row: Any, rng: Any) -> None:
        position, row[at + 1] = draw(p, values, rng)
        row[at] = option_at(row, position)

    return {"number": number, "choice": choice, "choice_and_time": choice_and_time}[link.observes]


def simulation_loop(steps: Steps, environment: tuple[Function | None, ...], world: Record) -> Step:
    """Overwrites the trials' responses and outcomes. Carries (rng, world, the world's start)."""
    everything = Record("column", steps.fields, writable=True)

    def stage(index: int) -> Step:
        appraise, respond, options = (
            steps.appraise(index),
            responder(steps, index),
            steps.options(index),
        )
        react = (environment[index] if environment else None) or (lambda trial, world, rng: None)

        def visit(p: Any, state: Any, row: Any, carry: Any) -> Any:
            respond(p, appraise(p, state, row, scratch(plain, options)), row, carry[0])
            react(as_record(everything, row, 0), as_record(world, carry[1], 0), carry[0])
            return carry

        return visit

    def begin(carry: Any) -> Any:
        for k in range(len(carry[1])):
            carry[1][k] = carry[2][k]
        return carry

    return for_each_subject(
        steps.walk([stage(k) for k in range(len(steps.blueprint.links))], begin)
    )


def trace_columns(steps: Steps) -> list[int]:
    """Where each stage's part of a traced row starts, and then where the state does.

    A stage records its log-likelihood, each option's value, and each option's probability.
    """
    stages = range(len(steps.blueprint.links))
    return np.cumsum([0, *(1 + 2 * steps.options(index) for index in stages)]).tolist()


def trace_loop(steps: Steps) -> Step:
    """Fills a row a trial: the stages, the state before the trial, and the state after it.

    Carries (output, the next row, which cells of the state are latents).
    """
    *starts, before = trace_columns(steps)
    size = len(steps.state[1])

    def stage(index: int) -> Step:
        appraise, score, options = steps.appraise(index), steps.score(index), steps.options(index)
        link, on_offer, at = steps.blueprint.links[index], steps.on_offer(index), starts[index]
        link_score = link.score

        def chance(p: Any, values: Any, position: int) -> float:
            factor, exponent = link_score(p, values, position)
            return factor * math.exp(exponent)

        probability = chance if link.observes == "choice" else lambda p, values, position: math.nan

        def visit(p: Any, state: Any, row: Any, carry: Any) -> Any:
            output, t = carry[0], carry[1]
            table, position = scratch(plain, options), 0
            values = appraise(p, state, row, table)
            factor, exponent = score(p, values, row)
            output[t, at] = np.log(factor) + exponent
            for option in range(options):
                output[t, at + 1 + options + option] = 0.0
                if on_offer(row, option):
                    output[t, at + 1 + option] = table[position]
                    output[t, at + 1 + options + option] = probability(p, values, position)
                    position += 1
            return carry

        return visit

    def open_trial(p: Any, state: Any, row: Any, carry: Any) -> Any:
        output, t, latent = carry
        memory = as_table(plain, state, 0, size)
        for k in range(size):
            output[t, before + k] = memory[k]
            if latent[k]:
                memory[k] = math.nan
        return carry

    def close_trial(state: Any, carry: Any) -> Any:
        output, t, latent = carry
        memory = as_table(plain, state, 0, size)
        for k in range(size):
            output[t, before + size + k] = memory[k]
        return output, t + 1, latent

    visits = [open_trial, *map(stage, range(len(starts)))]
    return for_each_subject(steps.walk(visits, finish=close_trial))

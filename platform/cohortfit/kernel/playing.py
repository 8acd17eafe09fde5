"""The loop in which a model plays its task, and the environment answers."""

import math
from collections.abc import Sequence
from typing import Any

from numba import types

from cohortfit._base.errors import ModelError
from cohortfit.kernel.attendance import MISSED, SKIP
from cohortfit.kernel.binding import for_each_subject
from cohortfit.kernel.observing import Observing
from cohortfit.kernel.records import Record, as_record, as_table
from cohortfit.kernel.stages import StageSteps
from cohortfit.kernel.steps import Step, Steps, idle, in_turn, plain
from cohortfit.kernel.structs import ASKED
from cohortfit.specs.base import Function

MAX_REPEATS = 100_000
ENDLESS = f"It has not stopped after {MAX_REPEATS:,} repeats. Give the stage's `Repeats` a limit."


def simulation_loop(
    steps: Steps, environment: Sequence[Function | None], world: Record, observer: Observing
) -> Step:
    """Overwrites the trials' responses and outcomes.

    Carries (rng, the world, the world's start, the observer's memory).
    """
    _, restart_observer, before, after = observer
    spans, size = steps.cells_of("noise"), len(steps.state[1])
    stages = zip(StageSteps.each(steps), environment, strict=True)

    def enter(state: Any, row: Any, carry: Any) -> Any:
        for first, stop in spans:
            for k in range(first, stop):
                as_table(plain, state, 0, size)[k] = carry[0].standard_normal()
        before(carry[3], row)
        return carry

    def leave(state: Any, row: Any, carry: Any) -> Any:
        after(carry[3], row)
        return carry

    def restart(carry: Any) -> None:
        for k in range(len(carry[1])):
            carry[1][k] = carry[2][k]
        restart_observer(carry[3])

    visits = [_visit(stage, react or idle, world) for stage, react in stages]
    return for_each_subject(steps.walk(steps.trial(visits, enter, leave), restart))


def _visit(steps: StageSteps, react: Function, world: Record) -> Step:
    stage, respond, at = steps.stage, steps.respond(), steps.at
    everything = Record("column", steps.steps.trials.fields, writable=True)
    last, timed = at + bool(stage.time), bool(stage.time)

    def use(p: Any, values: Any, row: Any, carry: Any) -> Any:
        lost = timed and math.isnan(row[last])  # a time that the data lack stays lacking
        respond(p, values, row, carry[0])
        if lost:
            row[last] = math.nan
        return carry

    decide = _until_a_stop(steps, steps.decision(use)) if stage.repeats else steps.decision(use)
    regardless = stage.fixed_outcomes or react is idle  # outcomes that need no response
    asked, erase = _asked(steps), _eraser(steps, outcomes=not regardless)
    miss = _misser(steps, ends_trial=stage.has_feedback and not regardless)
    deadline, least = bool(stage.deadline), 0.0 if timed else -math.inf

    def visit(p: Any, state: Any, row: Any, carry: Any) -> Any:
        due = asked(row)
        if due:
            decide(p, state, row, carry)
        late = due and deadline and not row[at] >= least
        if late or not due:
            erase(row)
        if late:
            miss(row)
        if regardless or (due and not late):
            react(as_record(everything, row, 0), as_record(world, carry[1], 0), carry[0])
        return carry

    return visit


def _until_a_stop(steps: StageSteps, decide: Step) -> Step:
    count, at, least, limit = steps.offset(steps.stage.name), steps.at, steps.least, steps.limit()
    repeats = steps.stage.repeats
    ended = steps.offset(repeats.ended) if repeats and repeats.ended else at

    def repeat(p: Any, state: Any, row: Any, carry: Any) -> None:
        row[count], row[at] = least, 1
        while row[at] and row[count] < limit(row):
            decide(p, state, row, carry)
            row[count] += row[at]
            if row[count] > MAX_REPEATS:
                raise ModelError(ENDLESS)
        row[ended] = row[at]

    return repeat


def _asked(steps: StageSteps) -> Step:
    """`asked(row)`: by what happened earlier in this trial, or else by the design."""
    stage, task = steps.stage, steps.steps.blueprint.task
    if not stage.asked:
        return lambda row: True
    live = stage.asked in task.responses | task.outcomes
    at = steps.offset(stage.asked if live else ASKED + stage.name)
    signed = steps.steps.trials.fields[stage.asked].element == plain
    return lambda row: row[at] > 0 or (signed and row[at] < 0)


def _eraser(steps: StageSteps, outcomes: bool = True) -> Step:
    """`erase(row)`: blanks the stage's response, and perhaps its outcomes."""
    stage = steps.stage
    ended = stage.repeats and stage.repeats.ended
    names = [*stage.response, *(name for name in stage.outcomes if outcomes or name == ended)]
    fields = [steps.steps.trials.fields[name] for name in names]
    cells = tuple(
        (f.offset, f.stop, -1.0 if f.element == types.int64 else math.nan) for f in fields
    )
    status = 1 + steps.index

    def erase(row: Any) -> None:
        row[status] = SKIP
        for first, stop, blank in cells:
            for k in range(first, stop):
                row[k] = blank

    return erase


def _misser(steps: StageSteps, ends_trial: bool) -> Step:
    """`miss(row)`: what `attendance.by_stage` would make of the rest of a trial that was missed."""
    stages = StageSteps.each(steps.steps)
    feedback, count = steps.stage.has_feedback, len(stages)
    erase_later = in_turn([_eraser(each) for each in stages[steps.index + 1 :] if ends_trial])

    def miss(row: Any) -> None:
        erase_later(row)
        answered = False
        for k in range(count):
            answered |= row[1 + k] != SKIP
        if feedback or not answered:
            row[0] = MISSED

    return miss

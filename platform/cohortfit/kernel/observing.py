"""A model's observer, which writes what it reports into each trial's row.

A likelihood runs it once, beforehand. A simulation runs the same steps as it plays.
"""

from typing import Any, NamedTuple

import numpy as np

from cohortfit.kernel.records import as_record, as_table
from cohortfit.kernel.steps import Step, Steps, idle, plain
from cohortfit.kernel.structs import state_type


class Observing(NamedTuple):
    memory: np.ndarray  # what the three functions take first
    restart: Step  # (memory)
    before: Step  # (memory, row)
    after: Step  # (memory, row)


def observing(steps: Steps) -> Observing:
    observer = steps.blueprint.model.observer
    if observer is None:
        return Observing(np.empty(0), idle, idle, idle)
    kind, initial = state_type(steps.blueprint, observer.state, steps.trials.sizes, plain)
    start, size, fields = observer.start or idle, len(initial), steps.trials.fields
    hooks = observer.prepare, observer.learn, observer.missed
    prepare, learn = steps.hooks([each and _without_parameters(each) for each in hooks])
    spans = [
        (kind.fields[n].offset, kind.fields[n].stop, fields[n].offset) for n in observer.reports
    ]
    reports = tuple(spans)

    def restart(memory: Any) -> None:
        for k in range(size):
            memory[k] = memory[size + k]
        start(as_record(kind, memory, 0))

    def before(memory: Any, row: Any) -> None:
        prepare(0, as_record(kind, memory, 0), row)
        for first, stop, at in reports:
            for k in range(first, stop):
                row[at + k - first] = memory[k]

    def after(memory: Any, row: Any) -> None:
        learn(0, as_record(kind, memory, 0), row)

    return Observing(np.tile(initial, 2), restart, before, after)


def observing_loop(observer: Observing) -> Step:
    _, restart, before, after = observer

    def observe(memory: Any, segments: Any, trials: Any) -> None:
        for segment in range(len(segments)):
            if segments[segment, 3]:
                restart(memory)
            for t in range(segments[segment, 0], segments[segment, 1]):
                row = as_table(plain, trials, t * trials.shape[1], trials.shape[1])
                before(memory, row)
                after(memory, row)

    return observe


def _without_parameters(step: Step) -> Step:
    return lambda p, state, trial: step(state, trial)

"""Which stages of each trial are played and scored, and whether the trial is learnt from.

The task and the data decide all of this, so that every model scores the same responses.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cohortfit.specs.columns import Column
from cohortfit.specs.task import TaskSpec

SKIP, SCORE, WATCH = 0, 1, 2  # what becomes of a stage: WATCH plays it and scores nothing
NOTHING, LEARN, MISSED = 0, 1, -1  # what follows a trial: the loop tests its sign

Masks = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Attendance:
    played: np.ndarray  # (row, stage)
    follows: np.ndarray  # (row,)


def lacking(blank: Masks, columns: Mapping[str, Column]) -> np.ndarray:
    """The rows on which one of these columns is required and blank."""
    none = np.zeros_like(next(iter(blank.values())))
    return reduce(np.logical_or, (blank[n] for n, c in columns.items() if c.required), none)


def by_stage(task: TaskSpec, blank: Masks, asked: Masks) -> Attendance:
    """A stage needs its response, and the inputs and outcomes that the subject saw before it.

    Learning needs the outcomes of each stage that was due, and the responses that led to them.
    """
    ready = posed = ~lacking(blank, task.inputs)
    played, (awaited, responded, missed) = [], np.zeros((3, len(posed)), bool)
    for stage in task.stages:
        answered = ~blank[stage.name]
        due = answered | asked.get(stage.name, stage.column.required or bool(stage.deadline))
        counted = due if stage.deadline else answered
        if stage.repeats and stage.repeats.ended:
            counted = counted & ~blank[stage.repeats.ended]
        played.append(ready & counted)
        ready = ready & ~(due & lacking(blank, stage.outcomes))
        awaited, responded = awaited | due, responded | answered
        missed |= due & ~answered & stage.has_feedback
    follows = np.where(missed | (awaited & ~responded), MISSED * posed, LEARN * ready)
    return Attendance(np.column_stack(played), follows)


def by_whole_trial(task: TaskSpec, blank: Masks) -> Attendance:
    """Every stage needs every response, and all that the subject saw before the last."""
    whole = ~lacking(blank, task.known_before(len(task.stages) - 1) | task.responses)
    missed = lacking(blank, task.responses) & ~lacking(blank, task.inputs)
    follows = np.where(whole, LEARN * ~lacking(blank, task.outcomes), MISSED * missed)
    return Attendance(np.repeat(whole[:, None], len(task.stages), axis=1), follows)

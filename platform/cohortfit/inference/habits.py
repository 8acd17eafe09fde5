"""The evidence for responses that ignore every cue and outcome. All of it is in closed form."""

import numpy as np
from scipy import special

from cohortfit.inference.problem import Problem
from cohortfit.kernel.attendance import SCORE
from cohortfit.kernel.packing import Trials
from cohortfit.specs.stage import Stage

SHARES = 0.5, 0.25, 0.25  # of the three habits of choice, beforehand


def habit_evidence(problem: Problem) -> np.ndarray:
    """Each subject's log evidence, summed over the responses that the model scores."""
    total = np.zeros(len(problem.likelihood.trial_counts))
    for part in problem.likelihood.parts.values():
        for index, stage in enumerate(part.blueprint.task.stages):
            if (scored := part.trials.status[:, index] == SCORE).any():
                total += _stage_evidence(part.trials, stage, scored, len(total))
    return total[problem.subjects]


def _stage_evidence(trials: Trials, stage: Stage, scored: np.ndarray, subjects: int) -> np.ndarray:
    total, values = np.zeros(subjects), trials.column(stage.name)
    chooses = stage.name in trials.labels
    given = scored & (values >= 0 if chooses else np.isfinite(values))
    if stage.deadline:  # being too slow is a response too
        both = np.ones((scored.sum(), 2), bool)
        total += choice_evidence(trials.subject[scored], 1 * given[scored], both, subjects)
    if not chooses:
        return total + number_evidence(trials.subject[given], values[given], subjects)
    offered = np.ones((given.sum(), len(trials.labels[stage.name])), bool)
    offered = trials.cells(stage.offered)[given] != 0 if stage.offered else offered
    subject = trials.subject[given]
    if not stage.time:
        return total + choice_evidence(subject, values[given].astype(int), offered, subjects)
    # Timed choices are often coded as right or wrong, where a habit can only be at chance.
    total -= np.bincount(subject, np.log(offered.sum(axis=1)), subjects)
    if (timed := given & (trials.column(stage.time) > 0)).any():
        subject, logs = trials.subject[timed], np.log(trials.column(stage.time)[timed])
        total += number_evidence(subject, logs, subjects) - np.bincount(subject, logs, subjects)
    return total


def choice_evidence(
    subject: np.ndarray, choice: np.ndarray, offered: np.ndarray, subjects: int
) -> np.ndarray:
    """The evidence for three habits, with flat priors on their rates for each place on offer.

    They are fixed rates; fixed rates of staying or moving on, which covers repeating, alternating
    and cycling; and rates that depend on the last choice in any way.
    """
    most, options = offered.shape[1], offered.sum(axis=1)
    place = (offered & (np.arange(most) < choice[:, None])).sum(axis=1)
    last = np.roll(place, 1) * (np.diff(subject, prepend=-1) == 0)

    def dirichlet(context: np.ndarray | int, outcome: np.ndarray) -> np.ndarray:
        shape = subjects, most + 1, most, most
        cells = np.ravel_multi_index((subject, options, context, outcome), shape)
        seen, counts = np.unique(cells, return_counts=True)
        rows, row = np.unique(seen // most, return_inverse=True)
        owner, size, _ = np.unravel_index(rows, shape[:3])
        own = np.bincount(row, special.gammaln(1 + counts)) + special.gammaln(size)
        own -= special.gammaln(size + np.bincount(row, counts))
        return np.bincount(owner, own, subjects)

    habits = dirichlet(0, place), dirichlet(0, (place - last) % options), dirichlet(last, place)
    return special.logsumexp(habits, 0, np.array(SHARES)[:, None])


@np.errstate(all="ignore")  # a wild response has no evidence, and spoils nobody else's
def number_evidence(subject: np.ndarray, values: np.ndarray, subjects: int) -> np.ndarray:
    """Independent normals. Their conjugate prior is worth one of the cohort's responses."""
    values = values - np.median(values)
    scale = np.median(values**2) or values.var() or 1.0
    n, total, squares = (np.bincount(subject, values**power, subjects) for power in range(3))
    scatter = scale + squares - total**2 / (n + 1)
    volume = special.gammaln((n + 1) / 2) - special.gammaln(0.5) - n / 2 * np.log(np.pi)
    return np.fmax(volume + (np.log(scale / (n + 1)) - (n + 1) * np.log(scatter)) / 2, -np.inf)

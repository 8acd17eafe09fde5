"""Digests that tell whether two fits scored the same trials."""

import hashlib

import numpy as np

from cohortfit.kernel.attendance import LEARN, SCORE, SKIP
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.kernel.structs import FOLLOWS


def fingerprints(likelihood: Likelihood) -> np.ndarray:
    """Equal for two fits only if they scored the same responses, with the same outcomes."""
    digests = [hashlib.sha256() for _ in likelihood.trial_counts]
    for part in likelihood.parts.values():
        trials, task = part.trials, part.blueprint.task
        columns = [trials.fields[name].offset for name in task.responses | task.outcomes]
        played = (trials.status != SKIP).any(axis=1) | (trials.column(FOLLOWS) == LEARN)
        cells = np.nan_to_num(trials.matrix.take(columns, axis=1)[played], nan=np.inf) + 0.0
        ends = np.searchsorted(trials.subject[played], np.arange(1, len(digests)))
        pieces = np.split(cells.astype("<f8"), ends), np.split(trials.status[played], ends)
        for each, own, status in zip(digests, *pieces, strict=True):
            each.update(own.tobytes())
            if (status != SCORE).any():
                each.update(status.astype(np.int8).tobytes())
    return np.array([each.hexdigest()[:16] for each in digests], object)

"""Digests that tell whether two fits scored the same trials."""

import hashlib

import numpy as np

from cohortfit.kernel.likelihood import Likelihood


def fingerprints(likelihood: Likelihood) -> np.ndarray:
    """Equal for two fits only if they scored the same responses, with the same outcomes."""
    trials, task = likelihood.trials, likelihood.blueprint.task
    columns = [trials.fields[name].offset for name in task.responses | task.outcomes]
    cells = np.nan_to_num(trials.matrix.take(columns, axis=1), nan=np.inf, copy=False) + 0.0
    parts = np.split(cells.astype("<f8"), np.cumsum(likelihood.trial_counts)[:-1])
    return np.array([hashlib.sha256(part.tobytes()).hexdigest()[:16] for part in parts], object)

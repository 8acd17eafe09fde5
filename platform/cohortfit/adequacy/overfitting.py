"""The overfitting check: fit the earlier trials, and predict the later ones."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.parallel import run_jobs
from cohortfit._base.results import described
from cohortfit.adequacy.fits import Candidates, Fitted
from cohortfit.data.cohort import select, subject_of_row, trial_values
from cohortfit.fitting import fit
from cohortfit.fitting.quality import chance_log_likelihood
from cohortfit.inference.estimates import LOG
from cohortfit.kernel.likelihood import Likelihood

GRID = ("model", "subject")


def check_overfitting(
    fits: Any,
    *,
    hold_out: float | str = 0.25,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Repeat each fit without every subject's last trials, and score those at its estimates.

    Learning runs on through the held-out trials, each predicted from the real history before it.

    Parameters
    ----------
    fits
        A fit or its store, or a list or folder of fits of the same trials.
    hold_out
        The share of each subject's scored trials to hold out. Or a trial column, such as
        "session" or "block", to hold out the last of each subject who has several.
    seed
        For the new fits.
    executor, threads
        A `concurrent.futures.Executor` or a Dask client. By default, jobs run on threads.

    Returns
    -------
    xarray.Dataset
        Over `model` and `subject`, the log-likelihood of the `held_out` trials, of the same trials
        under the original fit (`seen`), and of the `training` trials.
    """
    candidates = Candidates.of(fits)
    first = candidates.fits[0]
    whole = Likelihood(candidates.usable(first.cohort), first.model)
    early = _training_rows(whole, hold_out)
    training = Likelihood(select(whole.cohort, early), first.model)
    if (training.trial_counts == whole.trial_counts).all():
        raise DataError(f"No subject has trials to spare for hold_out={hold_out!r}.")
    work = partial(_scores, early, seed, threads)
    jobs = [(each, candidates.usable(each.cohort)) for each in candidates.fits]
    scores = np.array(run_jobs(work, jobs, "Refitting", executor, threads))
    stages = len(whole.blueprint.task.stages)
    spared = stages * (whole.trial_counts - training.trial_counts)
    chance = chance_log_likelihood(whole) - chance_log_likelihood(training)
    variables = {
        "training": described(GRID, scores[:, 0], "log-likelihood of the trials refitted", **LOG),
        "held_out": described(GRID, scores[:, 1], "log-likelihood of the later trials", **LOG),
        "seen": described(GRID, scores[:, 2], "the same, under the fit to all trials", **LOG),
        "chance": described("subject", chance, "the same, for choosing at random", **LOG),
        "training_count": described("subject", stages * training.trial_counts, "responses fitted"),
        "held_out_count": described("subject", spared, "responses held out"),
    }
    coords = {"model": candidates.names, "subject": whole.cohort["subject"].values}
    attributes = candidates.provenance("overfitting_check", hold_out=hold_out, seed=int(seed))
    return xr.Dataset(variables, coords, attributes)


def _training_rows(whole: Likelihood, hold_out: float | str) -> np.ndarray:
    """A mask that keeps the start of each subject's rows, and never none of them."""
    cohort, subject = whole.cohort, subject_of_row(whole.cohort)
    if isinstance(hold_out, str):
        columns = [str(name) for name, each in cohort.items() if each.dims == ("obs",)]
        if hold_out not in columns:
            raise DataError(unknown("trial column to hold out by", hold_out, columns))
        codes = pd.factorize(trial_values(cohort, hold_out))[0]
        run = pd.Series(np.cumsum(np.diff(codes, prepend=0) != 0))
        own = run.groupby(subject)
        return ((run < own.transform("max")) | (run == own.transform("min"))).to_numpy()
    if not isinstance(hold_out, float) or not 0 < hold_out < 1:
        raise Error(f"hold_out must be a share between 0 and 1, or a column, not {hold_out!r}.")
    scored = np.zeros(len(subject), int)
    scored[whole.trials.rows] = 1
    before = pd.Series(scored).groupby(subject).cumsum().to_numpy() - scored
    return before < np.maximum(np.round((1 - hold_out) * whole.trial_counts), 1)[subject]


def _scores(
    early: np.ndarray, seed: int, threads: int | None, job: tuple[Fitted, xr.Dataset]
) -> list[np.ndarray]:
    original, cohort = job
    whole = Likelihood(cohort, original.model, threads)
    training = Likelihood(select(cohort, early), original.model, threads)
    if unseen := [name for name in whole.parameters if name not in training.parameters]:
        raise DataError(f"Only held-out trials inform {', '.join(unseen)} of {original.name!r}.")
    again = fit(training.cohort, original.model, seed=seed, threads=threads, **original.settings)
    refitted = Fitted(original.name, again, original.model)
    points = np.stack([refitted.estimates(whole), original.estimates(whole)], axis=1)
    start = training(points, natural=True)
    return [start[:, 0], *(whole(points, natural=True) - start).T]

"""Each trial's log-likelihood under each draw, which is too large to store unasked."""

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.progress import track
from cohortfit._base.results import described
from cohortfit.data.cohort import subject_of_row, tidy
from cohortfit.fitting.view import Fit
from cohortfit.kernel.likelihood import Likelihood

MOST = 250_000_000  # numbers, which take 2 GB
SPREAD = 1e-5  # added evenly across the draws of a trial on which they all agree


def add_pointwise(fit: xr.DataTree, *, thin: int = 1) -> xr.DataTree:
    """A sampled fit with the `log_likelihood` group that ArviZ's `loo` and `waic` need.

    Parameters
    ----------
    fit
        From the engine ``mcmc``. It is left as it is.
    thin
        Use one in so many of the draws in ``fit["subject_posterior"]``.

    Returns
    -------
    xarray.DataTree
        With ``["log_likelihood"]["response"]`` over `chain`, `draw` and `obs`. The labels of `obs`
        are the rows of ``fit["cohort"]`` that were scored, and a trial's stages are summed. Where
        all draws agree, they are spread over 1e-5, without which ArviZ's `loo` fails.
    """
    if not isinstance(fit, xr.DataTree) or "subject_posterior" not in fit.children:
        raise Error("Pointwise log-likelihoods need posterior draws. Fit with engine='mcmc'.")
    if not isinstance(thin, int | np.integer) or thin < 1:
        raise Error(f"thin must be a whole number from 1, not {thin!r}.")
    draws = fit.children["subject_posterior"].dataset["unconstrained"][:, ::thin]
    likelihood = Likelihood(tidy(fit), Fit.of(fit).model)
    subjects = likelihood.cohort.indexes["subject"].get_indexer(draws["subject"].values)
    rows = likelihood.rows[np.isin(subject_of_row(likelihood.cohort)[likelihood.rows], subjects)]
    if (size := draws.shape[0] * draws.shape[1] * len(rows)) > MOST:
        raise Error(
            f"That would be {size:,} log-likelihoods, and the limit is {MOST:,}. "
            f"Use thin={thin * (size // MOST + 1)} or more."
        )
    values = _by_trial(likelihood, draws.values, subjects, rows)
    coords = {"chain": draws["chain"].values, "draw": draws["draw"].values, "obs": rows}
    response = described(tuple(coords), values, "log-likelihood of a trial, given those before it")
    return fit.assign(log_likelihood=xr.DataTree(xr.Dataset({"response": response}, coords)))


def _by_trial(
    likelihood: Likelihood, draws: np.ndarray, subjects: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    values = np.empty((*draws.shape[:2], len(rows)))
    points = np.zeros((len(likelihood.trial_counts), draws.shape[3]))  # failed subjects have none
    stages = {f"{name}.log_likelihood": own[rows] for name, own in likelihood.scored.items()}
    for index in track(list(np.ndindex(draws.shape[:2])), "Pointwise log-likelihoods"):
        points[subjects] = draws[index]
        traced = likelihood.trace(likelihood.natural(points))
        values[index] = sum(np.where(own, traced[name][rows], 0) for name, own in stages.items())
    # ArviZ 1 cannot fit a tail to a trial that no parameter affects, such as the first.
    flat = values.reshape(-1, len(rows))
    level = np.ptp(flat, axis=0) < SPREAD
    flat[:, level] += SPREAD * np.linspace(-0.5, 0.5, len(flat))[:, None]
    return values

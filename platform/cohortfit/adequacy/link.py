"""The link check: do things predicted at 80% happen 80% of the time?"""

from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.progress import track
from cohortfit._base.randomness import generator
from cohortfit._base.results import described
from cohortfit.adequacy.fits import Candidates, Fitted, whole
from cohortfit.adequacy.forecasts import forecast, positions
from cohortfit.kernel.likelihood import Likelihood

GRID = ("model", "response", "bin")


def check_link(fits: Any, *, bins: int = 10, seed: int = 0) -> xr.Dataset:
    """Observed against predicted probability, one trial ahead, at the subjects' estimates.

    A choice is binned by the predicted probability of each option on offer. For a number or a
    response time, the event is that it falls below each of its predicted quantiles.

    Parameters
    ----------
    fits
        A fit or its store, or a list or folder of fits of the same trials.
    bins
        The number of bins between 0 and 1.
    seed
        For responses whose predictions have to be sampled.

    Returns
    -------
    xarray.Dataset
        Over `model`, `response` and `bin`: `predicted`, `observed`, `count`, and the 95% band
        `lower` to `upper`. For each response, the mean absolute `error` and a `p_value`.
    """
    bins, candidates = whole("bins", bins, 2, 100), Candidates.of(fits)
    generator(seed)  # refuses a bad seed, even if nothing is sampled
    found = [
        _tallies(each, candidates.usable(each.cohort), bins, seed)
        for each in track(candidates.fits, "Checking the link")
    ]
    count, expected, hits = np.moveaxis(np.array([[*each.values()] for each in found]), 2, 0)
    responses, events = (np.array(each, object) for each in zip(*found[0], strict=True))
    variables = _compared(count.astype(np.int64), expected, hits.astype(np.int64))
    variables["event"] = described("response", events, "what the probabilities are of")
    coords = {"model": candidates.names, "response": responses}
    return xr.Dataset(variables, coords, candidates.provenance("link_check", seed=int(seed)))


def _tallies(
    fitted: Fitted, cohort: xr.Dataset, bins: int, seed: int
) -> dict[tuple[str, str], list[np.ndarray]]:
    """By response and event: each bin's occasions, expected events and observed events."""
    likelihood = Likelihood(cohort, fitted.model, 1)
    traced, rows = forecast(likelihood, fitted.estimates(likelihood), seed), likelihood.trials.rows
    found = {}
    for name in likelihood.blueprint.task.responses:
        if f"{name}.quantile" in traced:
            quantiles = traced[f"{name}.quantile"][rows]
            found[name, f"{name} below a predicted quantile"] = _below(quantiles, bins)
            continue
        chances, labels = traced[f"{name}.probability"][rows], likelihood.trials.labels[name]
        chosen = positions(likelihood, name)[:, None] == np.arange(len(labels))
        counted = np.isfinite(traced[f"{name}.value"][rows])  # on offer
        if len(labels) == 2:  # the other option is the mirror image
            counted[:, 0] = False
        event = f"{name} = {labels[1]}" if len(labels) == 2 else f"{name} = an option"
        found[name, event] = _binned(chances[counted], chosen[counted], bins)
    return found


def _binned(chances: np.ndarray, happened: np.ndarray, bins: int) -> list[np.ndarray]:
    which = np.minimum((chances * bins).astype(int), bins - 1)
    return [np.bincount(which, weights, bins) for weights in (None, chances, happened)]


def _below(quantiles: np.ndarray, bins: int) -> list[np.ndarray]:
    levels = (np.arange(bins) + 0.5) / bins
    count = np.full(bins, len(quantiles))
    return [count, count * levels, np.searchsorted(np.sort(quantiles), levels)]


def _compared(count: np.ndarray, expected: np.ndarray, hits: np.ndarray) -> dict[str, xr.Variable]:
    """A bin's events vary no more than a binomial at their mean chance, so tests err on safety."""
    occasions = np.where(count > 0, count, np.nan)
    predicted = expected / occasions
    chance = np.clip(predicted, 1e-12, 1 - 1e-12)
    lower, upper = (binomial_quantile(q, count, chance) / occasions for q in (0.025, 0.975))
    tail = np.minimum(special.bdtr(hits, count, chance), special.bdtrc(hits - 1, count, chance))
    least = np.where(count > 0, tail, 1).min(axis=-1)
    p_value = np.minimum(2 * least * (count > 0).sum(axis=(1, 2))[:, None], 1)
    error = np.abs(hits - expected).sum(axis=-1) / count.sum(axis=-1)
    return {
        "count": described(GRID, count, "predictions in the bin"),
        "predicted": described(GRID, predicted, "their mean probability"),
        "observed": described(GRID, hits / occasions, "the share that came true"),
        "lower": described(GRID, lower, "lower edge of the 95% band of that share"),
        "upper": described(GRID, upper, "upper edge of the 95% band of that share"),
        "error": described(GRID[:2], error, "mean absolute gap between observed and predicted"),
        "p_value": described(GRID[:2], p_value, "of the worst bin, Bonferroni-adjusted"),
    }


def binomial_quantile(level: float, count: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """By bisection, since `scipy.stats` is slow to import."""
    low, high = np.full(count.shape, -1), count
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        enough = special.bdtr(middle, count, np.nan_to_num(chance)) >= level
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high

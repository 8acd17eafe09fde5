"""A Bayes factor as a test statistic, with its threshold set by simulation (Neyman and Pearson)."""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.errors import Error
from cohortfit._base.parallel import run_jobs
from cohortfit._base.randomness import generator
from cohortfit._base.results import described, provenance
from cohortfit.fitting import draw_parameters, fit
from cohortfit.fitting.identity import model_of
from cohortfit.kernel.simulation import simulate
from cohortfit.selection.gathering import gather
from cohortfit.selection.sources import named_fits
from cohortfit.specs.model import Model

ROLES = ("null", "alternative")
MAX_REPLICATES = 100_000


def calibrate(
    null: Any,
    alternative: Any,
    *,
    false_positive_rate: float = 0.05,
    replicates: int = 200,
    evidence: str | None = None,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """The log Bayes factor that gives a chosen false-positive rate, and its power.

    Cohorts are simulated from each fit on the real design, and both models are fitted to each one
    as they were to the data. A hierarchical fit simulates new subjects from its group prior, and
    any other fit from its subjects' estimates.

    Parameters
    ----------
    null, alternative
        Two fits of the same trials, or their stores.
    false_positive_rate
        How often the threshold may be passed when the null model is true.
    replicates
        The number of cohorts to simulate from each model.
    evidence
        The kind of evidence to sum over subjects. By default, that of the selector ffx.
    seed
        The same seed gives the same result, on any executor.
    executor, threads
        A `concurrent.futures.Executor` for the replicates. By default they run on threads.

    Returns
    -------
    xarray.Dataset
        `threshold` with its 95% interval, `power`, the data's `observed` log Bayes factor and its
        `p_value`, and each replicate's `log_bayes_factor`.
    """
    rank = _threshold_rank(false_positive_rate, replicates)
    fits = named_fits(dict(zip(ROLES, (null, alternative), strict=True)))
    observed, kind = _log_bayes_factor(fits, evidence)
    recipes = {role: Recipe(each, model_of(each)) for role, each in fits.items()}
    jobs = [(truth, number) for truth in ROLES for number in range(replicates)]
    generator(seed)  # a bad seed is refused before any work
    work = partial(_replicate, recipes, kind, seed)
    values, statuses = zip(
        *run_jobs(work, jobs, "Simulating and refitting", executor, threads), strict=True
    )
    simulated, dims = np.reshape(values, (2, replicates)), ("truth", "replicate")
    variables = _test(simulated, observed, rank, false_positive_rate)
    if np.isinf(variables["threshold"].values) and (failed := set(statuses) - {"ok"}):
        raise Error(f"Too many replicates failed to set a threshold. {min(failed)}")
    variables["log_bayes_factor"] = described(dims, simulated, "alternative over null", scale="log")
    variables["status"] = described(
        dims, np.array(statuses, object).reshape(2, -1), "ok, or why not"
    )
    settings = {role: each.attrs["model"] for role, each in fits.items()}
    settings |= {
        "evidence": kind,
        "false_positive_rate": float(false_positive_rate),
        "seed": int(seed),
    }
    return xr.Dataset(variables, {"truth": list(ROLES)}, provenance("calibration", **settings))


@dataclass(frozen=True)
class Recipe:
    """A fit, as the way to simulate from it and to repeat it."""

    original: xr.DataTree
    model: Model

    def simulate(self, rng: np.random.Generator) -> xr.Dataset:
        subjects = self.original["subjects"]
        hierarchical = "log_evidence_loo" in subjects
        values = draw_parameters(self.original, rng) if hierarchical else subjects["estimate"]
        like = self.original["cohort"].to_dataset()
        return simulate(self.model, values, like=like, seed=int(rng.integers(2**62)))

    def refit(self, cohort: xr.Dataset, seed: int) -> xr.DataTree:
        attrs = self.original.attrs
        settings = {"engine": attrs["engine"], "predictors": json.loads(attrs["predictors"])}
        return fit(
            cohort, self.model, seed=seed, threads=1, **settings, **json.loads(attrs["options"])
        )


def _replicate(
    recipes: dict[str, Recipe], kind: str, seed: int, job: tuple[str, int]
) -> tuple[float, str]:
    rng = generator(seed, "calibrate", *job)
    cohort, fit_seed = recipes[job[0]].simulate(rng), int(rng.integers(2**62))
    try:
        fits = {role: recipe.refit(cohort, fit_seed) for role, recipe in recipes.items()}
        return _log_bayes_factor(fits, kind)[0], "ok"
    except Error as error:
        return math.nan, f"failed: {error}"


def _log_bayes_factor(fits: dict[str, xr.DataTree], kind: str | None) -> tuple[float, str]:
    array = gather({None: fits}, kind, None, (), pooled=True)[0]
    null, alternative = array.values.sum(0)
    return alternative - null, array.attrs["evidence"]


def _threshold_rank(rate: float, replicates: int) -> int:
    """The rank among null replicates that a fresh one passes with probability at most `rate`."""
    if not (isinstance(rate, float | np.floating) and 0 < rate < 1):
        raise Error(f"false_positive_rate must lie between 0 and 1, not {rate!r}.")
    least = max(1, math.ceil(1 / rate - 1 - 1e-9))
    if not (isinstance(replicates, int | np.integer) and least <= replicates <= MAX_REPLICATES):
        raise Error(
            f"A false-positive rate of {rate:g} needs {least:,} to {MAX_REPLICATES:,} replicates, "
            f"not {replicates!r}."
        )
    return math.ceil((1 - rate) * (replicates + 1) - 1e-9)


def _test(simulated: np.ndarray, observed: float, rank: int, rate: float) -> dict[str, xr.Variable]:
    """A replicate that failed counts against the test: as a false positive, or as a miss."""
    null, count = np.where(np.isnan(simulated[0]), np.inf, simulated[0]), simulated.shape[1]
    ordered = np.r_[-np.inf, np.sort(null), np.inf]
    below = special.bdtr(np.arange(count + 1), count, 1 - rate)
    lower, upper = ordered[np.searchsorted(below, [0.025, 0.975]) + np.arange(2)]
    power = (simulated[1] > ordered[rank]).mean()
    numbers = {
        "threshold": (ordered[rank], "log Bayes factor above which to reject the null model"),
        "threshold_lower": (lower, "lower end of its 95% interval"),
        "threshold_upper": (upper, "upper end of its 95% interval"),
        "power": (power, "share of the alternative's cohorts above the threshold"),
        "power_se": (np.sqrt(power * (1 - power) / count), "its error, given the threshold"),
        "observed": (observed, "the data's log Bayes factor, alternative over null"),
        "p_value": ((1 + (null >= observed).sum()) / (count + 1), "of the data, under the null"),
    }
    return {name: described((), value, text) for name, (value, text) in numbers.items()}

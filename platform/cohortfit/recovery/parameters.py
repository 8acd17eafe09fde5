"""Parameter recovery: how near the estimates come to a known truth."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.results import described
from cohortfit.recovery.replicates import about, extent, replicate, size_of
from cohortfit.recovery.truths import Size, Truth, Values, truths

GRID, SQUARE = ("replicate", "subject", "parameter"), ("parameter", "other_parameter")


def recover_parameters(
    source: Any,
    *,
    mean: Values | None = None,
    sd: float | Values | None = None,
    subjects: int | None = None,
    trials: int | None = None,
    design: Mapping[str, Any] | None = None,
    engine: str | None = None,
    options: Mapping[str, Any] | None = None,
    replicates: int = 20,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Simulate cohorts with known parameters, fit them, and compare.

    Parameters
    ----------
    source
        A fit or its store, whose group prior gives new subjects (without one, its estimates do).
        Or a model, with `mean`.
    mean, sd
        A stated group. `mean` is the median subject, on the natural scale. `sd` is on the
        unconstrained scale: one number or one a parameter, and by default 0.5.
    subjects
        By default, as many as the fit has, or 30.
    trials, design
        The length and options of the task's default design. Without either, a fit's own is used.
    engine, options
        How to fit. By default, as the fit was, or by "em".
    replicates
        The number of cohorts.
    seed
        The same seed gives the same result, on any executor.
    executor, threads
        A `concurrent.futures.Executor` or a Dask client. By default, jobs run on threads.

    Returns
    -------
    xarray.Dataset
        Over `parameter`: `bias`, `rmse`, `correlation`, `rank_correlation`, `coverage` and
        `group_coverage`. Also `trade_off`, and every `truth` and `estimate`.
    """
    size = size_of(subjects, trials, design)
    truth, *others = truths(source, mean, sd, size, engine, options)
    if others:
        raise Error(f"Parameter recovery takes one fit or model, not {1 + len(others)}.")
    count, length = extent(truth, size)
    work = partial(_recover, truth, size)
    (results,), status = replicate(work, [()], replicates, seed, executor, threads)
    shape = count, len(truth.parameters)
    failed = np.full((4, *shape), np.nan), np.full(shape[1], np.nan)
    own, covered = map(np.array, zip(*(each or failed for each in results), strict=True))
    variables = _measures(truth, *np.moveaxis(own, 1, 0)) | {
        "group_coverage": described(
            "parameter", pd.DataFrame(covered).mean(), "share of group means in their 95% interval"
        ),
        "status": described("replicate", status[0], "ok, or why not"),
    }
    coords = dict.fromkeys(SQUARE, np.array(list(truth.parameters), object))
    settings = {"model": truth.name, "trial_count": length}
    return xr.Dataset(
        variables, coords, about("parameter_recovery", [truth], size, seed, **settings)
    )


def _recover(truth: Truth, size: Size, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """True and estimated points with natural limits, and whether the group's limits hold."""
    sample = truth.sample(size, rng)
    fit = truth.fit(sample.cohort, rng)
    found = [fit["subjects"][name].values for name in ("unconstrained", "lower", "upper")]
    covered = np.full(len(truth.parameters), np.nan)
    if "mean_lower" in fit.children.get("group", ()):
        limits = (fit["group"][f"mean_{end}"].values for end in ("lower", "upper"))
        covered = _holds(truth.natural(sample.centre), *limits)
    return np.array([sample.points, *found]), covered


def _holds(values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(lower), np.nan, (lower <= values) & (values <= upper))


def _measures(
    truth: Truth, points: np.ndarray, found: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> dict[str, xr.Variable]:
    """Over every subject of every replicate, but for those whose fit failed."""
    fitted = ~np.isnan(found).any(axis=-1)
    true, estimate = truth.natural(points), truth.natural(found)
    x, y = pd.DataFrame(points[fitted]), pd.DataFrame(found[fitted])
    error = (estimate - true)[fitted]
    with np.errstate(all="ignore"):  # what does not vary has no correlation
        varies = x.max() > x.min()
        numbers = {
            "bias": (error.mean(axis=0), "mean of estimate - truth, on the natural scale"),
            "rmse": (np.sqrt((error**2).mean(axis=0)), "its root mean square"),
            "correlation": (x.corrwith(y).where(varies), "Pearson's, on the unconstrained scale"),
            "rank_correlation": (x.rank().corrwith(y.rank()), "Spearman's, of truth and estimate"),
            "coverage": (
                np.nan_to_num(_holds(true, lower, upper)[fitted]).mean(axis=0),
                "share of subjects' truths in their 95% interval",
            ),
        }
    trade_off = (y - x).rank().corr().to_numpy()
    return {name: described("parameter", *each) for name, each in numbers.items()} | {
        "trade_off": described(SQUARE, trade_off, "rank correlation of two parameters' errors"),
        "truth": described(GRID, true, "the value simulated, on the natural scale"),
        "estimate": described(GRID, estimate, "its estimate"),
    }

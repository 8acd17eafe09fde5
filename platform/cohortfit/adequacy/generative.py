"""The generative test: does the fitted model, left to play, behave as the subjects did?"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.parallel import run_jobs
from cohortfit._base.results import described
from cohortfit.adequacy.fits import Candidates, whole
from cohortfit.adequacy.replaying import SOURCES, Measuring, Replay
from cohortfit.adequacy.summaries import Gauge, labelled, summaries_of, text
from cohortfit.data.cohort import is_blank, tidy, trial_values
from cohortfit.registry import get
from cohortfit.stores.tables import has_group_prior

POINTS, CURVES = ("model", "point"), ("model", "curve")
MAX_GROUPS = 12


def check_generative(
    fits: Any,
    *,
    replicates: int = 200,
    parameters: str = "posterior",
    by: str | None = None,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Set the task's summaries of the data beside those of free-running simulations.

    Parameters
    ----------
    fits
        A fit or its store, or a list or folder of fits of the same trials.
    replicates
        The cohorts to simulate from each fit, on the data's own design.
    parameters
        "posterior" draws each subject's anew from that subject's posterior, if the fit is
        hierarchical. "estimates" holds them fixed, as other fits always do. "group" draws new
        subjects from the group prior.
    by
        A covariate, to take each summary group by group.
    seed
        The same seed gives the same result, on any executor.
    executor, threads
        A `concurrent.futures.Executor` or a Dask client. By default, jobs run on threads.

    Returns
    -------
    xarray.Dataset
        Over `point`, `observed` and each model's `predicted`, `lower` and `upper`. Over `curve`,
        the `gap` and `curve_p_value`. Over `model`, `coverage` and `p_value`.
    """
    replicates, candidates = whole("replicates", replicates, 20), Candidates.of(fits)
    if parameters not in SOURCES:
        raise Error(unknown("source of parameters", parameters, SOURCES))
    replays, frames = zip(
        *(
            Replay(each, candidates.usable(each.cohort), parameters, seed).prepared()
            for each in candidates.fits
        ),
        strict=True,
    )
    trials, first = frames[0], candidates.fits[0]
    groups = None if by is None else _groups(candidates.usable(tidy(first.fit)), by)
    summaries = summaries_of(task := get("task", first.model.task))
    gauges = [Gauge(summary, len(trials), groups) for summary in summaries]
    observed = [gauge.observed(trials) for gauge in gauges]
    measuring = Measuring(trials, [(g, o.index) for g, o in zip(gauges, observed, strict=True)])
    jobs = [(replay, batch) for replay in replays for batch in measuring.batches(replicates)]
    simulated = np.vstack(run_jobs(measuring, jobs, "Simulating", executor, threads))
    points = pd.concat(map(labelled, [summary.name for summary in summaries], observed))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # points never reached
        variables = _compared(points, simulated.reshape(len(replays), replicates, -1))
    fixed = [
        parameters == "posterior" and not has_group_prior(each.fit) for each in candidates.fits
    ]
    used = np.where(fixed, "estimates", parameters).astype(object)
    variables["parameters"] = described("model", used, "where subjects' parameters came from")
    attributes = candidates.provenance(
        "generative_check",
        replicates=replicates,
        seed=int(seed),
        assumption=task.assumption,
        assumed=replays[0].assumed,
        summaries={s.name: s.model_dump(exclude={"name", "measure"}) for s in summaries},
    )
    return xr.Dataset(variables, {"model": candidates.names}, attributes)


def _groups(cohort: xr.Dataset, by: str) -> np.ndarray:
    known = [str(name) for name, each in cohort.items() if each.dims == ("subject",)]
    if by not in known:
        raise DataError(f"{unknown('covariate', by, known[2:])} A store holds those it kept.")
    values = trial_values(cohort, by)
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if len(levels) > MAX_GROUPS:
        raise DataError(f"{by!r} has {len(levels)} values. `by` takes at most {MAX_GROUPS} groups.")
    labels = np.where(is_blank(levels), "blank", [text(level) for level in levels])
    return np.array([f"{by} {label}" for label in labels], object)[codes]


def _compared(points: pd.DataFrame, simulated: np.ndarray) -> dict[str, xr.Variable]:
    """From simulated summaries (model, replicate, point)."""
    observed, counts = points["mean"].to_numpy(), points["count"].to_numpy()
    # These quantiles hold a fresh replicate 95% of the time, however few they come from.
    lower, upper = np.nanquantile(simulated, [0.025, 0.975], axis=1, method="weibull")
    predicted, slack = np.nanmean(simulated, axis=1), 1e-9 * np.abs(observed)
    inside = (lower - slack <= observed) & (observed <= upper + slack)
    curve, curves = pd.MultiIndex.from_frame(points[["summary", "series"]]).factorize()
    weights = (curve == np.arange(len(curves))[:, None]) * counts
    weights = (weights / weights.sum(axis=1, keepdims=True)).T
    tests = [rank_misfits(np.vstack([observed, own]), weights) for own in simulated]
    p_values, in_level = map(np.array, zip(*tests, strict=True))
    miss = np.nan_to_num(observed - predicted)
    summary, series = (curves.get_level_values(k).to_numpy(object) for k in range(2))
    return {
        "summary": described("curve", summary, "the summary that the curve belongs to"),
        "series": described("curve", series, "its series"),
        "curve_of": described("point", curve, "the point's curve, counted from 0"),
        "x": described("point", points["x"].to_numpy(), "position along the curve"),
        "x_name": described("point", points["x_name"].to_numpy(object), "that position in words"),
        "count": described("point", counts, "values averaged in the data"),
        "observed": described("point", observed, "the summary of the data"),
        "predicted": described(POINTS, predicted, "its mean over simulations"),
        "lower": described(POINTS, lower, "lower edge of the 95% predictive band"),
        "upper": described(POINTS, upper, "upper edge of the 95% predictive band"),
        "inside": described(POINTS, inside, "whether the band holds the data"),
        "curve_mean": described("curve", observed @ weights, "mean of the data over the curve"),
        "gap": described(CURVES, miss @ weights, "data less model, averaged over the curve"),
        "error": described(CURVES, np.sqrt(miss**2 @ weights), "root mean square of data - model"),
        "in_level": described(CURVES, in_level, "whether its level is further off than its shape"),
        "curve_p_value": described(CURVES, p_values, "of the misfit, adjusted over all curves"),
        "coverage": described("model", inside.mean(axis=1), "share of points inside the bands"),
        "p_value": described("model", p_values.min(axis=1), "of the worst curve's misfit"),
    }


def rank_misfits(cohorts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's p-value, and whether it is further off in level than in shape.

    Takes summaries (cohort, point) with the data first, and weights (point, curve).
    Neighbouring points are correlated, so counting those
    outside the band is no test. Each misfit is instead ranked among every cohort's worst, which
    holds the chance of any false alarm at the nominal rate (Westfall and Young 1993).
    """
    z = _standardised(cohorts)
    level, shape = np.abs(_standardised(z @ weights)), _standardised(np.sqrt(z**2 @ weights))
    misfit = np.maximum(level, shape)
    return (misfit.max(axis=1)[:, None] >= misfit[0]).mean(axis=0), level[0] >= shape[0]


def _standardised(values: np.ndarray) -> np.ndarray:
    """Along the first axis. What is missing, or varies only by rounding, counts as typical."""
    mean, sd = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return np.nan_to_num((values - mean) / np.where(sd > 1e-9 * np.abs(mean), sd, np.inf))

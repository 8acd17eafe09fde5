"""Model recovery: how often the model that made a cohort wins the comparison."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error
from cohortfit._base.results import described
from cohortfit.recovery.replicates import about, extent, replicate, size_of
from cohortfit.recovery.truths import Size, Truth, Values, truths
from cohortfit.selection import compare
from cohortfit.selection.kinds import KINDS, default_kind, from_fits, holds

GRID = ("measure", "true_model", "fitted_model")
RFX = "rfx"


def recover_models(
    sources: Any,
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
    """Simulate cohorts from each model, fit every model to each, and count the winners.

    Parameters
    ----------
    sources
        Fits, their stores or a folder. Or models, with a `mean` that covers all their parameters.
    replicates
        The number of cohorts from each model.
    mean, sd, subjects, trials, design, engine, options, seed, executor, threads
        As for `recover_parameters`.

    Returns
    -------
    xarray.Dataset
        `confusion` and `inversion` over `measure`, `true_model` and `fitted_model`. The measures
        are each kind of evidence that the engine gives, summed over subjects, with the default
        first; and "rfx", the most frequent model by variational random effects.
    """
    size = size_of(subjects, trials, design)
    found = rivals(truths(sources, mean, sd, size, engine, options))
    count, length = extent(found[0], size)
    names = np.array([each.name for each in found], object)
    work, cases = partial(_scores, found, size), [(name,) for name in names]
    results, status = replicate(work, cases, replicates, seed, executor, threads)
    measures = list(dict.fromkeys(name for row in results for each in row for name in each or ()))
    blank = np.full(len(names), np.nan)
    scores = np.array(
        [[[(each or {}).get(name, blank) for each in row] for row in results] for name in measures]
    )
    variables = _matrices(scores)
    variables["status"] = described(("true_model", "replicate"), status, "ok, or why not")
    coords = dict(zip(GRID, (np.array(measures, object), names, names), strict=True))
    attributes = about("model_recovery", found, size, seed, subject_count=count, trial_count=length)
    return xr.Dataset(variables, coords, attributes)


def rivals(found: list[Truth]) -> list[Truth]:
    if len(found) < 2:
        raise Error("Telling models apart takes at least two of them.")
    if len(engines := {each.settings["engine"] for each in found}) > 1:
        raise Error(f"The fits are by different engines, {sorted(engines)}. Name one as `engine`.")
    return found


def contest(
    found: list[Truth], size: Size, name: str, rng: np.random.Generator
) -> dict[str, xr.DataTree]:
    """Every model's fit to a cohort that the named one made."""
    cohort = next(each for each in found if each.name == name).sample(size, rng).cohort
    return {each.name: each.fit(cohort, rng) for each in found}


def _scores(
    found: list[Truth], size: Size, name: str, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    fits = contest(found, size, name, rng)
    held = [kind for kind in KINDS if all(holds(each, kind) for each in fits.values())]
    kinds = dict.fromkeys([default_kind(fits, pooled=True), *held])
    scores = {kind: from_fits(fits, kind).values.sum(axis=0) for kind in kinds}
    if np.isnan(next(iter(scores.values()))).any():
        raise DataError("A subject could not be fitted.")
    return scores | {RFX: compare(fits, RFX, method="variational")["frequency"].values}


def _matrices(scores: np.ndarray) -> dict[str, xr.Variable]:
    """From scores (measure, true model, replicate, fitted model). A tie shares the win."""
    best = scores == scores.max(axis=-1, keepdims=True)  # nowhere, if any score is NaN
    wins = (best / np.maximum(best.sum(axis=-1, keepdims=True), 1)).sum(axis=2)
    decided = best.any(axis=-1).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        confusion = wins / decided[..., None]
        inversion = confusion / np.nansum(confusion, axis=1, keepdims=True)
        accuracy = np.trace(wins, axis1=1, axis2=2) / decided.sum(axis=1)
    return {
        "confusion": described(GRID, confusion, "P(fitted model wins | true model)"),
        "inversion": described(GRID, inversion, "P(true model | fitted model wins), at even odds"),
        "accuracy": described("measure", accuracy, "share of cohorts won by their true model"),
        "decided": described(GRID[:2], decided, "cohorts in which every model had a score"),
        "score": described(
            (*GRID[:2], "replicate", GRID[2]),
            scores,
            "log evidence summed over subjects; for rfx, the expected frequency",
            better="higher",
        ),
    }

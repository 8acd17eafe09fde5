"""A generative check: whether each model reproduces the data, and where it misses."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import ALARM, left_out, listed, p_text

NAMED = 3  # curves to describe in one warning
SOURCES = {
    "posterior": "each subject's posterior",
    "estimates": "each subject's estimates",
    "group": "the group prior",
}


def sections(result: xr.Dataset) -> list[Section]:
    models = [result.isel(model=k) for k in range(result.sizes["model"])]
    passed = [each for each in models if each["p_value"] > ALARM]
    missed = [_misses(each) for each in models if each["p_value"] <= ALARM]
    sources = listed([SOURCES[name] for name in dict.fromkeys(result["parameters"].values)])
    notes = [
        f"From {result.attrs['replicates']} free-running simulations of the cohort on its own "
        f"design, with parameters from {sources} (seed {result.attrs['seed']}). Each p is "
        f"adjusted over all of a model's curves, and at least 1/{result.attrs['replicates'] + 1}."
    ]
    if "estimates" in result["parameters"].values:
        notes.append("In a large cohort, the error of the estimates can itself cause a miss.")
    if assumed := json.loads(result.attrs["assumed"]):
        notes.append(
            f"The data do not record {listed(assumed)}, so a miss may lie in what is assumed."
        )
    if assumption := result.attrs["assumption"]:
        notes.append(f"Assumed, wherever the data do not record the environment: {assumption}")
    verdicts = [f"{e['model'].item()} reproduces the task's summaries: {_held(e)}." for e in passed]
    table = pd.concat(map(_table, models)).drop(columns=["model"] * (len(models) == 1))
    return [Section("Generative check", table, verdicts, missed + left_out(result), notes)]


def _table(own: xr.Dataset) -> pd.DataFrame:
    inside = pd.Series(own["inside"].values).groupby(own["curve_of"].values)
    columns = {"model": own["model"].item()} | {n: own[n].values for n in ("summary", "series")}
    columns |= {
        "data": own["curve_mean"].values,
        "simulated": (own["curve_mean"] - own["gap"]).values,
        "rms error": own["error"].values,
        "in band": [f"{held} of {size}" for held, size in inside.agg(["sum", "size"]).values],
        "p": own["curve_p_value"].values,
    }
    return pd.DataFrame(columns)


def _held(own: xr.Dataset) -> str:
    return (
        f"its 95% bands hold {int(own['inside'].sum())} of {own.sizes['point']} points "
        f"({p_text(own['p_value'].item())})"
    )


def _misses(own: xr.Dataset) -> str:
    p_values = own["curve_p_value"].values
    worst = [k for k in np.lexsort((-own["error"].values, p_values)) if p_values[k] <= ALARM]
    places = [_place(own, k) for k in worst[:NAMED]]
    more = f" Other curves missed: {len(worst) - NAMED}." if len(worst) > NAMED else ""
    return f"{own['model'].item()} misses the data: {_held(own)}. {' '.join(places)}{more}"


def _place(own: xr.Dataset, k: int) -> str:
    """A curve's gap in level or, if that is the lesser part of its error, its worst point."""
    curve, points = own.isel(curve=k), own.isel(point=own["curve_of"].values == k)
    summary = curve["summary"].item()
    about = json.loads(own.attrs["summaries"])[summary]
    name = f"In {summary} ({curve['series'].item()}), {about['y_label']}"
    data, gap = curve["curve_mean"].item(), curve["gap"].item()
    if curve["in_level"] or abs(gap) >= curve["error"].item() / 2:
        return f"{name} averages {data:.3g} in the data and {data - gap:.3g} in the model."
    miss = abs(points["observed"] - points["predicted"]) * points["count"] ** 0.5
    at = points.isel(point=int(np.nan_to_num(miss.values).argmax()))
    return (
        f"{name} is {at['observed'].item():.3g} in the data and {at['predicted'].item():.3g} in "
        f"the model at '{about['x_label']}' = {at['x_name'].item()}."
    )

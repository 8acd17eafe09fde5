"""Which parameters differ between groups."""

import json

import numpy as np
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.group_tables import counts, estimate, remarks, table

SHOWN, LIKELY, FEW_DRAWS = 8, 0.9, 50


def sections(result: xr.Dataset) -> list[Section]:
    headers = {"inclusion_probability": "P(differs)"} | estimate("difference", "difference")
    headers |= {"sd_ratio": "sd ratio"} if "sd_ratio" in result else {}
    first = result["group"].values[0]
    others = " and ".join(result["group"].values[1:])
    notes = [
        f"Differences are {others} less {first}, on the unconstrained scale, if all differ.",
        f"Subjects in {counts(result, 'subject_count')}.",
    ]
    if adjusted := json.loads(result.attrs["adjusted_for"]):
        notes.append(f"Adjusted for {', '.join(adjusted)}.")
    warnings = []
    if result["effective_draws"] < FEW_DRAWS:
        warnings.append("The groups lie so far apart that the Bayes factors are rough.")
    best = result.isel(subset=np.argsort(-result["probability"].values, kind="stable")[:SHOWN])
    ranking = {"probability": "probability", "log_bayes_factor": "log Bayes factor against none"}
    return [
        Section(
            f"Which parameters of {result.attrs['model']} differ by {result.attrs['by']}?",
            table(result.isel(group=slice(1, None)), headers, "group", "parameter"),
            _verdicts(result),
            warnings,
            notes + remarks(result),
        ),
        Section(
            f"The most probable of {result.sizes['subset']} subsets", table(best, ranking, "subset")
        ),
    ]


def _verdicts(result: xr.Dataset) -> list[str]:
    same = float(result["probability_same"])
    found = [f"From even odds, the probability that no parameter differs is {same:.3g}."]
    if len(names := result["parameter"].values[result["inclusion_probability"].values > LIKELY]):
        found.append(f"Differing with a probability over {LIKELY}: {', '.join(names)}.")
    elif same < 1 - LIKELY:
        found.append("The groups differ, but no one parameter carries the difference.")
    return found

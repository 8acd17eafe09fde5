"""Parameter recovery: which parameters a design can measure."""

import numpy as np
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import basis, failures, listed

MEASURES = ["bias", "rmse", "correlation", "rank_correlation", "coverage", "group_coverage"]
GOOD, POOR, LOW_COVERAGE, TRADE_OFF = 0.7, 0.5, 0.85, 0.5


def sections(result: xr.Dataset) -> list[Section]:
    table = result[MEASURES].to_dataframe().dropna(axis="columns", how="all")
    ranks = result["rank_correlation"].to_series()
    good, model = ranks.index[ranks >= GOOD], result.attrs["model"]
    verdict = (
        f"{model} recovers {listed(good) if len(good) else 'no parameter'} with a rank "
        f"correlation of {GOOD} or more."
    )
    cohorts = (
        f"{result.sizes['replicate']} cohorts of {result.sizes['subject']} subjects by "
        f"{result.attrs['trial_count']} trials"
    )
    notes = [basis(result, cohorts), "Bias and rmse are on the natural scale."]
    table = table.rename(columns=lambda name: name.replace("_", " ")).reset_index()
    warnings = _cautions(result) + failures(result["status"].values)
    return [Section(f"Parameter recovery of {model}", table, [verdict], warnings, notes)]


def _cautions(result: xr.Dataset) -> list[str]:
    names, ranks = result["parameter"].values, result["rank_correlation"].values
    flags = {
        f"Subjects are poorly told apart (rank correlation below {POOR}) on": ranks < POOR,
        "No correlation exists, since truth or estimate does not vary, for": np.isnan(ranks),
        f"The 95% intervals hold under {LOW_COVERAGE:.0%} of the truths for": (
            result["coverage"].values < LOW_COVERAGE
        ),
    }
    found = [f"{text} {listed(names[flag])}." for text, flag in flags.items() if flag.any()]
    errors = result["trade_off"].values
    found += [
        f"{names[i]} and {names[j]} trade off: their errors correlate at {errors[i, j]:.2f}."
        for i, j in np.argwhere(np.triu(np.abs(errors) > TRADE_OFF, 1))
    ]
    lost = np.isnan(result["estimate"].values[result["status"].values == "ok"]).any(axis=-1).sum()
    return found + [f"{lost} simulated subjects could not be fitted, and are left out."] * bool(
        lost
    )

"""Power: the smallest study that is likely to succeed."""

import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import basis

ENOUGH = 0.8
HEADERS = {"subject_count": "subjects", "trial_count": "trials", "lower": "2.5%", "upper": "97.5%"}


def sections(result: xr.Dataset) -> list[Section]:
    table = result.to_dataframe(["test", "trial_count", "subject_count"]).reset_index()
    table = table.rename(columns=HEADERS)
    verdicts = [_verdict(test, own) for test, own in table.groupby("test", sort=False)]
    warnings = []
    if failure := result.attrs["failure"]:
        warnings.append(f"Cohorts that were not fitted count as misses. The first {failure}")
    notes = [
        f"Success is {result.attrs['criterion']}, with the right answer.",
        basis(result, f"{result.attrs['replicates']} cohorts for each row"),
    ]
    shown = table if failure else table.drop(columns="failed")
    return [Section("Power", shown, verdicts, warnings, notes)]


def _verdict(test: object, own: pd.DataFrame) -> str:
    enough = own[own["power"] >= ENOUGH].sort_values(["subjects", "trials"])
    row = enough.iloc[0] if len(enough) else own.loc[own["power"].idxmax()]
    size = f"{row['subjects']} subjects by {row['trials']} trials ({row['power']:.0%})"
    if len(enough):
        return f"For {test}, the smallest size tried that has {ENOUGH:.0%} power is {size}."
    return f"For {test}, no size tried has {ENOUGH:.0%} power. The best is {size}."

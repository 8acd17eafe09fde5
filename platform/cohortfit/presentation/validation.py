"""What is wrong with some trial files, and what they hold."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.data.problems import Problem, listing
from cohortfit.presentation import Section


def sections(result: xr.Dataset) -> list[Section]:
    fields = ("severity", "message", "file", "row", "column", "row_count")
    problems = [*map(Problem, *(result[name].values.tolist() for name in fields))]
    told = {
        severity: [str(each) for each in problems if each.severity == severity]
        for severity in ("error", "warning", "note")
    }
    count = len(told["error"])
    title = f"{count:,} error{'s' * (count > 1)}" if count else "No errors"
    verdict = Section(title, None, told["error"], told["warning"], told["note"])
    return [verdict] if count else [verdict, _summary(result)]


def _summary(result: xr.Dataset) -> Section:
    trials, misses, ids = (result[name].values for name in ("trials", "misses", "subject"))
    table = pd.DataFrame({name: result[name].values for name in ("role", "blanks", "contents")})
    table.insert(0, "column", result["variable"].values)
    counts = (
        f"{len(ids):,} subjects and {trials.sum():,} trials: {trials.min():,} to {trials.max():,} "
        f"each, median {np.median(trials):g}. {misses.sum():,} trials lack a response "
        f"({misses.sum() / trials.sum():.1%})."
    )
    absent = ids[2 * misses > trials].tolist()
    warnings = [f"{listing(absent)} missed most of their trials."] if absent else []
    return Section(f"A {result.attrs['task']} cohort", table, [counts], warnings)

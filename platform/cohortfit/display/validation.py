"""What is wrong with some trial files, and what they hold."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.data.flaws import Flaw, listing
from cohortfit.display.sections import Section

MEASURES = ("trials", "missed", "fast", "same_response", "longest_run", "accuracy", "excluded")


def sections(result: xr.Dataset) -> list[Section]:
    fields = ("severity", "message", "file", "row", "column", "row_count", "other_files")
    flaws = [*map(Flaw, *(result[name].values.tolist() for name in fields))]
    told = {
        severity: [str(each) for each in flaws if each.severity == severity]
        for severity in ("error", "warning", "note")
    }
    count = len(told["error"])
    title = f"{count:,} error{'s' * (count > 1)}" if count else "No errors"
    verdict = Section(title, None, told["error"], told["warning"], told["note"])
    return [verdict] if count else [verdict, _summary(result), _subjects(result)]


def _subjects(result: xr.Dataset) -> Section:
    names = [name for name in MEASURES if name in result]
    table = result[names].to_dataframe().reset_index().rename(columns=lambda n: n.replace("_", " "))
    notes = [
        f"{name.replace('_', ' ').capitalize()}: {about['long_name']} ({about['test']})."
        for name in names
        if "test" in (about := result[name].attrs)
    ]
    if count := np.count_nonzero(result["excluded"].values != ""):
        notes.insert(0, f"The rules would exclude {count:,} of {len(table):,} subjects.")
    return Section("Each subject", table if count else table.drop(columns="excluded"), notes=notes)


def _summary(result: xr.Dataset) -> Section:
    trials, misses, ids = (result[name].values for name in ("trials", "misses", "subject"))
    table = pd.DataFrame({name: result[name].values for name in ("role", "blanks", "contents")})
    table.insert(0, "column", result["variable"].values)
    fewest, most = trials.min(), trials.max()
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    counts = (
        f"{len(ids):,} subject{'s' * (len(ids) > 1)} and {trials.sum():,} trials, {each} each. "
        f"Missed: {misses.sum():,} ({misses.sum() / trials.sum():.1%})."
    )
    absent = ids[2 * misses > trials].tolist()
    warnings = [f"{listing(absent)} missed most of their trials."] if absent else []
    return Section(f"A {result.attrs['task']} cohort", table, [counts], warnings)

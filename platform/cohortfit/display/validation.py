"""What is wrong with some trial files, and what they hold."""

import pandas as pd
import xarray as xr

from cohortfit.data.flaws import Flaw, listing
from cohortfit.display.sections import Section


def sections(result: xr.Dataset) -> list[Section]:
    fields = ("severity", "message", "file", "row", "column", "row_count")
    flaws = [*map(Flaw, *(result[name].values.tolist() for name in fields))]
    told = {
        severity: [str(each) for each in flaws if each.severity == severity]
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
    fewest, most = trials.min(), trials.max()
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    counts = (
        f"{len(ids):,} subject{'s' * (len(ids) > 1)} and {trials.sum():,} trials, {each} each. "
        f"Missed: {misses.sum():,} ({misses.sum() / trials.sum():.1%})."
    )
    absent = ids[2 * misses > trials].tolist()
    warnings = [f"{listing(absent)} missed most of their trials."] if absent else []
    return Section(f"A {result.attrs['task']} cohort", table, [counts], warnings)

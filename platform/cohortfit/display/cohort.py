"""A saved cohort."""

import pandas as pd
import xarray as xr

from cohortfit.data.cohort import STRUCTURE, is_blank, tidy
from cohortfit.display import sample
from cohortfit.display.sections import Section

FEW_LEVELS = 8


def sections(result: xr.Dataset) -> list[Section]:
    cohort = tidy(result)
    counts = cohort["row_size"].values
    rows = [
        {
            "column": name,
            "varies by": "trial" if "obs" in variable.dims else "subject",
            "distinct": len(_tally(variable)),
            "blank": int(is_blank(variable.values).sum()),
            "meaning": variable.attrs.get("long_name", ""),
        }
        for name, variable in cohort.items()
        if name not in STRUCTURE
    ]
    lengths = " to ".join(f"{each:,}" for each in sorted({counts.min(), counts.max()}))
    size = f"{len(counts):,} subjects and {counts.sum():,} trials, {lengths} for each subject."
    notes = [*_groups(cohort), *filter(None, [cohort.attrs.get("simulated")])]
    main = Section(f"Cohort of {cohort.attrs['task']}", pd.DataFrame(rows), [size], notes=notes)
    return [main, *sample.sections(cohort)]


def _tally(variable: xr.DataArray) -> pd.Series:
    return pd.Series(variable.values[~is_blank(variable.values)]).value_counts()


def _groups(cohort: xr.Dataset) -> list[str]:
    """How many subjects have each value of a covariate that is text, with few values."""
    sizes = {
        name: _tally(variable).sort_index()
        for name, variable in cohort.items()
        if variable.dims == ("subject",) and variable.dtype.kind in "OU"
    }
    return [
        f"Subjects by {name}: {', '.join(f'{n:,} {level}' for level, n in own.items())}."
        for name, own in sizes.items()
        if 1 < len(own) <= FEW_LEVELS
    ]

"""A saved cohort."""

import pandas as pd
import xarray as xr

from cohortfit.data.cohort import STRUCTURE, is_blank, tidy
from cohortfit.display import sample
from cohortfit.display.sections import Section


def sections(result: xr.Dataset) -> list[Section]:
    cohort = tidy(result)
    counts = cohort["row_size"].values
    rows = [
        {
            "column": name,
            "one value a": "trial" if "obs" in variable.dims else "subject",
            "distinct": pd.Series(variable.values[~is_blank(variable.values)]).nunique(),
            "blank": int(is_blank(variable.values).sum()),
            "meaning": variable.attrs.get("long_name", ""),
        }
        for name, variable in cohort.items()
        if name not in STRUCTURE
    ]
    size = (
        f"{len(counts):,} subjects and {counts.sum():,} trials, "
        f"from {counts.min():,} to {counts.max():,} a subject."
    )
    notes = [cohort.attrs["simulated"]] if "simulated" in cohort.attrs else []
    main = Section(f"Cohort of {cohort.attrs['task']}", pd.DataFrame(rows), [size], notes=notes)
    return [main, *sample.sections(cohort)]

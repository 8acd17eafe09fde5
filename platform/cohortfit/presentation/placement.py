"""New subjects against an archived cohort."""

import xarray as xr

from cohortfit.presentation import Section

COLUMNS = ["estimate", "z", "percentile", "percentile_lower", "percentile_upper", "information"]


def sections(result: xr.Dataset) -> list[Section]:
    table = result[COLUMNS].to_dataframe(["subject", "parameter"]).reset_index()
    subjects = result[["status", "fit_percentile"]].to_dataframe()
    warnings = [
        f"{name}: {status}." for name, status in subjects["status"].items() if status != "ok"
    ]
    warnings += [
        f"{name} is predicted worse than 95% of the archived subjects. The model may not apply."
        for name in subjects.index[subjects["fit_percentile"] < 5]
    ]
    return [
        Section(
            f"{result.attrs['model']}, against {result.attrs['archived_subjects']} subjects",
            table.rename(columns=lambda name: name.removeprefix("percentile_")),
            warnings=warnings,
            notes=[
                "Lower and upper are the percentile's 95% interval. Where information is near 0, "
                "the trials say little, and the percentile is pulled towards 50."
            ],
        )
    ]

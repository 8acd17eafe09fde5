"""Differences between sessions or conditions."""

import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.group_tables import estimate, session_notes, session_warnings, table


def sections(result: xr.Dataset) -> list[Section]:
    headers = estimate("difference", "difference")
    headers |= {"difference_p_value": "p", "difference_p_adjusted": "p (Holm)"}
    differences = table(result, headers, "term", "pair", "parameter").dropna(subset="p")
    changed = (result["difference_p_adjusted"].isel(term=0) < 0.05).any("pair").values
    names = ", ".join(result["parameter"].values[changed]) or "none"
    where = ", where the predictors are at their reference" if result.sizes["term"] > 1 else ""
    return [
        Section(
            f"{result.attrs['by']}: {', '.join(result['pair'].values)}, unconstrained scale",
            differences,
            [f"Parameters that change (adjusted p < 0.05){where}: {names}."],
            session_warnings(result),
            session_notes(result),
        ),
        Section(
            "Group means, natural scale",
            table(result, estimate("mean", "mean"), "parameter", "level"),
        ),
    ]

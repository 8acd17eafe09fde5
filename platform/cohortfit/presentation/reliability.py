"""Test-retest reliability."""

import json

import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.group_tables import estimate, session_notes, session_warnings, table


def sections(result: xr.Dataset) -> list[Section]:
    headers = estimate("correlation", "joint correlation") | {"icc": "ICC of separate fits"}
    headers |= {"icc_lower": "ICC 2.5%", "icc_upper": "ICC 97.5%"}
    notes = [
        "The joint correlation is that of the true parameters. The ICC is that of one session's "
        f"estimates by {result.attrs['separate_engine']}, noise included."
    ]
    if json.loads(result.attrs["predictors"]):
        notes.append("The joint correlation is of what the predictors leave unexplained.")
    warnings = session_warnings(result)
    if failed := int((result["paired_count"] - result["icc_count"]).max()):
        warnings.append(f"The ICC lacks {failed} subjects whose separate fits failed.")
    title = f"Reliability over {result.attrs['by']}"
    found = table(result, headers, "pair", "parameter")
    return [Section(title, found, [], warnings, notes + session_notes(result))]

"""A coefficient pooled over studies."""

import json

import xarray as xr

from cohortfit.presentation import Section

POOLED = {"estimate": "mean", "lower": "lower", "upper": "upper", "p_value": "p"}
HETEROGENEITY = {"tau": "tau", "i_squared": "I²", "q": "Q", "q_p_value": "p of Q"}


def sections(result: xr.Dataset) -> list[Section]:
    columns, count = POOLED | HETEROGENEITY, result.sizes["study"]
    pooled = result[list(columns)].to_dataframe().rename(columns=columns).reset_index()
    each = result[["study_estimate", "study_se", "weight"]].to_dataframe(["parameter", "study"])
    differing = result["parameter"].values[result["q_p_value"].values < 0.05]
    notes = ["Values are on the unconstrained scale, with 95% Hartung-Knapp intervals."]
    if count < 5:
        notes.append(f"With {count} studies, tau and I² are rough and the intervals are wide.")
    return [
        Section(
            f"{result.attrs['term']} of {result.attrs['model']} over {count} studies",
            pooled,
            [f"The studies differ in {', '.join(differing)} (p of Q < 0.05)."][: len(differing)],
            json.loads(result.attrs["cautions"]),
            notes,
        ),
        Section(
            "Each study", each.rename(columns=lambda n: n.removeprefix("study_")).reset_index()
        ),
    ]

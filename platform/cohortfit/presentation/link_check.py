"""A link check: whether predicted probabilities come true as often as they say."""

import numpy as np
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import ALARM, left_out, p_text


def sections(result: xr.Dataset) -> list[Section]:
    table = result[["event", "error", "p_value"]].to_dataframe(["model", "response"])
    table = table.reset_index().rename(columns={"error": "mean absolute gap", "p_value": "p"})
    verdicts, warnings = [], []
    for k, name in enumerate(result["model"].values):
        own = result.isel(model=k)
        worst = own.isel(response=int(own["p_value"].values.argmin()))
        if (p := worst["p_value"].item()) > ALARM:
            verdicts.append(
                f"The probabilities of {name} are borne out, to within "
                f"{own['error'].max().item():.3f} on average ({p_text(p)})."
            )
        else:
            warnings.append(f"The probabilities of {name} are off ({p_text(p)}): {_worst(worst)}")
    note = "Each trial is predicted from the subject's real history, at the subject's estimates."
    table = table.drop(columns="response")
    return [Section("Link check", table, verdicts, warnings + left_out(result), [note])]


def _worst(own: xr.Dataset) -> str:
    width = np.maximum(own["upper"] - own["lower"], 1 / np.maximum(own["count"], 1))
    gaps = abs(own["observed"] - own["predicted"]) / width
    at = own.isel(bin=int(np.nanargmax(gaps.values)))
    return (
        f"where it gives '{own['event'].item()}' a chance of {at['predicted'].item():.1%}, that "
        f"happens {at['observed'].item():.1%} of the time."
    )

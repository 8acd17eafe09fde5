"""The effects of predictors, from a hierarchical fit or a second-level analysis."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.display.sections import Section, cell

ENDS = {"_lower": "2.5%", "_upper": "97.5%"}
TESTS = {"_se": "se", "_p_value": "p", "_p_adjusted": "p (adjusted)"}


def effect_sections(group: xr.Dataset) -> list[Section]:
    """Nothing, if there are no predictors."""
    if group.sizes["term"] == 1:
        return []
    table = _long(group, "coefficient", {"": "coefficient"} | ENDS | TESTS)
    used = (table["coefficient"] != 0) | table.iloc[:, 3:].notna().any(axis="columns")
    table = table[used & (table["term"] != "Intercept")].dropna(axis="columns", how="all")
    notes = ["Coefficients are on the unconstrained scale, per unit of the term."]
    if tested := "p (adjusted)" in table:
        notes.append("Adjusted p-values allow for the other parameters with that term (Holm).")
    effects = Section("Effects of predictors", table, _findings(table) if tested else [], [], notes)
    if "level_mean" not in group:
        return [effects]
    means = _long(group.transpose("parameter", ...), "level_mean", {"": "mean"} | ENDS)
    differ = np.repeat(np.ptp(group["level_mean"].values, axis=0) > 0, group.sizes["level"])
    return [effects, Section("Means of the groups, on the natural scale", means[differ])]


def _long(group: xr.Dataset, name: str, headers: dict[str, str]) -> pd.DataFrame:
    present = {name + end: header for end, header in headers.items() if name + end in group}
    return group[list(present)].to_dataframe(group[name].dims).reset_index().rename(columns=present)


def _findings(table: pd.DataFrame) -> list[str]:
    clear = table[table["p (adjusted)"] < 0.05]
    return [
        f"{row['parameter']} {'rises' if row['coefficient'] > 0 else 'falls'} with {row['term']} "
        f"(adjusted p = {cell(row['p (adjusted)'])})."
        for row in clear.to_dict("records")
    ] or ["No effect has an adjusted p below 0.05."]

"""A list of stores."""

import xarray as xr

from cohortfit.presentation import Section


def sections(result: xr.Dataset) -> list[Section]:
    frame = result.to_dataframe().reset_index()
    whole = frame[frame["problem"] == ""]
    table = whole[["store", "kind", "model", "engine"]].assign(
        definition=whole["definition"].str[:8],
        subjects=whole["subjects"].map(_count),
        trials=whole["trials"].map(_count),
        iBIC=whole["ibic"],
    )
    definitions = whole[whole["kind"] == "fit"].groupby("model")["definition"].nunique()
    clashes = [
        f"The name {name!r} stands for {count} different definitions, which cannot be pooled."
        for name, count in definitions[definitions > 1].items()
    ]
    return [Section("Stores", table, warnings=[*frame["problem"].drop(whole.index), *clashes])]


def _count(number: float) -> str:
    return f"{number:.0f}" if number == number else ""

"""What the presentations of groups, sessions and classes share. It is no kind of result."""

import json

import pandas as pd
import xarray as xr

OPTIONAL = {"term", "pair", "group"}  # dimensions that need no column if they have one label
FLAGS = {
    "collapsed": "The variance of {} collapsed: the data do not tell subjects apart on it.",
    "uninformed": "The data did not inform {}.",
}


def table(result: xr.Dataset, headers: dict[str, str], *dims: str) -> pd.DataFrame:
    """These variables under these headers."""
    frame = result[list(headers)].to_dataframe(dims).rename(columns=headers).reset_index()
    return frame.drop(columns=[dim for dim in {*dims} & OPTIONAL if result.sizes[dim] == 1])


def estimate(name: str, header: str) -> dict[str, str]:
    """Headers for a variable and its interval."""
    return {name: header, f"{name}_lower": "2.5%", f"{name}_upper": "97.5%"}


def remarks(result: xr.Dataset) -> list[str]:
    """Who was left out, and whether the data are simulated."""
    excluded = json.loads(result.attrs.get("excluded", "[]"))
    found = [f"Left out on request: {', '.join(excluded)}."] if excluded else []
    return found + [result.attrs[key] for key in ("simulated",) if key in result.attrs]


def counts(result: xr.Dataset, name: str) -> str:
    return ", ".join(f"{label}: {count}" for label, count in result[name].to_series().items())


def session_warnings(result: xr.Dataset) -> list[str]:
    status = result["status"].to_series()
    found = [] if result["converged"] else ["The joint fit did not converge. Do not rely on it."]
    for flag, message in FLAGS.items():
        if names := [f"{name}[{level}]" for level, name in status.index[status == flag]]:
            found.append(message.format(", ".join(names)))
    return found


def session_notes(result: xr.Dataset) -> list[str]:
    shared = json.loads(result.attrs["shared"])
    sizes = f"Subjects at {counts(result, 'subject_count')}; at {counts(result, 'paired_count')}."
    return [sizes, *[f"Shared: {', '.join(shared)}."][: len(shared)], *remarks(result)]

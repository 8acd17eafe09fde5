"""Results in words and tables, and the phrases that several share."""

import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr

from cohortfit._base.names import listed

ALARM = 0.05
OPTIONAL = {"term", "pair", "group"}  # dimensions that need no column if they have one label


@dataclass(frozen=True)
class Section:
    """All of it is plain text, never markup. A table's index is not shown."""

    title: str
    table: pd.DataFrame | None = None
    conclusions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def cell(value: Any) -> str:
    """A table entry, with as many digits as a reader can use."""
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return ""
    if abs(value) >= 100:
        return f"{value:.1f}" if abs(value) < 1e7 else f"{value:.2e}"
    return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {cell(float(p))}"


def left_out(result: xr.Dataset) -> list[str]:
    ids = json.loads(result.attrs["failed"])
    return [f"Left out because their fit failed: {listed(ids)}."] if ids else []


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

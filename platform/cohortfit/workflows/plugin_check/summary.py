"""What the plugin check found."""

import pandas as pd
import xarray as xr

from cohortfit.display.sections import Section


def sections(result: xr.Dataset) -> list[Section]:
    findings = result.to_dataframe()
    parts = [
        Section(f"{kind} {name}", _first_lines(rows), notes=_located(rows))
        for (kind, name), rows in findings.groupby(["plugin_kind", "name"], sort=False)
    ]
    counts = findings["status"].value_counts()
    words = {"pass": "passed", "warn": "warned", "fail": "failed", "skip": "skipped"}
    tally = ", ".join(f"{counts[status]} {words[status]}" for status in words if status in counts)
    failed = findings[findings["status"] == "fail"].groupby("name", sort=False)["check"]
    lines = [f"{name} failed: {', '.join(checks)}." for name, checks in failed]
    return [*parts, Section("Checks", conclusions=[f"{tally}.", *lines])]


def _first_lines(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["check", "status"]].assign(detail=rows["detail"].str.partition("\n")[0])


def _located(rows: pd.DataFrame) -> list[str]:
    """Files and lines go below the table, where they are not folded."""
    places = rows["detail"].str.partition("\n")[2]
    return [f"{c}, at\n{at}" for c, at in zip(rows["check"], places, strict=True) if at]

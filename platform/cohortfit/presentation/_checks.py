"""Phrases that the checks and the recovery analyses share."""

import json
from collections.abc import Iterable

import xarray as xr

from cohortfit.presentation import cell
from cohortfit.presentation.comparison import listed

ALARM = 0.05


def left_out(result: xr.Dataset) -> list[str]:
    ids = json.loads(result.attrs["failed"])
    return [f"Left out because their fit failed: {listed(ids)}."] if ids else []


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {cell(float(p))}"


def failures(statuses: Iterable[str]) -> list[str]:
    failed = [each for each in statuses if each != "ok"]
    return [f"{len(failed)} cohorts are left out. The first {failed[0]}"] if failed else []


def basis(result: xr.Dataset, cohorts: str) -> str:
    attrs = result.attrs
    return (
        f"From {cohorts}, simulated from the {attrs['population']} population on "
        f"{attrs['design']} design, and fitted by {attrs['engine']} (seed {attrs['seed']})."
    )

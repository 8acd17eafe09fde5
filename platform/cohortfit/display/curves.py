"""The layout of a task's summaries: one panel a curve, and one y axis for each summary."""

import json
from collections.abc import Callable
from typing import Any

import xarray as xr

from cohortfit._base.errors import Error, unknown
from cohortfit.display.style import Axes, Figure, label, legend, panels

Draw = Callable[[Axes, xr.Dataset], list[tuple[str, Any]]]  # from a curve's points to its legend


def curve_panels(result: xr.Dataset, summary: str | None, draw: Draw) -> Figure:
    summaries, names = json.loads(result.attrs["summaries"]), result["summary"].values
    if summary not in (None, *summaries):
        raise Error(unknown("summary", summary, summaries))
    curves = [k for k, name in enumerate(names) if summary in (None, name)]
    figure, axes = panels(len(curves), height=2.7)
    first: dict[str, Axes] = {}
    for own, k in zip(axes, curves, strict=True):
        points = result.isel(point=result["curve_of"].values == k).sortby("x")
        entries, about = draw(own, points), summaries[names[k]]
        title = f"{names[k]}: " * (len({*names[curves]}) > 1) + result["series"].values[k]
        label(own, about["x_label"], about["y_label"], title, 26 if len(curves) > 2 else 44)
        if first.setdefault(names[k], own) is not own:
            own.sharey(first[names[k]])
            own.autoscale(axis="y")
    legend(figure, entries)
    return figure

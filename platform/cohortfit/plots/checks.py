"""Figures of the checks of a fit, and of its regressors."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cohortfit._base.errors import Error, unknown
from cohortfit.plots import style
from cohortfit.plots.style import BLUE, GREY, RED, Figure, given, label, legend, panels, stroke
from cohortfit.presentation.overfitting_check import comparable, held_out_table, per_response

MARKERS = "os^Dv"
FEW = 3  # points, up to which a curve is a set of categories and not a line


def generative(result: Any, summary: str | None = None) -> Figure:
    """The data over each model's 95% predictive band, one panel a curve.

    Parameters
    ----------
    result
        From `check_generative`, or its store.
    summary
        The one summary to draw. By default, all.
    """
    result = given(result, "generative_check")
    summaries, names = json.loads(result.attrs["summaries"]), result["summary"].values
    if summary not in (None, *summaries):
        raise Error(unknown("summary", summary, summaries))
    curves = [k for k, name in enumerate(names) if summary in (None, name)]
    figure, axes = panels(len(curves), height=2.7)
    first: dict[str, Axes] = {}
    for own, k in zip(axes, curves, strict=True):
        points = result.isel(point=result["curve_of"].values == k).sortby("x")
        entries, about = _curve(own, points), summaries[names[k]]
        title = f"{names[k]}: " * (len({*names[curves]}) > 1) + result["series"].values[k]
        label(own, about["x_label"], about["y_label"], title, 26 if len(curves) > 2 else 44)
        if first.setdefault(names[k], own) is not own:
            own.sharey(first[names[k]])
            own.autoscale()
    legend(figure, entries)
    return figure


def _curve(axes: Axes, points: xr.Dataset) -> list[tuple[str, Any]]:
    x, names, count = points["x"].values, points["x_name"].values, points.sizes["model"]
    worded = pd.to_numeric(pd.Series(names), errors="coerce").isna().any()
    apart = worded or len(x) <= FEW
    x, bands = np.arange(len(x)) if apart else x, []
    for k in range(count):
        lower, mean, upper = (points[name].values[k] for name in ("lower", "predicted", "upper"))
        shade = {"color": stroke(k)["color"], "alpha": 0.25, "linewidth": 0}
        if apart:
            at, half = x + 0.6 * (k + 0.5) / count - 0.3, 0.3 / count
            band: Any = axes.bar(at, upper - lower, 2 * half, lower, **shade)[0]
            axes.hlines(mean, at - half, at + half, **stroke(k))
        else:
            band = axes.fill_between(x, lower, upper, **shade)
            axes.plot(x, mean, linewidth=1.3, **stroke(k))
        bands.append((f"{points['model'].values[k]}, 95% band", band))
    if apart:
        axes.use_sticky_edges = False
        axes.set_xticks(x, [style.plain(name, 12) for name in names])
    elif (x == x.round()).all():
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    size = 5 if len(x) <= 12 else 2.5
    (data,) = axes.plot(x, points["observed"].values, "o", color="black", markersize=size)
    return [("data" + " (simulated)" * ("simulated" in points.attrs), data), *bands]


def link(result: Any) -> Figure:
    """Observed against predicted probability, from `check_link`. Bars are 95% bands."""
    result = given(result, "link_check")
    figure, axes = panels(result.sizes["response"], 2, 3.4)
    for r, own in enumerate(axes):
        (ideal,) = own.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        entries: list[Any] = [("as predicted", ideal)]
        for k, name in enumerate(result["model"].values):
            bins = result.isel(model=k, response=r).dropna("bin", subset=["predicted"])
            x, colour = bins["predicted"].values, stroke(k)["color"]
            own.vlines(x, bins["lower"].values, bins["upper"].values, colour, lw=5, alpha=0.25)
            areas = 6 + 50 * np.sqrt(bins["count"].values / bins["count"].values.max())
            marker = MARKERS[k % len(MARKERS)]
            dots = own.scatter(x, bins["observed"].values, areas, colour, marker=marker, zorder=3)
            entries.append((name, dots))
        label(own, "predicted probability", "observed share", result["event"].values[r], 44)
    legend(figure, entries)
    return figure


def overfitting(result: Any) -> Figure:
    """Each model's prediction of held-out responses, from `check_overfitting`."""
    usable = comparable(given(result, "overfitting_check"))
    if not usable.sizes["subject"]:
        raise Error("No subject has a finite held-out score under every model.")
    table = held_out_table(usable)
    figure, (axes,) = style.listing(list(table["model"]))
    y = np.arange(len(table))
    axes.hlines(y, table["held out"], table["when fitted"], GREY, linewidth=1)
    entries: list[Any] = [
        ("held out", *axes.plot(table["held out"], y, "o", color=BLUE)),
        ("when fitted to them", *axes.plot(table["when fitted"], y, "D", color=RED, mfc="white")),
    ]
    if np.isfinite(chance := per_response(usable, "chance")):
        entries.append(("chance", axes.axvline(float(chance), color=GREY, linestyle=":")))
    label(axes, "geometric mean likelihood of a later response", width=60)
    legend(figure, entries)
    return figure


def regressors(
    frame: pd.DataFrame, subject: str | None = None, columns: Iterable[str] | None = None
) -> Figure:
    """One subject's regressors, row by row.

    Parameters
    ----------
    frame
        From `regressors`.
    subject
        By default, the first.
    columns
        By default, every regressor that is not one entry of a table.
    """
    if not isinstance(frame, pd.DataFrame) or "subject" not in frame:
        raise Error("This plot takes a table from `regressors`, with a column `subject`.")
    ids = frame["subject"].astype(str)
    subject = ids.iloc[0] if subject is None else str(subject)
    if not (ids == subject).any():
        raise Error(f"There is no subject {subject!r} in this table.")
    single = [n for n in frame.attrs.get("regressors", ()) if not n.rpartition("_")[2].isdigit()]
    names = [columns] if isinstance(columns, str) else list(columns or single)
    for name in [name for name in names if name not in frame] if names else [""]:
        raise Error(unknown("column to draw", name, map(str, frame.columns)))
    figure, axes = panels(len(names), 1, 1.3, style.WIDTH)
    for own, name in zip(axes, names, strict=True):
        values = frame.loc[ids == subject, name].to_numpy()
        own.plot(np.arange(1, len(values) + 1), values, ".-", color=BLUE, lw=0.5, markersize=3)
        x = f"row of subject {subject}" if own is axes[-1] else ""
        label(own, x, width=60)
        own.set_ylabel(style.plain(name.replace(".", ". ").replace("_", " "), 12, 3), size=9)
    return figure

"""Figures of recovery and power."""

from typing import Any

import numpy as np

from cohortfit._base.errors import Error, unknown
from cohortfit.plots import style
from cohortfit.plots.style import BLUE, GREY, RED, Figure, given, label, panels, stroke
from cohortfit.presentation.model_recovery import measure_label
from cohortfit.presentation.power import ENOUGH

MATRICES = {"confusion": "P(winner | true model)", "inversion": "P(true model | winner)"}


def parameter_recovery(result: Any) -> Figure:
    """Estimates against the truth, from `recover_parameters`. Wild ones sit at the panel's edge."""
    result = given(result, "parameter_recovery")
    figure, axes = panels(result.sizes["parameter"], 3, 2.8)
    for k, own in enumerate(axes):
        one = result.isel(parameter=k)
        true, found = one["truth"].values.ravel(), one["estimate"].values.ravel()
        low, high = np.nanquantile(true, [0.005, 0.995])
        slack = 0.5 * (high - low) or np.nanmedian(np.abs(found - true))
        x, y = np.clip([true, found], low - slack, high + slack)
        wild = (np.abs(x - true) > 0) | (np.abs(y - found) > 0)
        own.plot(x[~wild], y[~wild], ".", color=BLUE, ms=3, alpha=0.5, rasterized=True)
        own.plot(x[wild], y[wild], "x", color=RED, ms=4, rasterized=True)
        own.axline((low, low), slope=1, color=GREY, linewidth=0.8)
        rank = one["rank_correlation"].item()
        title = one["parameter"].item() + (f", ρ = {rank:.2f}" if np.isfinite(rank) else "")
        label(own, "true value", "estimate" + " (×: off the scale)" * bool(wild.any()), title, 36)
    return figure


def trade_offs(result: Any) -> Figure:
    """How the errors of each two parameters go together, from `recover_parameters`."""
    result = given(result, "parameter_recovery")
    names = list(result["parameter"].values)
    side = min(7.0, 2.6 + 0.35 * len(names))
    figure, (axes,) = panels(height=side - 0.4, width=side + 1.2)
    image = style.matrix(axes, result["trade_off"].values, names, signed=True)
    label(axes, "parameter", "parameter")
    style.colour_bar(figure, image, axes, "rank correlation of errors")
    return figure


def model_recovery(result: Any, measure: str | None = None) -> Figure:
    """The confusion and inversion matrices.

    Parameters
    ----------
    result
        From `recover_models`, or its store.
    measure
        One of its measures. By default the first, which is the engine's own.
    """
    result = given(result, "model_recovery")
    measures, names = list(result["measure"].values), list(result["true_model"].values)
    if measure not in (None, *measures):
        raise Error(unknown("measure", measure, measures))
    measure = measure or measures[0]
    figure, axes = panels(2, 2, min(4.6, 2.6 + 0.25 * len(names)), style.WIDTH)
    for own, (name, meaning) in zip(axes, MATRICES.items(), strict=True):
        image = style.matrix(own, result[name].sel(measure=measure).values, names)
        label(own, f"winner by {measure_label(measure)}", title=f"{name}: {meaning}", width=44)
    axes[0].set_ylabel("true model", fontsize=style.SMALL)
    axes[1].tick_params(labelleft=False)
    style.colour_bar(figure, image, axes, "probability")
    return figure


def power(result: Any) -> Figure:
    """Power against the number of subjects, a line for each number of trials, from `power`."""
    result = given(result, "power")
    figure, axes = panels(result.sizes["test"], 3, 2.9)
    x = result["subject_count"].values
    for t, own in enumerate(axes):
        entries: list[Any] = [(f"{ENOUGH:.0%}", own.axhline(ENOUGH, color=GREY, linestyle=":"))]
        for k, trials in enumerate(result["trial_count"].values):
            rate, lower, upper = (
                result[name].values[k, :, t] for name in ("power", "lower", "upper")
            )
            reach = [rate - lower, upper - rate]
            line = own.errorbar(x, rate, reach, marker="o", ms=4, capsize=2, lw=1.2, **stroke(k))
            entries.append((f"{trials} trials", line))
        own.set_ylim(-0.03, 1.03)
        own.set_xticks(x[:: 1 + len(x) // 9])
        label(own, "subjects", "power, with 95% interval", result["test"].values[t], 36)
    style.legend(figure, entries)
    return figure

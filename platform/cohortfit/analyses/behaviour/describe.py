"""The task's summaries for each subject, and their means for each group."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cohortfit._base.errors import Error
from cohortfit._base.results import described, provenance
from cohortfit.analyses.checks.summaries import (
    Gauge,
    curves_of,
    gauged,
    group_of_subject,
    labelled,
    recorded_summaries,
    registered_task,
)
from cohortfit.analyses.declaration import analysis
from cohortfit.data.cohort import subject_of_row, to_frame
from cohortfit.display import style
from cohortfit.display.curves import curve_panels
from cohortfit.display.sections import Section, counts, remarks
from cohortfit.display.style import Axes, Figure, given, stroke

LISTED = 6  # points, up to which a curve's table shows each and not their mean


def _by_subject(
    gauge: Gauge, points: pd.DataFrame, trials: pd.DataFrame, subject: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """A summary's points, and each subject's mean at each (subject, point)."""
    found = gauge.entries(trials)[0]
    at = points.index.get_indexer(pd.MultiIndex.from_frame(found[["series", "x"]]))
    cells = subject[found.index[at >= 0]] * len(points) + at[at >= 0]
    size = (subject.max() + 1) * len(points)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, found["value"][at >= 0], size) / np.bincount(cells, None, size)
    return labelled(gauge.summary.name, points), means.reshape(-1, len(points))


def _group_means(
    name: str, dim: str, values: np.ndarray, codes: np.ndarray
) -> dict[str, xr.Variable]:
    """Subjects count alike, and the t interval is of the spread between them."""
    groups = pd.DataFrame(values).groupby(codes)
    mean, count = groups.mean().to_numpy(), groups.count().to_numpy()
    reach = special.stdtrit(np.where(count > 1, count - 1, np.nan), 0.975) * groups.sem().to_numpy()
    dims = ("group", dim)
    return {
        f"{name}mean": described(dims, mean, "mean over the subjects who have a value"),
        f"{name}lower": described(dims, mean - reach, "lower limit of its 95% interval"),
        f"{name}upper": described(dims, mean + reach, "upper limit of its 95% interval"),
        f"{name}count": described(dims, count, "subjects who have a value"),
    }


def sections(result: xr.Dataset) -> list[Section]:
    sizes = f"Subjects in {counts(result, 'subject_count')}." if result.sizes["group"] > 1 else ""
    notes = [f"Each mean is over subjects, with its 95% interval. {sizes}".strip()]
    found = [Section("Behaviour", notes=notes + remarks(result))]
    for name, about in json.loads(result.attrs["summaries"]).items():
        curves = np.flatnonzero(result["summary"].values == name)
        points = np.flatnonzero(np.isin(result["curve_of"], curves))
        if len(points) <= LISTED * len(curves):
            own, prefix = result.isel(point=points), ""
            keys = {
                "series": result["series"].values[own["curve_of"]],
                about["x_label"]: own["x_name"].values,
            }
        else:
            own, prefix = result.isel(curve=curves), "curve_"
            keys = {"series": own["series"].values}
        ends = {"mean": about["y_label"], "lower": "2.5%", "upper": "97.5%"}
        parts = [
            pd.DataFrame(
                keys | {"group": group} | {h: own[prefix + n].values[k] for n, h in ends.items()}
            )
            for k, group in enumerate(result["group"].values)
        ]
        table = (
            pd.concat(parts).sort_index(kind="stable").drop(columns=["group"] * (len(parts) == 1))
        )
        over = [f"Averaged over '{about['x_label']}'."] if prefix else []
        found.append(Section(about["description"] or name, table, notes=over))
    return found


def plot_behaviour(result: Any, summary: str | None = None, bin_width: int = 1) -> Figure:
    """Draw each group's mean behaviour with its 95% interval.

    Parameters
    ----------
    result
        From `describe`, or its store.
    summary
        The name of the one summary to draw. By default, all.
    bin_width
        How many neighbouring points of a long curve to average for each subject, to smooth it.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each curve.

    Examples
    --------
    >>> figure = cf.plots.behaviour(cf.describe(cohort, by="group"))
    >>> len(figure.axes)
    4
    """
    if not isinstance(bin_width, int | np.integer) or bin_width < 1:
        raise Error(f"bin_width must be a whole number from 1, not {bin_width!r}.")
    return curve_panels(given(result, "description"), summary, partial(_curves, bin_width))


def _binned(points: xr.Dataset, width: int) -> xr.Dataset:
    """A curve with one point for each run of so many."""
    runs = np.arange(points.sizes["point"]) // width
    values = pd.DataFrame(points["value"].values.T).groupby(runs).mean().to_numpy().T
    codes = points.indexes["group"].get_indexer(points["group_of"].values)
    middles = np.bincount(runs, points["x"].values) / np.bincount(runs)
    own = {"x": ("point", middles), "value": (("subject", "point"), values)}
    thinned = points.isel(point=slice(None, None, width))
    return thinned.assign(own).assign(_group_means("", "point", values, codes))


def _curves(bin_width: int, axes: Axes, points: xr.Dataset) -> list[tuple[str, Any]]:
    x, apart = style.positions(axes, points["x"].values, points["x_name"].values)
    if bin_width > 1 and not apart:
        points = _binned(points, bin_width)
        x = points["x"].values
    count, entries = points.sizes["group"], []
    for k, name in enumerate(points["group"].values):
        lower, mean, upper = (points[each].values[k] for each in ("lower", "mean", "upper"))
        colour = stroke(k)["color"]
        if apart:
            at, reach = x + 0.5 * (k + 0.5) / count - 0.25, [mean - lower, upper - mean]
            mark: Any = axes.errorbar(at, mean, reach, fmt="o", ms=4, capsize=2, color=colour)
            axes.set_xlim(-0.6, len(x) - 0.4)
        else:
            axes.fill_between(x, lower, upper, color=colour, alpha=0.2, linewidth=0)
            (mark,) = axes.plot(x, mean, linewidth=1.3, **stroke(k))
        entries.append((f"{name} (n = {points['subject_count'].values[k]})", mark))
    # The interval of two or three subjects can be huge. It runs off the axis, and does not set it.
    own = points["value"]
    ends = points[["lower", "mean", "upper"]].to_dataarray().clip(own.min(), own.max())
    axes.dataLim.intervaly = ends.min().item(), ends.max().item()
    return entries


def figures(result: xr.Dataset) -> dict[str, Callable[[Any], Figure]]:
    caption = "{}. Means over subjects, with 95% intervals."
    return {
        caption.format(about["description"] or name): partial(plot_behaviour, summary=name)
        for name, about in json.loads(result.attrs["summaries"]).items()
    }


@analysis(
    kind="description",
    section="descriptions",
    purpose="Behaviour",
    summary=sections,
    figures=figures,
    methods="Behaviour was summarised for each subject, and averaged over subjects with 95% "
    "intervals from Student's t.",
    leads=True,
    routine=True,
)
def describe(cohort: xr.Dataset, *, by: str | None = None) -> xr.Dataset:
    """Summarise behaviour for each subject and group, with no model.

    Each task declares its summaries, such as the four learning curves of go/no-go. They are
    computed for each subject and then averaged, so that every subject counts alike.

    Parameters
    ----------
    by
        A covariate with at most 12 values, to take the means group by group.

    Returns
    -------
    xarray.Dataset
        Each of the task's summaries is some curves, and each curve some points. Over `subject` and
        `point`, each subject's `value`. Over `group` and `point`, the `mean` with its 95% interval,
        `lower` to `upper`. The variables that start with `curve_` are the same, averaged along each
        curve.

    Examples
    --------
    >>> described = cf.describe(cohort, by="group")
    >>> described["group"].values.tolist()
    ['group control', 'group patient']
    """
    trials, subject = to_frame(cohort), subject_of_row(cohort)
    found = gauged(registered_task(cohort), trials)
    summaries = [gauge.summary for gauge, _ in found]
    parts = [_by_subject(*each, trials, subject) for each in found]
    points, values = pd.concat([each for each, _ in parts]), np.hstack([each for _, each in parts])
    curves = curves_of(points)
    along = pd.DataFrame(values.T).groupby(curves["curve_of"].values).mean().to_numpy().T
    names, codes = group_of_subject(cohort, by)
    variables = curves | {
        "value": described(("subject", "point"), values, "the subject's mean"),
        "curve_value": described(("subject", "curve"), along, "its mean over the curve's points"),
        "group_of": described("subject", names[codes], "the subject's group"),
        "subject_count": described("group", np.bincount(codes), "subjects in the group"),
        **_group_means("", "point", values, codes),
        **_group_means("curve_", "curve", along, codes),
    }
    about = recorded_summaries(summaries)
    coords = {"subject": cohort["subject"].values, "group": names}
    return xr.Dataset(variables, coords, provenance("description", summaries=about))

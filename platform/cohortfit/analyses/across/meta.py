"""Random-effects meta-analysis of a group mean or effect."""

import json
from typing import Any, Literal

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.results import described, provenance
from cohortfit.analyses.across.lineup import line_up
from cohortfit.analyses.across.pooling import pool
from cohortfit.analyses.across.studies import PooledModel, Studies
from cohortfit.analyses.declaration import analysis
from cohortfit.display import style
from cohortfit.display.sections import Section
from cohortfit.display.style import BLUE, GREY, RED, Figure, given, label, panels

POOLED = {
    "estimate": "mean over studies, on the unconstrained scale",
    "se": "its standard error",
    "lower": "lower end of its 95% interval",
    "upper": "upper end of its 95% interval",
    "p_value": "two-sided test that the mean is 0",
    "prediction_lower": "lower end of the 95% interval for the true value in a new study",
    "prediction_upper": "upper end of the 95% interval for the true value in a new study",
    "tau": "standard deviation of the true value between studies",
    "i_squared": "share of the variance between estimates that is not sampling error",
    "q": "Cochran's Q",
    "q_p_value": "test that every study has the same true value",
}
HEADERS = {"estimate": "mean", "lower": "lower", "upper": "upper", "p_value": "p"}
HETEROGENEITY = {"tau": "tau", "i_squared": "I²", "q": "Q", "q_p_value": "p of Q"}


def _is_lineup(studies: Studies) -> bool:
    return isinstance(studies, xr.Dataset) and studies.attrs.get("kind") == "lineup"


def _coefficients(lined: xr.Dataset, term: str) -> tuple[xr.DataArray, xr.DataArray]:
    """The term's estimates and standard errors (study, parameter), where any study has them."""
    if lined.sizes["study"] < 2:
        raise DataError("A meta-analysis takes at least two studies.")
    for study in lined["study"].values.tolist():
        own = lined.sel(study=study)
        if "sd" not in own or own["sd"].isnull().all():
            raise DataError(f"The study {study!r} has no group prior. Use a hierarchical engine.")
        terms = own["coefficient"].dropna("term", how="all")["term"].values.tolist()
        if term not in terms:
            raise DataError(f"In the study {study!r}: {unknown('term', term, terms)}")
    chosen = lined[["coefficient", "coefficient_se"]].sel(term=term, drop=True)
    chosen = chosen.dropna("parameter", how="all").transpose("study", "parameter")
    return chosen["coefficient"], chosen["coefficient_se"]


def _cautions(lined: xr.Dataset, y: xr.DataArray, usable: np.ndarray) -> list[str]:
    cautions = [
        f"{y['study'].values[s]} has no estimate of {y['parameter'].values[p]} with a standard "
        "error, and is left out for that parameter."
        for s, p in np.argwhere(~usable)
    ]
    present = lined["coefficient"].sel(parameter=y["parameter"]).notnull()
    differs = (present.any("study") & ~present.all("study")).any("term")
    if names := y["parameter"].values[differs.values].tolist():
        cautions.append(
            f"The studies have different predictors for {', '.join(names)}, so the term may not "
            "mean the same in each. With predictors, the intercept is the reference group's mean."
        )
    elif len(set(lined["coding"].values) - {""}) > 1:
        cautions.append(
            "The studies' formulas, levels, centres or scales differ, so the term may not mean "
            "the same in each. See `coding` in their line-up."
        )
    if len(engines := set(lined["engine"].values.tolist())) > 1:
        cautions.append(f"The studies used different engines: {', '.join(sorted(engines))}.")
    return cautions


def sections(result: xr.Dataset) -> list[Section]:
    columns, count = HEADERS | HETEROGENEITY, result.sizes["study"]
    pooled = result[list(columns)].to_dataframe().rename(columns=columns).reset_index()
    each = result[["study_estimate", "study_se", "weight"]].to_dataframe(["parameter", "study"])
    differing = result["parameter"].values[result["q_p_value"].values < 0.05]
    notes = ["Values are on the unconstrained scale, with 95% Hartung-Knapp intervals."]
    if count < 5:
        notes.append(f"With {count} studies, tau and I² are rough and the intervals are wide.")
    return [
        Section(
            f"{result.attrs['term']} of {result.attrs['model']} over {count} studies",
            pooled,
            [f"The studies differ in {', '.join(differing)} (p of Q < 0.05)."][: len(differing)],
            json.loads(result.attrs["cautions"]),
            notes,
        ),
        Section(
            "Each study", each.rename(columns=lambda n: n.removeprefix("study_")).reset_index()
        ),
    ]


def plot_forest(result: Any, parameter: str | None = None) -> Figure:
    """Each study's estimate and the pooled one, with 95% intervals.

    Parameters
    ----------
    result
        From `meta_analysis`, or its store.
    parameter
        The one parameter to draw. By default, all.
    """
    result = given(result, "meta_analysis")
    names, count = list(result["parameter"].values), result.sizes["study"]
    if parameter not in (None, *names):
        raise Error(unknown("parameter", parameter, names))
    names = [parameter] if parameter else names
    figure, axes = panels(len(names), 3, 1.4 + 0.26 * count)
    for own, name in zip(axes, names, strict=True):
        one, y = result.sel(parameter=name), style.rows(own, [*result["study"].values, "pooled"])
        estimates = one["study_estimate"].values
        own.errorbar(estimates, y[:-1], xerr=1.96 * one["study_se"].values, fmt="none", color=BLUE)
        own.scatter(estimates, y[:-1], 8 + 80 * one["weight"].fillna(0).values, BLUE, marker="s")
        corners = [one[key].item() for key in ("lower", "estimate", "upper", "estimate")]
        own.fill(corners, count + np.array([0, -0.3, 0, 0.3]), color=RED)
        own.axvline(0, color=GREY, linewidth=0.8)
        own.tick_params(labelleft=own.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        label(own, f"{result.attrs['term']}, unconstrained scale", title=name)
    return figure


@analysis(
    section=None,
    purpose="Across studies",
    summary=sections,
    figures={"Each study's estimate and the pooled one, with 95% intervals.": plot_forest},
    methods="Studies were pooled by random-effects meta-analysis ({method}), with Hartung and "
    "Knapp's intervals.",
)
def meta_analysis(
    studies: Studies,
    model: PooledModel = None,
    *,
    term: str = "Intercept",
    method: Literal["reml", "dersimonian-laird"] = "reml",
) -> xr.Dataset:
    """Pool a group mean or effect over studies, from hierarchical fits or their line-up.

    Parameters
    ----------
    term
        "Intercept" for the group mean, or an effect that every study estimated.
    method
        How to estimate the variance between studies: "reml" or "dersimonian-laird".

    Returns
    -------
    xarray.Dataset
        Over `parameter`, on the unconstrained scale, with each study's estimate and weight.
    """
    lined = studies if _is_lineup(studies) else line_up(studies, model)
    y, se = _coefficients(lined, term)
    usable = np.isfinite(y.values) & np.isfinite(se.values) & (se.values > 0)
    rows = [
        pool(y.values[has, k], se.values[has, k] ** 2, method) if has.sum() > 1 else {}
        for k, has in enumerate(usable.T)
    ]
    variables = {
        name: described("parameter", [row.get(name, np.nan) for row in rows], meaning)
        for name, meaning in POOLED.items()
    }
    weight = 1 / (se.where(usable) ** 2 + variables["tau"] ** 2)
    variables |= {
        "study_estimate": described(y.dims, y.values, "the coefficient in each study"),
        "study_se": described(y.dims, se.values, "its standard error"),
        "weight": described(y.dims, (weight / weight.sum("study")).values, "share of the weight"),
    }
    about = {
        name: lined.attrs[name]
        for name in ("task", "model", "definition", "inputs")
        if name in lined.attrs
    }
    cautions = _cautions(lined, y, usable)
    attributes = provenance("meta_analysis", **about, term=term, method=method, cautions=cautions)
    return xr.Dataset(variables, y.coords, attributes)

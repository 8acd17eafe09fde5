"""Random-effects meta-analysis of a group mean or effect."""

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.results import described, provenance
from cohortfit.studies.across import line_up
from cohortfit.studies.pooling import METHODS, pool
from cohortfit.studies.sources import Studies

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


def meta_analysis(
    studies: Studies, model: str | None = None, *, term: str = "Intercept", method: str = "reml"
) -> xr.Dataset:
    """Pool one group-level coefficient of each parameter over studies.

    Parameters
    ----------
    studies, model
        As for `line_up`, or its result. The fits must be hierarchical.
    term
        "Intercept" for the group mean, or an effect that every study estimated.
    method
        How to estimate the variance between studies: "reml" or "dersimonian-laird".

    Returns
    -------
    xarray.Dataset
        Over `parameter`, on the unconstrained scale, with each study's estimate and weight.
    """
    if method not in METHODS:
        raise Error(unknown("method", method, METHODS))
    lined = studies if _is_lineup(studies) else line_up(studies, model)
    assert isinstance(lined, xr.Dataset)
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
    about = {name: lined.attrs[name] for name in ("task", "model", "definition")}
    cautions = _cautions(lined, y, usable)
    attributes = provenance("meta_analysis", **about, term=term, method=method, cautions=cautions)
    return xr.Dataset(variables, y.coords, attributes)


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

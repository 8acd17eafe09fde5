"""Which model does a group use?"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.parallel import one_blas_thread
from cohortfit._base.results import described, provenance
from cohortfit.registry import get
from cohortfit.selection.gathering import Rows, gather
from cohortfit.selection.kinds import KINDS
from cohortfit.selection.sources import by_condition
from cohortfit.selection.toolkit import standard_errors
from cohortfit.specs.procedures import Selector


def compare(
    fits_or_evidence: Any,
    selector: str | Selector | None = None,
    *,
    evidence: str | None = None,
    by: Any = None,
    subjects: Any = None,
    models: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    variable: str | None = None,
    rows: Rows = None,
    **options: Any,
) -> xr.Dataset:
    """Compare models across a group of subjects.

    Parameters
    ----------
    fits_or_evidence
        Fits or their stores, as a list, a mapping by name or a folder. Or log evidences, as a
        DataArray, DataFrame, table file or .mat file. Or a mapping from conditions to any of those.
    selector
        rfx, ffx, between-groups, between-conditions, frequentist, or a plugin's. The default is
        rfx; or between-groups given `by`, and between-conditions given conditions.
    evidence
        The kind to take from fits. See `cohortfit.evidence`.
    by
        Each subject's group: a covariate's name, a mapping or Series by subject, or one label a
        subject in the order given.
    subjects
        A table, or its path, in which to find the covariate that `by` names.
    models, exclude, variable, rows
        As in `cohortfit.evidence`.
    **options
        The selector's, such as `method`, `prior_count`, `families` and `seed`.

    Returns
    -------
    xarray.Dataset
        The selector's variables, the evidence that it used, and each model's group score.
    """
    chosen = None if selector is None else get("selector", selector)
    sources = by_condition(fits_or_evidence, folders=_wants(chosen, "takes_conditions"))
    exclude = [exclude] if isinstance(exclude, str) else list(exclude)
    models = models if models is None or isinstance(models, str) else list(models)
    reading = {"variable": variable, "rows": rows, "by": by if isinstance(by, str) else None}
    pooled = _wants(chosen, "pools_subjects")
    array, covariates = gather(sources, evidence, models, exclude, pooled=pooled, **reading)
    chosen = chosen or get("selector", _default_selector(array, by))
    settings = chosen.options(**options)
    _check_use(chosen, array, by, subjects)
    scored = array
    if array.attrs["evidence"] == "loo" and all(isinstance(s, dict) for s in sources.values()):
        scored = gather(sources, None, models, exclude, pooled=True)[0]
    if by is not None:
        array = array.assign_coords(
            group_of=("subject", group_labels(by, subjects, covariates, array))
        )
    taken = array if _wants(chosen, "takes_conditions") else _summed(array)
    with one_blas_thread():
        result = chosen.run(taken, settings)
    recorded = {key: array.attrs[key] for key in ("evidence", "excluded", "incomplete")}
    attributes = provenance(
        "comparison", selector=chosen.name, options=settings.model_dump_json(), **recorded
    )
    coords = {dim: array[dim].values for dim in array.dims}
    result = result.assign_coords(coords).assign(_inputs(array) | _scores(_summed(scored)))
    if isinstance(fits_or_evidence, xr.DataArray):
        result = _numbered_as(fits_or_evidence, result)
    return result.assign_attrs(attributes | ({"by": by} if isinstance(by, str) else {}))


def _numbered_as(given: xr.DataArray, result: xr.Dataset) -> xr.Dataset:
    """Whole-number labels go back as they came, so that the result aligns with the evidence."""
    numbered = [dim for dim in given.indexes if dim in given.dims and given[dim].dtype.kind in "iu"]
    own = {dim: given[dim].dtype for dim in numbered}
    if "model" in own:
        own["other_model"] = own["model"]
    return result.assign_coords(
        {dim: result[dim].values.astype(kind) for dim, kind in own.items() if dim in result.dims}
    )


def _wants(selector: Selector | None, trait: str) -> bool:
    """A selector's options class says how it takes its evidence."""
    return selector is not None and getattr(selector.options, trait, False)


def _default_selector(array: xr.DataArray, by: Any) -> str:
    if by is not None:
        return "between-groups"
    return "between-conditions" if array.sizes.get("condition", 1) > 1 else "rfx"


def _check_use(selector: Selector, array: xr.DataArray, by: Any, subjects: Any) -> None:
    kind = KINDS.get(array.attrs["evidence"])
    if kind and kind.group_score and not _wants(selector, "pools_subjects"):
        raise Error(
            f"{kind.label} scores a whole group, and {selector.name!r} needs each subject's own "
            "evidence. Use the selector ffx, or the evidence loo."
        )
    if by is None and _wants(selector, "takes_groups"):
        raise Error(f"The selector {selector.name!r} needs `by`: each subject's group.")
    if by is not None and not _wants(selector, "takes_groups"):
        raise Error(f"The selector {selector.name!r} does not take `by`. Use between-groups.")
    if subjects is not None and not isinstance(by, str):
        raise Error("`subjects` is the table in which to find `by`, so `by` must name a column.")


def group_labels(
    by: Any, table: Any, covariates: dict[str, Any], array: xr.DataArray
) -> np.ndarray:
    """One text label for each subject of the array."""
    covariates = dict(covariates)
    order = covariates.pop("subject")
    if isinstance(by, str):
        if table is not None:
            from cohortfit.selection.tables import read_covariates

            covariates = covariates | read_covariates(table)
        if by not in covariates:
            raise DataError(
                f"{unknown('covariate', by, covariates)} A store holds only the covariates that "
                "its fit used or kept. Give a table of others as `subjects` (--subjects)."
            )
        by = covariates[by]
    labels = _by_subject(by, order).reindex(array["subject"].values)
    if (blank := labels.isna() | (labels == "")).any():
        raise DataError(
            f"Subject {blank.idxmax()!r} has no group. Give one, or leave it out with `exclude`."
        )
    return np.array([f"{v:.15g}" if isinstance(v, float) else str(v) for v in labels], object)


def _by_subject(by: Any, order: np.ndarray) -> pd.Series:
    if isinstance(by, xr.DataArray) and "subject" in by.indexes:
        by = by.to_series()
    if isinstance(by, pd.Series) and not isinstance(by.index, pd.RangeIndex):
        by = by[~pd.MultiIndex.from_arrays([by.index, by]).duplicated()]
        if not by.index.is_unique:
            raise DataError(f"Subject {by.index[by.index.duplicated()][0]!r} is in two groups.")
        by = by.to_dict()
    if isinstance(by, Mapping):
        return pd.Series({str(key): value for key, value in by.items()}, dtype=object)
    if np.shape(by) != (len(order),):
        raise DataError(f"`by` needs one label for each of the {len(order)} subjects.")
    return pd.Series(np.asarray(by, object), order, dtype=object)


def _summed(array: xr.DataArray) -> xr.DataArray:
    """Evidence for using one model in every condition."""
    if "condition" not in array.dims:
        return array
    total = array.sum("condition", skipna=False, keep_attrs=True)
    for subject in total["subject"].values[np.isinf(total.values).all(1)][:1]:
        raise DataError(f"No one model can explain subject {subject!r} in every condition.")
    errors = np.sqrt((standard_errors(array) ** 2).sum(-1))
    if "penalty" in array.coords:
        total = total.assign_coords(penalty=array["penalty"].sum("condition").variable)
    return total.assign_coords(standard_error=(total.dims, errors))


def _inputs(array: xr.DataArray) -> dict[str, xr.Variable]:
    return {
        "log_evidence": described(
            array.dims, array.values, "the log evidence compared", scale="log", better="higher"
        ),
        "log_evidence_se": described(array.dims, standard_errors(array), "its Monte Carlo error"),
    }


def _scores(array: xr.DataArray) -> dict[str, xr.Variable]:
    """Each model's score for the whole group. For hierarchical fits that is iBIC."""
    name = array.attrs["evidence"]
    score, error = -2 * array.values.sum(0), 2 * np.sqrt((standard_errors(array) ** 2).sum(0))
    label = KINDS[name].label if name in ("ibic", "ilap", "bic", "aic") else "-2 log evidence"
    scores = {
        "score": described("model", score, label, scale="deviance", better="lower"),
        "score_se": described("model", error, f"Monte Carlo error of {label}"),
    }
    if name == "ibic":
        scores |= {"ibic": scores["score"], "ibic_se": scores["score_se"]}
    return scores

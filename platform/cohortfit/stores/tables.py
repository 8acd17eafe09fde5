"""Any result as tidy tables: one table for each set of dimensions, one column a variable."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.results import Result
from cohortfit.data.cohort import STRUCTURE, only_covariates, tidy, to_frame
from cohortfit.specs.model import ModelSpec
from cohortfit.stores.archive import datasets_of

logger = logging.getLogger("cohortfit")

SHORT_NAMES = {
    "subjects_by_subject": "subjects",
    "subjects_by_subject_parameter": "estimates",
    "subjects_by_subject_parameter_other_parameter": "subject_covariance",
    "group_by_term_parameter": "coefficients",
    "group_by_parameter": "group_parameters",
    "group_by_term_parameter_other_term_other_parameter": "coefficient_covariance",
    "group_by_level_parameter": "level_means",
    "group_by_parameter_other_parameter": "group_covariance",
}


def tables_of(result: Result, trials: bool = True) -> dict[str, pd.DataFrame]:
    """The result's tables, then `variables`, which describes their columns, and `about`."""
    kind, tables, glossary = str(result.attrs.get("kind", "result")), {}, []
    for name, dataset in _by_dimensions(result, kind):
        tables[name] = _frame(dataset)
        glossary += [{"table": name, "variable": n, **v.attrs} for n, v in dataset.items()]
    if kind == "fit":
        tables = _with_context(tables, result)
    if trials and kind in ("fit", "cohort"):
        tables["trials"] = _trials(result)
    return tables | {"variables": pd.DataFrame(glossary), "about": _about(result)}


def has_group_prior(fit: Any) -> bool:
    """A pooled fit has a group too, but no spread."""
    return "sd" in fit.children.get("group", ()) and bool(fit["group/sd"].values.any())


def prior_of(fit: Any) -> str:
    """In words, what the subjects' estimates were shrunk towards."""
    if not has_group_prior(fit):
        return "the model's declared priors" if "free_energy" in fit["subjects"] else "none"
    origin = "given group prior" if fit.attrs["engine"] == "ibic" else "group prior of this cohort"
    return f"{origin}, with terms {', '.join(fit['group/term'].values)}"


def beside(left: pd.DataFrame, right: pd.DataFrame, suffix: str = "_own") -> pd.DataFrame:
    """Row by row. A column on the right whose name is taken gets the suffix."""
    renamed = right.rename(columns={name: f"{name}{suffix}" for name in left})
    return pd.concat([left, renamed.set_axis(left.index)], axis="columns")


def _by_dimensions(result: Result, kind: str) -> Iterator[tuple[str, xr.Dataset]]:
    for path, dataset in datasets_of(result).items():
        if all(name in dataset for name in STRUCTURE) or path.endswith("/probes"):
            continue
        names = defaultdict(list)
        for name, variable in dataset.items():
            names[frozenset(variable.dims)].append(name)
        for own in names.values():
            dims = "_".join(map(str, dataset[own[0]].dims))
            table = (path.strip("/") or kind) + (f"_by_{dims}" if dims else "")
            yield SHORT_NAMES.get(table, table), dataset[own]


def _frame(dataset: xr.Dataset) -> pd.DataFrame:
    if dims := next(iter(dataset.values())).dims:
        return dataset.to_dataframe(dims).reset_index()
    return pd.DataFrame([{name: each.values[()] for name, each in dataset.variables.items()}])


def _with_context(tables: dict[str, pd.DataFrame], fit: Any) -> dict[str, pd.DataFrame]:
    """Each row names its model. An estimate comes with its status, its prior and the covariates."""
    cohort, subjects = tidy(fit), tables["subjects"].set_index("subject")
    used = [n for n in json.loads(fit.attrs["used_covariates"]) if cohort[n].dims == ("subject",)]
    covariates = pd.DataFrame({name: cohort[name].to_pandas() for name in used}, subjects.index)
    estimates = tables["estimates"].join(subjects["status"], on="subject")
    tables["estimates"] = estimates.assign(prior=prior_of(fit), **_prior_columns(fit))
    for name, table in tables.items():
        if name in ("subjects", "estimates"):
            table = beside(table, covariates.loc[table["subject"]], "_covariate")
        tables[name] = beside(pd.DataFrame({"model": fit.attrs["model"]}, table.index), table)
    return tables


def _prior_columns(fit: Any) -> dict[str, np.ndarray]:
    """The prior's mean and sd for each subject and parameter, on the unconstrained scale."""
    from cohortfit.fitting import group_prior

    shape = fit["subjects/estimate"].shape
    if has_group_prior(fit):
        mean, sd = group_prior(fit)[0], fit["group/sd"].values
    elif "free_energy" in fit["subjects"]:
        mean, sd = np.transpose(_declared_priors(fit))
    else:
        return {}
    return {
        "prior_mean": np.broadcast_to(mean, shape).ravel(),
        "prior_sd": np.broadcast_to(sd, shape).ravel(),
    }


def _declared_priors(fit: Any) -> list[tuple[float, float]]:
    spec = ModelSpec.model_validate_json(fit.attrs["model_spec"])
    rename = spec.variation.rename
    priors = {rename.get(n, n): p.prior for n, p in spec.parameters.items()} | spec.variation.prior
    names = [name.partition("[")[0] for name in fit["subjects/parameter"].values]
    return [(priors[name].mean, priors[name].sd) for name in names]


def _trials(result: Any) -> pd.DataFrame:
    from cohortfit.adequacy import regressors

    cohort = tidy(result)
    if result.attrs["kind"] == "cohort":
        return to_frame(cohort)
    try:
        return regressors(result)
    except Error as error:
        logger.warning("The trials are exported without the model's values. %s", error)
    frame = to_frame(only_covariates(cohort, json.loads(result.attrs["used_covariates"])))
    return beside(frame, pd.DataFrame({"model": result.attrs["model"]}, frame.index), "_computed")


def _about(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result.attrs.items(), columns=["attribute", "value"])

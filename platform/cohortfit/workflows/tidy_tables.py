"""Any result as tidy tables: one table for each set of dimensions, one column a variable."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.results import Result
from cohortfit.data.cohort import STRUCTURE, to_frame
from cohortfit.fitting.view import Fit
from cohortfit.stores.archive import datasets_of
from cohortfit.stores.spreadsheets import beside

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
    for name, dataset in by_dimensions(result, kind):
        tables[name] = as_frame(dataset)
        glossary += [{"table": name, "variable": n, **v.attrs} for n, v in dataset.items()]
    if kind == "fit":
        tables = _with_context(tables, Fit.of(result))
    if trials and kind in ("fit", "cohort"):
        tables["trials"] = _trials(result)
    return tables | {"variables": pd.DataFrame(glossary), "about": _about(result)}


def by_dimensions(result: Result, kind: str) -> Iterator[tuple[str, xr.Dataset]]:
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


def as_frame(dataset: xr.Dataset) -> pd.DataFrame:
    if dims := next(iter(dataset.values())).dims:
        return dataset.to_dataframe(dims).reset_index()
    return pd.DataFrame([{name: each.values[()] for name, each in dataset.variables.items()}])


def _with_context(tables: dict[str, pd.DataFrame], fit: Fit) -> dict[str, pd.DataFrame]:
    """Each row names its model. An estimate comes with its status, its prior and the covariates."""
    cohort, subjects = fit.cohort, tables["subjects"].set_index("subject")
    used = [name for name in fit.covariates if cohort[name].dims == ("subject",)]
    covariates = pd.DataFrame({name: cohort[name].to_pandas() for name in used}, subjects.index)
    estimates = tables["estimates"].join(subjects["status"], on="subject")
    tables["estimates"] = estimates.assign(prior=fit.shrunk_by, **_prior_columns(fit))
    for name, table in tables.items():
        if name in ("subjects", "estimates"):
            table = beside(table, covariates.loc[table["subject"]], "_covariate")
        tables[name] = beside(pd.DataFrame({"model": fit.model_name}, table.index), table)
    return tables


def _prior_columns(fit: Fit) -> dict[str, np.ndarray]:
    """The prior's mean and sd for each subject and parameter, on the unconstrained scale."""
    shape = fit.subjects["estimate"].shape
    if fit.is_hierarchical:
        mean, sd = (prior := fit.group_prior()).mean, prior.sd
    elif "free_energy" in fit.subjects and not fit.stated_priors:
        mean, sd = np.transpose([(p.prior.mean, p.prior.sd) for p in fit.parameters.values()])
    else:
        return {}
    return {
        "prior_mean": np.broadcast_to(mean, shape).ravel(),
        "prior_sd": np.broadcast_to(sd, shape).ravel(),
    }


def _trials(result: Any) -> pd.DataFrame:
    from cohortfit.analyses.checks.regressors import regressors  # it imports the compiler

    if result.attrs["kind"] == "cohort":
        return to_frame(result)
    try:
        return regressors(result)
    except Error as error:
        logger.warning("The trials are exported without the model's values. %s", error)
    frame = to_frame(Fit.of(result).archived_cohort)
    return beside(frame, pd.DataFrame({"model": result.attrs["model"]}, frame.index), "_computed")


def _about(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result.attrs.items(), columns=["attribute", "value"])

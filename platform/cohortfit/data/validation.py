"""The result of `validate`: what is wrong with some files, and what they hold."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.results import described, provenance
from cohortfit.data.cells import text
from cohortfit.data.cohort import STRUCTURE, is_blank, levels
from cohortfit.data.exclusions import Exclusions
from cohortfit.data.flaws import Flaws
from cohortfit.data.headers import declaration
from cohortfit.data.measures import measures
from cohortfit.data.screening import verdicts
from cohortfit.specs.task import TaskSpec

MAX_CODES = 8
FIELDS = {
    "severity": ("severity", object, "error, warning or note"),
    "file": ("file", object, "the file, if the problem lies in one"),
    "row": ("row", np.int64, "the first line or row at fault, from 1; 0 if there is none"),
    "column": ("column", object, "the column at fault"),
    "row_count": ("rows", np.int64, "the number of rows at fault"),
    "message": ("message", object, "what is wrong"),
    "other_files": ("other_files", object, "further files with this problem, a line each"),
}


def report(
    task: TaskSpec, cohort: xr.Dataset | None, rules: Exclusions, flaws: Flaws
) -> xr.Dataset:
    found = [*flaws.of("error"), *flaws.of("warning"), *flaws.of("note")]
    variables = {
        name: described("problem", np.array([getattr(p, field) for p in found], kind), meaning)
        for name, (field, kind, meaning) in FIELDS.items()
    }
    attributes = provenance("validation", task=task.name, errors=len(flaws.of("error")))
    result = xr.Dataset(variables, attrs=attributes)
    if cohort is None:
        return result
    return result.merge(_summary(task, cohort)).merge(_screening(cohort, rules))


def _screening(cohort: xr.Dataset, rules: Exclusions) -> xr.Dataset:
    """Each subject's measures, and the rules that need no fit and would exclude them."""
    reasons = np.full(cohort.sizes["subject"], "", object)
    for _, words, fails in verdicts(cohort, rules.without("max_careless_probability")):
        reasons[fails] = [f"{each}; {words}".removeprefix("; ") for each in reasons[fails]]
    excluded = described("subject", reasons, "why the subject would be excluded, if at all")
    return measures(cohort, rules).assign(excluded=excluded)


def _summary(task: TaskSpec, cohort: xr.Dataset) -> xr.Dataset:
    columns = {str(name): each for name, each in cohort.items() if name not in STRUCTURE}
    roles = [_role(task, name, each) for name, each in columns.items()]
    blanks = [is_blank(each.values).sum() for each in columns.values()]
    contents = [_contents(each.values) for each in columns.values()]
    variables = {
        "role": described("variable", np.array(roles, object), "what the column is to the task"),
        "blanks": described("variable", np.array(blanks), "number of blank cells"),
        "contents": described("variable", np.array(contents, object), "its codes, or its range"),
    }
    labels = {"variable": np.array(list(columns), object)}
    return xr.Dataset(variables, labels)


def _role(task: TaskSpec, name: str, values: xr.DataArray) -> str:
    roles = {
        "input": task.inputs,
        "response": task.responses,
        "outcome": task.outcomes,
        "setting": task.settings,
        "order": task.order,
    }
    own = name.rpartition("_")[0] if declaration(task, name) and name not in task.columns else name
    other = "covariate" if values.dims == ("subject",) else "other"
    return next((role for role, names in roles.items() if own in names), other)


def _counts(values: np.ndarray) -> pd.Series:
    if values.dtype.kind == "i":
        codes = range(values.min(), int(values.max()) + 1)
        if codes.stop - codes.start <= MAX_CODES:  # comparing is quicker than hashing
            counts = pd.Series({code: np.count_nonzero(values == code) for code in codes})
            return counts[counts > 0]
    return pd.Series(values, dtype=values.dtype, copy=False).value_counts()


def _contents(values: np.ndarray) -> str:
    """Each code with its count, or the range of a column with many values."""
    if values.dtype.kind != "O" and len(pd.unique(values[:1000])) > MAX_CODES + 1:
        return f"{np.nanmin(values):g} to {np.nanmax(values):g}"
    counts = _counts(values).drop("", errors="ignore")
    if len(counts) <= MAX_CODES:
        return ", ".join(f"{text(v)[:30]} ({counts[v]:,})" for v in levels(counts.index.to_numpy()))
    if values.dtype.kind == "O":
        return f"{len(counts):,} labels"
    return f"{counts.index.min():g} to {counts.index.max():g}"

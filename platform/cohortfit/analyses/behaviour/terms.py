"""A formula over trials and their lags, as a response and a column for each term."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error
from cohortfit.data import cells
from cohortfit.data.cohort import (
    SCORED,
    STRUCTURE,
    is_blank,
    ragged_index,
    subject_of_row,
    task_of,
    trial_values,
)
from cohortfit.data.deriving import SEQUENTIAL, OverTrials
from cohortfit.data.expressions import Expression
from cohortfit.data.ordering import rank_by
from cohortfit.data.tables import Table
from cohortfit.inference.formulas import Coder

MOST_TERMS = 15
LOOKING_BACK = re.compile(rf"`[^`]*`|\b(?:{'|'.join(SEQUENTIAL)})\(")


class Terms(NamedTuple):
    name: str  # of the response
    rows: np.ndarray  # of the cohort: those on which everything has a value
    response: np.ndarray
    columns: dict[str, np.ndarray]  # after the intercept


class _WithinEpisodes(OverTrials):
    """A lag stops where the task starts learning afresh."""

    resets: list[str]

    def _groups(self, by: list[ast.expr]) -> np.ndarray:
        within = [self.table.columns[name] for name in self.resets if name in self.table.columns]
        return rank_by([super()._groups(by), *within])


def terms_of(cohort: xr.Dataset, formula: str, derive: Mapping[str, str]) -> Terms:
    response, tilde, right = (part.strip() for part in formula.partition("~"))
    if not (response and tilde):
        raise Error(f"Write a regression such as 'stay ~ lag(reward)', and not {formula!r}.")
    table, resets = _table(cohort), list(task_of(cohort).resets)

    def value(text: str) -> cells.Cells:
        evaluator = _WithinEpisodes(Expression(text), table, "formula")
        evaluator.resets = resets
        return evaluator.result()

    for name, text in derive.items():
        table.columns[name] = value(text)
    right, calls = _with_calls_quoted(right)
    table.columns |= {text: value(text) for text in calls}
    named = {quoted or plain for quoted, plain in re.findall(r"`([^`]*)`|([\w.]+)", right)}
    used = {name: cells.unpacked(each) for name, each in table.columns.items() if name in named}
    if cells.is_text(answers := value(response)):
        raise DataError(
            f"The response {response} is text. Write a test, such as {response} == 'left'."
        )
    usable = np.isfinite(answers) & np.asarray(cohort.get(SCORED, True), bool)
    for each in used.values():
        usable &= ~is_blank(each) if each.dtype == object else np.isfinite(each.astype(float))
    if len(np.unique(answers[usable])) < 2:
        raise DataError(
            f"The response {response} does not vary on the trials that have every term."
        )
    # The coder of subjects' predictors serves, with each trial in a subject's place.
    variables = {name: ("subject", each[usable]) for name, each in used.items()}
    trials = xr.Dataset(ragged_index(np.ones(usable.sum())) | variables)
    trials["subject"] = trial_values(cohort, "subject")[usable]
    columns = Coder(trials, {}).columns(f"~ {right}")
    _check_estimable(columns, subject_of_row(cohort)[usable])
    return Terms(response, np.flatnonzero(usable), np.asarray(answers[usable], float), columns)


def _table(cohort: xr.Dataset) -> Table:
    names = ["subject", *(str(name) for name in cohort.data_vars if name not in STRUCTURE)]
    own = {name: trial_values(cohort, name) for name in names}
    columns = {
        n: cells.as_text(v) if v.dtype == object else v.astype(float) for n, v in own.items()
    }
    count, declared = cohort.sizes["obs"], task_of(cohort).columns
    defaults = {n: getattr(each, "default", None) for n, each in declared.items()}
    columns = {n: np.full(count, float(v)) for n, v in defaults.items() if v is not None} | columns
    return Table(columns, np.arange(1, count + 1), cells.constant("", count))


def _with_calls_quoted(text: str) -> tuple[str, list[str]]:
    """Each call that looks back, such as lag(reward, 2), as the name of a column of its own."""
    done, calls = "", []
    while found := LOOKING_BACK.search(text):
        depth = np.cumsum([(each == "(") - (each == ")") for each in text[found.end() - 1 :]])
        if found[0][0] == "`" or depth.min() > 0:
            done, text = done + text[: found.end()], text[found.end() :]
        else:
            end = found.end() + int(np.argmin(depth > 0))
            calls.append(text[found.start() : end])
            done, text = f"{done}{text[: found.start()]}`{calls[-1]}`", text[end:]
    return done + text, calls


def _check_estimable(columns: dict[str, np.ndarray], subject: np.ndarray) -> None:
    if len(columns) > MOST_TERMS:
        raise Error(f"This regression has {len(columns)} terms. The limit is {MOST_TERMS}.")
    if not columns:
        return
    frame = pd.DataFrame(columns)
    within = (frame - frame.groupby(subject).transform("mean")) / frame.abs().max()
    left = np.abs(np.diag(np.linalg.qr(within.fillna(0).to_numpy(), mode="r"))) / np.sqrt(
        len(frame)
    )
    if len(left) < len(columns) or (left < 1e-8).any():
        raise DataError(
            f"Within subjects, {frame.columns[left.argmin()]} adds nothing to the terms before it. "
            "Give a subject's own covariates as `predictors`."
        )

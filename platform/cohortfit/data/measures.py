"""What screening looks at: a few numbers for each subject, taken before any model."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit._base.results import described
from cohortfit.data import cells
from cohortfit.data.cohort import STRUCTURE, is_blank, subject_of_row, task_of, trial_values
from cohortfit.data.deriving import evaluate
from cohortfit.data.exclusions import Exclusions
from cohortfit.data.expressions import Expression
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import find
from cohortfit.data.ordering import changes
from cohortfit.data.tables import Table
from cohortfit.specs.columns import Number

TIMES = re.compile(r"(rt|responsetime|reactiontime|latency)\d*")
TOO_FAST = 0.2  # seconds
SLOWEST_MEDIAN = 60  # past this, times are milliseconds


def measures(cohort: xr.Dataset, options: Exclusions) -> xr.Dataset:
    """Those that the cohort has the columns for, over `subject`."""
    task = task_of(cohort)
    if "parts" in cohort.attrs:
        raise DataError("This cohort combines tasks. Screen each task's cohort before combining.")
    always = [stage for stage in task.stages if stage.column.required and not stage.asked]
    missed = np.zeros(cohort.sizes["obs"], bool)
    for stage in always:
        for name in stage.response if task.whole_trials else [stage.name]:
            missed |= is_blank(cohort[name].values)
    misses, trials = _total(cohort, missed), cohort["row_size"].values
    found = {
        "trials": described("subject", trials, "number of trials"),
        "misses": described("subject", misses, "number of trials that lack a response"),
        "missed": described("subject", misses / trials, "share of trials that lack a response"),
    }
    found |= _fast(cohort, options) | _repeats(cohort, options) | _accuracy(cohort, options)
    return xr.Dataset(found, {"subject": cohort["subject"].values})


def holds(cohort: xr.Dataset, text: str, option: str) -> np.ndarray:
    """A condition on each trial: 1, 0, or NaN where it meets a blank."""
    names = [_column(cohort, name, option) for name in Expression(text).names()]
    columns = {"subject": cells.from_distinct(subject_of_row(cohort), cohort["subject"].values)}
    for name in {*names, "session"} & {*cohort.data_vars}:
        columns[name] = _as_cells(cohort, name)
    rows, flaws = cohort.sizes["obs"], Flaws()
    table = Table(columns, np.arange(rows) + 1, cells.constant("", rows))
    values = cells.settle(evaluate(table, text, option, flaws))
    flaws.tell()
    if (wrong := ~cells.among(values, [0, 1, ""])).any():
        raise DataError(
            f"In `{option}`: {text} must be true or false, but gives {listing(values[wrong], 3)}."
        )
    return np.asarray(values, float)


def _column(cohort: xr.Dataset, name: str, option: str) -> str:
    known = [str(each) for each in cohort.variables if each not in STRUCTURE]
    if found := find(name, known):
        return found
    raise DataError(f"In `{option}`: {unknown('column', name, known)}")


def _total(cohort: xr.Dataset, rows: np.ndarray) -> np.ndarray:
    return np.add.reduceat(rows, cohort["row_start"].values, dtype=np.int64)


def _share(cohort: xr.Dataset, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return _total(cohort, rows & among) / _total(cohort, among)


def _fast(cohort: xr.Dataset, options: Exclusions) -> dict[str, xr.Variable]:
    """A time of 0 or less is how many programs write that no key was pressed."""
    usual = [str(n) for n, v in cohort.items() if TIMES.fullmatch(cells.key(n)) and _is_number(v)]
    names = [_column(cohort, name, "times") for name in options.times] or usual
    if wrong := [name for name in names if not _is_number(cohort[name])]:
        raise DataError(f"In `times`: {listing(wrong)} holds text, not response times.")
    times: Sequence[np.ndarray] = [trial_values(cohort, name) for name in names]
    if not times or not (timed := np.logical_or.reduce([each > 0 for each in times])).any():
        return {}
    medians = [np.median(each[each > 0]) for each in times if (each > 0).any()]
    if len({each > SLOWEST_MEDIAN for each in medians}) > 1:
        return {}  # in different units, so `times` must choose
    scale = 1000 if medians[0] > SLOWEST_MEDIAN else 1
    below = options.fast_below or TOO_FAST * scale
    if options.fast_below and not medians[0] / 100 < below < medians[0] * 100:
        raise DataError(
            f"`fast_below` is {below:g}, but the median of {names[0]!r} is {medians[0]:g}. Give "
            "it in the column's own unit."
        )
    fast = np.logical_or.reduce([(each > 0) & (each < below) for each in times])
    test = f"{' or '.join(names)} below {below:g}"
    share = _share(cohort, fast, timed)
    return {
        "fast": described("subject", share, "share of timed trials that are too fast", test=test)
    }


def _is_number(column: xr.DataArray) -> bool:
    return column.dtype.kind in "if"


def _repeats(cohort: xr.Dataset, options: Exclusions) -> dict[str, xr.Variable]:
    """A missed trial does not end a run, and a new session does."""
    choices = [n for n, c in task_of(cohort).responses.items() if not isinstance(c, Number)]
    if not options.response and not choices:
        return {}
    name = _column(cohort, options.response or choices[0], "response")
    values, count = trial_values(cohort, name), cohort.sizes["subject"]
    rows = np.flatnonzero(~is_blank(values))
    codes, subject = pd.factorize(values[rows])[0], subject_of_row(cohort)[rows]
    starts = changes(codes) | changes(subject)
    if "session" in cohort:
        starts |= changes(pd.factorize(trial_values(cohort, "session")[rows])[0])
    first = np.flatnonzero(starts)
    lengths = pd.Series(np.diff(first, append=len(rows)))
    longest = lengths.groupby(subject[first]).max().reindex(range(count), fill_value=0)
    each = lengths.groupby([subject[first], codes[first]]).sum().groupby(level=0)
    same = (each.max() / each.sum()).reindex(range(count))
    return {
        "same_response": described(
            "subject", same.values, "share of the commonest response", test=name
        ),
        "longest_run": described(
            "subject", longest.values, "longest run of one response", test=name
        ),
    }


def _accuracy(cohort: xr.Dataset, options: Exclusions) -> dict[str, xr.Variable]:
    if not (text := options.correct):
        name = find("correct", [str(each) for each in cohort.data_vars])
        if not name or not cells.among(_as_cells(cohort, name), [0, 1, ""]).all():
            return {}
        text = "correct"
    correct = holds(cohort, text, "correct")
    among = ~np.isnan(correct)
    if options.accuracy_on:
        among &= holds(cohort, options.accuracy_on, "accuracy_on") == 1
    test = text + f" where {options.accuracy_on}" * bool(options.accuracy_on)
    share = _share(cohort, correct == 1, among)
    return {"accuracy": described("subject", share, "share of trials that are correct", test=test)}


def _as_cells(cohort: xr.Dataset, name: str) -> cells.Cells:
    values = trial_values(cohort, name)
    return cells.as_text(values) if values.dtype.kind in "OUT" else values.astype(float)

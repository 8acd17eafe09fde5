"""Puts each subject's trials in order, whatever the order of the rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.cohort import natural_order
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.tables import Table
from cohortfit.specs.task import TaskSpec


def ranks(values: Cells) -> np.ndarray:
    """Each row's place among the distinct values, numerically or in natural order."""
    if cells.is_text(values):
        return np.argsort(natural_order(values.categories))[values.codes]
    if values.dtype.kind == "i" and int(values.max()) - int(values.min()) < len(values):
        return values - values.min()
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _within(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """One rank that sorts by two. The outer is made small first if the product would overflow."""
    if int(outer.max() + 1) * int(inner.max() + 1) >= 2**62:
        outer = ranks(outer)
    return outer * (inner.max() + 1) + inner


def in_order(
    table: Table, task: TaskSpec, file_order: bool, named: Collection[str], flaws: Flaws
) -> Table:
    """The table sorted by subject and then by the task's order columns.

    Without a number for each trial, only the session and the columns `named` in file names move a
    row from where its file has it.
    """
    subject = ranks(table.columns["subject"])
    keys = _keys(table, task, flaws)
    if file_order:
        return _sorted(table, subject)[0]
    if not _has_trial(keys, task):
        return _sorted(table, _coarse_rank(table, task, subject, keys, named, flaws))[0]
    rank = _rank(table, task, subject, keys, Flaws() if "run" in table.columns else flaws)
    if "run" in table.columns:
        if "run" not in keys and ("run" in named or not pd.Index(rank).is_unique):
            keys.insert(int(keys[0] == "session"), "run")
        rank = _rank(table, task, subject, keys, flaws)
    table, rank = _sorted(table, rank)
    _check_repeats(table, rank, keys, flaws)
    return table


def _keys(table: Table, task: TaskSpec, flaws: Flaws) -> list[str]:
    keys = []
    for name in (name for name in task.order if name in table.columns):
        blank = cells.blank(table.columns[name])
        if not blank.all():
            message = "is blank, so the row has no place. If it is no trial, leave it out: `where`."
            flaws.on_rows(table, blank, name, message)
            keys.append(name)
    if "run" in table.columns and not _has_trial(keys, task):
        keys.insert(int(keys[:1] == ["session"]), "run")
    return keys


def _has_trial(keys: list[str], task: TaskSpec) -> bool:
    return bool(task.order) and task.order[-1] in keys


def _sorted(table: Table, rank: np.ndarray) -> tuple[Table, np.ndarray]:
    if (rank[1:] >= rank[:-1]).all():
        return table, rank
    order = np.argsort(rank, kind="stable")
    return table.take(order), rank[order]


def _coarse_rank(
    table: Table,
    task: TaskSpec,
    rank: np.ndarray,
    keys: list[str],
    named: Collection[str],
    flaws: Flaws,
) -> np.ndarray:
    for k, name in enumerate(keys):
        values = table.columns[name]
        if name in named and cells.is_text(values) and _matters(task, keys[k:]):
            _check_labels(table, name, _varies(rank, rank, values.codes), flaws)
        if name in named or (name == "session" and not cells.is_text(values)):
            rank = _within(rank, ranks(values))
    if (parted := _varies(rank, rank, table.files.codes)).any():
        message = (
            f"has {listing(table.columns['subject'][parted])} in several files, with no trial "
            "numbers. Their rows are joined in the order of the files' names."
        )
        flaws.add("warning", message, column="subject")
    return rank


def _rank(
    table: Table, task: TaskSpec, rank: np.ndarray, keys: list[str], flaws: Flaws
) -> np.ndarray:
    for name in keys:
        _check_numbering(table, name, name == keys[-1], flaws)
    trial = ranks(table.columns[keys[-1]])
    for k, name in enumerate(keys[:-1]):
        own, matters = ranks(table.columns[name]), _matters(task, keys[k:-1])
        if cells.is_text(table.columns[name]):
            place = _within(rank, trial)
            if matters:
                _check_labels(table, name, _varies(rank, place, own), flaws)
            # Where trial numbers run on across the labels, they decide.
            own = np.where(_varies(rank, place, np.arange(len(own))), own, trial)
        elif matters and k == len(keys) - 2:
            _check_agreement(name, rank, own, trial, flaws)
        rank = _within(rank, own)
    return _within(rank, trial)


def _matters(task: TaskSpec, keys: list[str]) -> bool:
    """Order is of no account where learning starts afresh, or there is nothing to learn from."""
    learns = any(column.required for column in task.outcomes.values())
    return learns and not set(keys) & set(task.resets)


def _varies(outer: np.ndarray, place: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows of each outer group that has different values in one place."""
    outer, place = ranks(outer), ranks(place)
    last = np.empty(place.max() + 1, values.dtype)
    last[place] = values
    return (np.bincount(outer, last[place] != values) > 0)[outer]


def _numbered(labels: pd.Categorical) -> bool:
    """Whether labels differ only in a number, as block1 and block2 do."""
    forms = {tuple(re.split(r"\d+", label.casefold())) for label in labels.unique()}
    return len(forms) == 1 and len(forms.pop()) == 2


def _check_labels(table: Table, name: str, rows: np.ndarray, flaws: Flaws) -> None:
    rows = rows & ~cells.blank(table.columns[name])
    if rows.any() and not _numbered(labels := table.columns[name][rows]):
        message = (
            f"holds {listing(labels)}, and no trial numbers run on across them to say which came "
            f"first. Number them with --code {name}:LABEL=1,... or `codes`, or keep the order of "
            "the rows with --file-order or file_order=True."
        )
        flaws.on_rows(table, rows, name, message)


def _check_numbering(table: Table, name: str, is_trial: bool, flaws: Flaws) -> None:
    values = table.columns[name]
    if is_trial and cells.is_text(values):
        wrong = cells.to_numbers(values, table.decimal)[1]
        if not _numbered(values[~cells.blank(values)]):
            message = f"holds {listing(values[wrong])}, but must number the trials."
            flaws.on_rows(table, wrong, name, message)
    elif not cells.is_text(values) and values.dtype.kind == "f":
        flaws.on_rows(table, np.isinf(values), name, "is infinite.")


def _check_agreement(
    name: str,
    outer: np.ndarray,
    block: np.ndarray,
    trial: np.ndarray,
    flaws: Flaws,
) -> None:
    """Numbered blocks decide the order, but a `block` that is a kind of block is worth a word."""
    place = _within(outer, trial)
    if not pd.Index(place[:10_000]).is_unique:  # numbers that restart mostly show it early
        return
    order = np.argsort(place, kind="stable")
    step = np.diff(place[order])
    back = (np.diff(block[order]) < 0) & (np.diff(outer[order]) == 0)
    if step.all() and back.any():
        flaws.add(
            "warning",
            f"puts the trials in another order than their numbers, which run on across it. It "
            f"decides the order. If it is a kind of {name} and not a count, rename it.",
            column=name,
        )


def _check_repeats(table: Table, rank: np.ndarray, keys: list[str], flaws: Flaws) -> None:
    again = np.append(False, rank[1:] == rank[:-1])
    for name in keys if again.any() else []:
        again &= ~cells.blank(table.columns[name])
    if again.any():
        k = again.argmax()
        trial = ", ".join(f"{n} {cells.text(table.columns[n][k])}" for n in ("subject", *keys))
        other = f"line {table.lines[k - 1]} of {table.files[k - 1]}"
        first = other if table.files[k - 1] else f"row {table.lines[k - 1]}"
        flaws.on_rows(
            table,
            again,
            keys[-1],
            f"has a duplicate: {trial} is also on {first}. Remove it, or if the numbers restart, "
            "name the column that tells them apart, as in --column block=HEADER.",
        )

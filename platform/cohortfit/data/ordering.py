"""Puts each subject's trials in order, whatever the order of the rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.cohort import natural_order
from cohortfit.data.problems import Problems, listing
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
    """One rank that sorts by two. Both are made small first where their product would overflow."""
    if int(outer.max() + 1) * int(inner.max() + 1) >= 2**62:
        outer = ranks(outer)
    return outer * (inner.max() + 1) + inner


def in_order(
    table: Table, task: TaskSpec, file_order: bool, named: Collection[str], problems: Problems
) -> Table:
    """The table sorted by subject and then by the task's order columns.

    Without a number for each trial, only the session and the columns `named` in file names move a
    row from where its file has it.
    """
    subject = ranks(table.columns["subject"])
    keys = _keys(table, task, problems)
    if file_order or not keys or keys[-1] != task.order[-1]:
        for name in [] if file_order else keys:
            numbered = name == "session" and not cells.is_text(table.columns[name])
            if numbered or name in named:
                subject = _within(subject, ranks(table.columns[name]))
        return _sorted(table, subject)[0]
    rank = _rank(table, task, subject, keys, Problems() if "run" in table.columns else problems)
    if "run" in table.columns:
        if "run" not in keys and ("run" in named or not pd.Index(rank).is_unique):
            keys.insert(int(keys[0] == "session"), "run")
        rank = _rank(table, task, subject, keys, problems)
    table, rank = _sorted(table, rank)
    _check_repeats(table, rank, keys, problems)
    return table


def _keys(table: Table, task: TaskSpec, problems: Problems) -> list[str]:
    keys = []
    for name in (name for name in task.order if name in table.columns):
        blank = cells.blank(table.columns[name])
        if not blank.all():
            message = "is blank, so the row has no place. If it is no trial, leave it out: `where`."
            problems.on_rows(table, blank, name, message)
            keys.append(name)
    if "run" in table.columns and not (keys and keys[-1] == task.order[-1]):
        keys.insert(int(keys[:1] == ["session"]), "run")
    return keys


def _sorted(table: Table, rank: np.ndarray) -> tuple[Table, np.ndarray]:
    if (rank[1:] >= rank[:-1]).all():
        return table, rank
    order = np.argsort(rank, kind="stable")
    return table.take(order), rank[order]


def _rank(
    table: Table, task: TaskSpec, rank: np.ndarray, keys: list[str], problems: Problems
) -> np.ndarray:
    for name in keys:
        _check_numbering(table, name, name == keys[-1], problems)
    trial = ranks(table.columns[keys[-1]])
    for k, name in enumerate(keys[:-1]):
        values = table.columns[name]
        own = ranks(values)
        if cells.is_text(values):
            own, open_ = _by_trial(rank, own, trial)
            # Order is of no account where learning starts afresh, or there is nothing to learn.
            learns = any(column.required for column in task.outcomes.values())
            matters = learns and not set(keys[k:-1]) & set(task.resets)
            if matters and open_.any() and not _numbered(values[open_]):
                problems.on_rows(table, open_, name, _ambiguity(name, values[open_]))
        elif k == len(keys) - 2:
            _check_agreement(table, name, rank, own, trial, problems)
        rank = _within(rank, own)
    return _within(rank, trial)


def _by_trial(
    outer: np.ndarray, label: np.ndarray, trial: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Labels' ranks, made equal where trial numbers run on across them, and the rows left open."""
    outer = pd.factorize(outer)[0]
    rows = pd.DataFrame({"label": label, "place": _within(outer, trial)})
    shared = rows.groupby("place", sort=False)["label"].transform("first").to_numpy() != label
    open_ = (np.bincount(outer, shared) > 0)[outer]
    return np.where(open_, label, 0), open_


def _numbered(labels: pd.Categorical) -> bool:
    """Whether labels differ only in a number, as block1 and block2 do."""
    forms = {tuple(re.split(r"\d+", label.casefold())) for label in labels.unique()}
    return len(forms) == 1 and len(forms.pop()) == 2


def _ambiguity(name: str, labels: pd.Categorical) -> str:
    return (
        f"holds {listing(labels)}, and trial numbers restart in each, so nothing says which came "
        f"first. Number them with --code {name}:LABEL=1,... or `codes`, or keep the order of the "
        "rows with --file-order or file_order=True."
    )


def _check_numbering(table: Table, name: str, is_trial: bool, problems: Problems) -> None:
    values = table.columns[name]
    if is_trial and cells.is_text(values):
        wrong = cells.to_numbers(values, table.decimal)[1]
        if not _numbered(values[~cells.blank(values)]):
            message = f"holds {listing(values[wrong])}, but must number the trials."
            problems.on_rows(table, wrong, name, message)
    elif not cells.is_text(values) and values.dtype.kind == "f":
        problems.on_rows(table, np.isinf(values), name, "is infinite.")


def _check_agreement(
    table: Table,
    name: str,
    outer: np.ndarray,
    block: np.ndarray,
    trial: np.ndarray,
    problems: Problems,
) -> None:
    """Numbered blocks decide the order, but a `block` that is a kind of block is worth a word."""
    place = _within(outer, trial)
    if not (place[1:] > place[:-1]).all() and not _starts_unique(place):
        return
    order = np.argsort(place, kind="stable")
    step = np.diff(place[order])
    back = (np.diff(block[order]) < 0) & (np.diff(outer[order]) == 0)
    if step.all() and back.any():
        problems.add(
            "warning",
            f"puts the trials in another order than their numbers, which run on across it. It "
            f"decides the order. If it is a kind of {name} and not a count, rename it.",
            column=name,
        )


def _starts_unique(place: np.ndarray) -> bool:
    """Trial numbers that restart mostly show it early, which saves a sort."""
    return pd.Index(place[:10_000]).is_unique


def _check_repeats(table: Table, rank: np.ndarray, keys: list[str], problems: Problems) -> None:
    again = np.append(False, rank[1:] == rank[:-1])
    for name in keys if again.any() else []:
        again &= ~cells.blank(table.columns[name])
    if again.any():
        k = again.argmax()
        trial = ", ".join(f"{n} {cells.text(table.columns[n][k])}" for n in ("subject", *keys))
        other = f"line {table.lines[k - 1]} of {table.files[k - 1]}"
        first = other if table.files[k - 1] else f"row {table.lines[k - 1]}"
        problems.on_rows(
            table,
            again,
            keys[-1],
            f"has a duplicate: {trial} is also on {first}. Remove it, or if the numbers restart, "
            "name the column that tells them apart, as in --column block=HEADER.",
        )

"""What the names and the side tables of a BIDS data set say."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data import cells
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import Hints, keys
from cohortfit.data.tables import Table, load

COLUMNS = {"sub": "subject", "ses": "session", "run": "run"}


def entities(path: Path) -> dict[str, str]:
    """The `key-value` pairs of a BIDS name."""
    if not path.name.startswith("sub-"):
        return {}
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name))


def holds_events(path: Path) -> bool:
    return bool(re.match(r"sub-.*_(events|beh)\.tsv", path.name))


def named_columns(path: Path) -> dict[str, str]:
    found = {COLUMNS[name]: each for name, each in entities(path).items() if name in COLUMNS}
    return found | {"subject": f"sub-{found['subject']}"} if "subject" in found else found


def check_one_task(paths: list[Path]) -> None:
    tasks = {entities(each).get("task", "") for each in paths} - {""}
    if len(tasks) > 1:
        raise DataError(
            f"The files are of several BIDS tasks: {listing(sorted(tasks))}. Choose one with a "
            f"glob such as '**/*_task-{min(tasks)}_*events.tsv'."
        )


def _subject_folder(path: Path) -> Path | None:
    own = f"sub-{entities(path).get('sub')}"
    return next((each for each in path.absolute().parents if each.name == own), None)


def participants(paths: list[Path]) -> Path | None:
    """The `participants.tsv` of the one BIDS data set that holds all of these files."""
    roots = {(_subject_folder(p) or p.absolute()).parent if entities(p) else None for p in paths}
    root = roots.pop() if len(roots) == 1 else None
    return root / "participants.tsv" if root and (root / "participants.tsv").is_file() else None


def by_onset(table: Table) -> Table:
    """An event with no onset stays after the row above it."""
    if not (name := table.find("onset")):
        return table
    onset = (
        pd.Series(cells.to_numbers(table.columns[name], table.decimal)[0]).ffill().fillna(-np.inf)
    )
    return (
        table
        if onset.is_monotonic_increasing
        else table.take(np.argsort(onset.values, kind="stable"))
    )


def join_sessions(table: Table, path: Path, flaws: Flaws) -> None:
    """Give a run the columns of its row in the subject's `sessions.tsv`."""
    named = entities(path)
    listed = (_subject_folder(path) or path.parent) / f"sub-{named['sub']}_sessions.tsv"
    if "ses" not in named or not listed.is_file():
        return
    ids = keys(["session_id"])
    sessions = load(listed, Hints(ids, ids))
    labels = sessions.columns.pop(sessions.find("session_id") or "", None)
    session = f"ses-{named['ses']}"
    rows: Any = [] if labels is None else np.flatnonzero(labels.isin([session, named["ses"]]))
    if len(rows) != 1:
        message = f"Its `session_id` must list {session} once. It is left out for that session."
        flaws.add("warning", message, str(listed))
        return
    table.digests |= sessions.digests
    for name, column in sessions.columns.items():
        own = f"session_{name}" if name in table.columns else name
        table.columns[own] = column[np.full(len(table), rows[0])]


def each_run_once(tables: list[Table], needed: list[str], flaws: Flaws) -> list[Table]:
    """A run may be kept in both `beh/` and `func/`. Its copies must agree on the task's columns."""
    runs: dict[object, list[Table]] = {}
    for table in tables:
        path = Path(table.files[0])
        named = {
            name: each.lstrip("0") if name == "run" else each
            for name, each in entities(path).items()
        }
        root = (_subject_folder(path) or path).parent
        runs.setdefault(
            (root, *sorted(named.items())) if holds_events(path) else id(table), []
        ).append(table)
    return [_one_of(copies, needed, flaws) if copies[1:] else copies[0] for copies in runs.values()]


def _one_of(copies: list[Table], needed: list[str], flaws: Flaws) -> Table:
    def worth(table: Table) -> tuple[int, bool, int]:
        return len(table.columns.keys() & needed), bool(table.find("onset")), len(table.columns)

    best, *others = sorted(copies, key=worth, reverse=True)
    for other in others:
        shared = [name for name in needed if name in best.columns and name in other.columns]
        one, two = (
            replace(
                each, columns={name: cells.as_text(each.columns[name]) for name in shared}
            ).frame()
            for each in (best, other)
        )
        if worth(other)[0] == worth(best)[0] and not one.value_counts().sort_index().equals(
            two.value_counts().sort_index()
        ):
            raise DataError(
                f"{best.files[0]} and {other.files[0]} name the same run, but their trials differ. "
                "Choose one kind with a glob such as '**/func/*_events.tsv'."
            )
        flaws.add("note", "Another file holds the same run, and is read instead.", other.files[0])
    return best

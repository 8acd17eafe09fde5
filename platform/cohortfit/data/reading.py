"""From a lab's files to a checked cohort."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.data import cells, checks, editing, files, gathering, subjects
from cohortfit.data.cohort import assemble
from cohortfit.data.options import Reading
from cohortfit.data.ordering import in_order
from cohortfit.data.problems import Problems
from cohortfit.data.tables import Table
from cohortfit.data.validation import report
from cohortfit.errors import DataError
from cohortfit.registry import get
from cohortfit.specs.task import Task

logger = logging.getLogger(__name__)


def read(
    source: Any,
    task: Any,
    *,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, Mapping[Any, Any]] | None = None,
    missing: Any = None,
    subjects: Any = None,
    **options: Any,
) -> xr.Dataset:
    """Read and check a cohort's trials.

    Parameters
    ----------
    source
        A path, a folder, a glob, a DataFrame or a list of them. Files hold delimited text or JSON,
        gzipped or not, a workbook or MATLAB structs.
    task
        A task or its name.
    columns
        The file's header for each of the task's columns, such as `{"go": "keyPressed"}`.
    codes
        New values for old, by column, such as `{"go": {2: 1, 1: 0}}`.
    missing
        Codes that mean blank, such as `[-1]`, or a list of them for each column.
    subjects
        A path or DataFrame with a row for each subject, whose columns become covariates.
    **options
        `where`, `pattern`, `constants`, `scale`, `sizes`, `file_order`, `sheet`,
        `subjects_sheet`, `decimal` and `encoding`, as `Reading` describes them.

    Returns
    -------
    xarray.Dataset
        Trial columns over `obs`, and covariates over `subject`.

    Raises
    ------
    cohortfit.Error
        With the file, row and column of each problem.
    """
    options |= {"columns": columns, "codes": codes, "missing": missing, "subjects": subjects}
    cohort, problems = _attempt(source, get("task", task), options)
    if cohort is None:
        raise problems.error()
    for warning in problems.of("warning"):
        logger.warning("Warning: %s", warning)
    return cohort


def validate(source: Any, task: Any, **options: Any) -> xr.Dataset:
    """Every problem that `read` meets with the same arguments, and a summary of what it reads.

    Returns
    -------
    xarray.Dataset
        `severity`, `file`, `row`, `column`, `row_count` and `message` over `problem`, and the
        attribute `errors`. If that is 0, also `trials` and `misses` over `subject`, and a
        description of each column over `variable`.
    """
    task = get("task", task)
    return report(task, *_attempt(source, task, options))


def _attempt(source: Any, task: Task, given: dict[str, Any]) -> tuple[xr.Dataset | None, Problems]:
    listed = given.pop("subjects") if isinstance(given.get("subjects"), pd.DataFrame) else None
    options = Reading(**{name: value for name, value in given.items() if value is not None})
    problems, cohort = Problems(), None
    try:
        cohort = _build(files.expand(source), task, options, listed, problems)
    except DataError as error:
        problems.add("error", str(error))
    return None if problems.of("error") else cohort, problems


def _build(
    sources: list[Any], task: Task, options: Reading, listed: Any, problems: Problems
) -> xr.Dataset | None:
    paths = [each for each in sources if isinstance(each, Path)]
    if listed is None and (listed := options.subjects or files.participants(paths)):
        # A glob or a folder may take in the table of subjects too.
        own = listed.resolve()
        sources = [s for s in sources if not isinstance(s, Path) or s.resolve() != own] or sources
    table, people = _tables(sources, task, options, listed, problems)
    if table is None:
        return None
    table = _edited(table, people, task, options, problems)
    remembered = getattr(sources[0], "attrs", {})  # what `to_frame` keeps beside the columns
    sizes = checks.find_sizes(table, task, options.sizes, remembered.get("sizes", {}))
    checks.check_columns(table, task, sizes, problems)
    if "subject" not in table.columns:
        return None
    subjects.check_ids(table, task.order, problems)
    sound = not problems.of("error")
    named = files.named_columns(Path(table.files[0]), options.pattern) if table.files[0] else {}
    table = in_order(table, task, options.file_order, named, problems)
    if sound:
        checks.check_rules(table, task, sizes, problems)
    cohort = _assembled(table, people, task, sizes, problems)
    return cohort.assign_attrs({k: v for k, v in remembered.items() if k == "simulated"})


def _tables(
    sources: list[Any], task: Task, options: Reading, listed: Any, problems: Problems
) -> tuple[Table | None, Table | None]:
    """The trials and the table of subjects."""
    tables, people = gathering.gather(sources, task, options, problems), None
    if listed is not None:
        hints = gathering.hints_for(task, options)
        people = subjects.load_subjects(listed, hints, options, problems)
        for table in tables:
            subjects.spread(table, people, [*task.inputs, *task.settings, *options.where])
    whole = [t for t in tables if gathering.has_columns(t, gathering.required(task), problems)]
    # A lone table that lacks a column still has others to check.
    tables = whole or tables[:1]
    return gathering.concatenate(tables) if tables else None, people


def _edited(
    table: Table, people: Table | None, task: Task, options: Reading, problems: Problems
) -> Table:
    if "subject" in table.columns:
        table.columns["subject"] = subjects.clean_ids(table.columns["subject"])
    table = editing.filtered(table, dict(options.where), problems)  # type: ignore[arg-type]
    if people is not None:
        theirs, options = editing.divided(options, table, people)
        _edit(people, task, theirs, problems)
    _edit(table, task, options, problems)
    return table


def _edit(table: Table, task: Task, options: Reading, problems: Problems) -> None:
    editing.recode(table, options.codes)
    editing.blank_missing(table, task, options, problems)
    editing.rescale(table, options.scale, problems)
    for name in [name for name in table.columns if name != "subject"]:
        table.columns[name] = cells.settle(table.columns[name], table.decimal)
        if cells.is_text(table.columns[name]) and not hasattr(task.columns.get(name), "codes"):
            editing.tidy_text(table, name, problems)
            if name not in (*task.order, *task.columns):
                editing.note_stray_text(table, name, problems)


def _assembled(
    table: Table, people: Table | None, task: Task, sizes: dict[str, int], problems: Problems
) -> xr.Dataset:
    ids = table.columns.pop("subject")
    starts = np.flatnonzero(np.append(True, ids.codes[1:] != ids.codes[:-1]))
    own = [name for name in table.columns if name in task.order or editing.declaration(task, name)]
    covariates = {
        name: column[starts]
        for name, column in table.columns.items()
        if name not in own and subjects.is_constant(column, starts)
    }
    trials = {name: column for name, column in table.columns.items() if name not in covariates}
    if people is not None:
        people = subjects.aligned(ids[starts], people, problems)
        covariates = subjects.joined(covariates, people, trials, starts, problems)
    return assemble(
        task,
        cells.unpacked(ids[starts]),
        np.diff(starts, append=len(table)),
        {name: cells.unpacked(column) for name, column in trials.items()},
        {name: cells.unpacked(cells.settle(column)) for name, column in covariates.items()},
        sizes,
    )

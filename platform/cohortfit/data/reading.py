"""From a lab's files to a checked cohort."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError
from cohortfit.data import cells, combining, editing, files, rules, subjects
from cohortfit.data.cohort import assemble
from cohortfit.data.flaws import Flaws
from cohortfit.data.options import Reading
from cohortfit.data.ordering import in_order
from cohortfit.data.tables import Table
from cohortfit.data.validation import report
from cohortfit.registry import get
from cohortfit.specs.task import Task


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
        `subjects_sheet`, `decimal`, `encoding` and `reader`, as `Reading` describes them.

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
    cohort, flaws = _attempt(source, get("task", task), options)
    flaws.tell()
    assert cohort is not None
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


def _attempt(source: Any, task: Task, given: dict[str, Any]) -> tuple[xr.Dataset | None, Flaws]:
    listed = given.pop("subjects") if isinstance(given.get("subjects"), pd.DataFrame) else None
    options = Reading(**{name: value for name, value in given.items() if value is not None})
    flaws, cohort = Flaws(), None
    try:
        cohort = _build(files.expand(source), task, options, listed, flaws)
    except DataError as error:
        flaws.add("error", str(error))
    return None if flaws.of("error") else cohort, flaws


def _build(
    sources: list[Any], task: Task, options: Reading, listed: Any, flaws: Flaws
) -> xr.Dataset | None:
    paths = [each for each in sources if isinstance(each, Path)]
    if listed is None and (listed := options.subjects or files.participants(paths)):
        # A glob or a folder may take in the table of subjects too.
        own = listed.resolve()
        sources = [s for s in sources if not isinstance(s, Path) or s.resolve() != own] or sources
    table, people = _tables(sources, task, options, listed, flaws)
    if table is None:
        return None
    table = _edited(table, people, task, options, flaws)
    remembered = getattr(sources[0], "attrs", {})  # what `to_frame` keeps beside the columns
    sizes = rules.find_sizes(table, task, options.sizes, remembered.get("sizes", {}))
    rules.check_columns(table, task, sizes, flaws)
    if "subject" not in table.columns:
        return None
    subjects.check_ids(table, task.order, flaws)
    sound = not flaws.of("error")
    named = files.named_columns(Path(table.files[0]), options.pattern) if table.files[0] else {}
    table = in_order(table, task, options.file_order, named, flaws)
    if sound:
        rules.check_rules(table, task, sizes, flaws)
    cohort = _assembled(table, people, task, sizes, flaws)
    return cohort.assign_attrs({k: v for k, v in remembered.items() if k == "simulated"})


def _tables(
    sources: list[Any], task: Task, options: Reading, listed: Any, flaws: Flaws
) -> tuple[Table | None, Table | None]:
    """The trials and the table of subjects."""
    tables, people = combining.load_tables(sources, task, options, flaws), None
    if listed is not None:
        hints = combining.hints_for(task, options)
        people = subjects.load_subjects(listed, hints, options, flaws)
        for table in tables:
            subjects.spread(table, people, [*task.inputs, *task.settings, *options.where])
    whole = [t for t in tables if combining.has_columns(t, combining.required(task), flaws)]
    # A lone table that lacks a column still has others to check.
    tables = whole or tables[:1]
    return combining.concatenate(tables) if tables else None, people


def _edited(
    table: Table, people: Table | None, task: Task, options: Reading, flaws: Flaws
) -> Table:
    if "subject" in table.columns:
        table.columns["subject"] = subjects.clean_ids(table.columns["subject"])
    table = editing.filtered(table, dict(options.where), flaws)  # type: ignore[arg-type]
    if people is not None:
        theirs, options = editing.divided(options, table, people)
        _edit(people, task, theirs, flaws)
    _edit(table, task, options, flaws)
    return table


def _edit(table: Table, task: Task, options: Reading, flaws: Flaws) -> None:
    editing.recode(table, options.codes)
    editing.blank_missing(table, task, options, flaws)
    editing.rescale(table, options.scale, flaws)
    for name in [name for name in table.columns if name != "subject"]:
        table.columns[name] = cells.settle(table.columns[name], table.decimal)
        if cells.is_text(table.columns[name]) and not hasattr(task.columns.get(name), "codes"):
            editing.tidy_text(table, name, flaws)
            if name not in (*task.order, *task.columns):
                editing.note_stray_text(table, name, flaws)


def _assembled(
    table: Table, people: Table | None, task: Task, sizes: dict[str, int], flaws: Flaws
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
        people = subjects.aligned(ids[starts], people, flaws)
        covariates = subjects.joined(covariates, people, trials, starts, flaws)
    return assemble(
        task,
        cells.unpacked(ids[starts]),
        np.diff(starts, append=len(table)),
        {name: cells.unpacked(column) for name, column in trials.items()},
        {name: cells.unpacked(cells.settle(column)) for name, column in covariates.items()},
        sizes,
    )

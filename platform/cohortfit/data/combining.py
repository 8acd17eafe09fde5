"""Every file's rows in one table, under the task's names."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, unknown
from cohortfit._base.progress import track
from cohortfit.data import cells
from cohortfit.data.cohort import STRUCTURE
from cohortfit.data.editing import recode
from cohortfit.data.files import entities, named_columns
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import ALIASES, Hints, find, keys, match_headers
from cohortfit.data.limits import within_shape
from cohortfit.data.options import Reading
from cohortfit.data.tables import Table, load
from cohortfit.specs.task import TaskSpec


def spellings(task: TaskSpec, headers: Collection[str] = ()) -> dict[str, tuple[str, ...]]:
    """Each name that the task knows, with its aliases. `headers` say how many `per` columns."""
    names = {name: ALIASES.get(name, ()) for name in ("subject", *task.order, "run")}
    for name, column in task.columns.items():
        if not getattr(column, "per", None):
            names[name] = (*column.aliases, *names.get(name, ()))
            continue
        stems = "|".join(map(re.escape, keys([name, *column.aliases])))
        found = (re.fullmatch(rf"(?:{stems})(\d{{1,3}})", cells.key(each)) for each in headers)
        for k in sorted({1, *(int(match[1]) for match in found if match)}):
            names[f"{name}_{k}"] = tuple(f"{alias}_{k}" for alias in column.aliases)
    return names


def hints_for(task: TaskSpec, options: Reading) -> Hints:
    names = spellings(task)
    given = [*options.columns.values()]
    ids = keys([options.columns.get("subject", "subject"), "subject", *names["subject"]])
    wanted = keys([*names, *given, *(alias for each in names.values() for alias in each)])
    return Hints(wanted, ids, options.sheet, options.decimal, options.encoding, options.reader)


def load_tables(
    sources: list[Path | pd.DataFrame], task: TaskSpec, options: Reading, flaws: Flaws
) -> list[Table]:
    """The table of each source that can be read."""
    _check_one_task(sources)
    hints, tables, rows = hints_for(task, options), [], 0
    for source in track(sources, "Reading") if len(sources) > 20 else sources:
        try:
            table = load(source, hints)
            named = named_columns(source, options.pattern) if isinstance(source, Path) else {}
            _rename(table, task, options.columns)
            _derive(table, task)
            _add_constants(table, named, options)
        except DataError as error:
            flaws.add("error", str(error))
            continue
        for note in table.notes:
            flaws.add("warning", note, table.files[0])
        tables.append(table)
        within_shape(rows := rows + len(table), len(table.columns))
    _name_by_file(tables, flaws)
    return tables


def _check_one_task(sources: list[Path | pd.DataFrame]) -> None:
    tasks = {entities(each).get("task", "") for each in sources if isinstance(each, Path)} - {""}
    if len(tasks) > 1:
        raise DataError(
            f"The files are of several BIDS tasks: {listing(sorted(tasks))}. Choose one with a "
            f"glob such as '**/*_task-{min(tasks)}_*events.tsv'."
        )


def _rename(table: Table, task: TaskSpec, given: Mapping[str, str]) -> None:
    for name, header in given.items():
        if not find(header, table.columns):
            swapped = " The task's name goes first." * bool(find(name, table.columns))
            place = f"{table.files[0]}: " * bool(table.files[0])
            raise DataError(
                f"{place}In `columns`: {unknown('column', header, table.columns)}{swapped}"
            )
    table.headers = match_headers(table.columns, spellings(task, table.columns), given)
    own = {name: table.columns[header] for name, header in table.headers.items()}
    table.columns = {n: c for n, c in table.columns.items() if n not in table.headers.values()}
    for name in table.columns.keys() & {*own, *STRUCTURE, "obs"}:
        table.set_aside(name)
    table.columns = own | table.columns


def _derive(table: Table, task: TaskSpec) -> None:
    """An alias such as `level2_choice:3=1,4=2` makes a column from another under new codes."""
    for name, column in task.columns.items():
        for source, _, changes in (alias.partition(":") for alias in column.aliases):
            if changes and name not in table.columns and (header := find(source, table.columns)):
                table.columns[name] = table.columns[header]
                recode(table, {name: dict(pair.split("=") for pair in changes.split(","))})


def _add_constants(table: Table, named: Mapping[str, str], options: Reading) -> None:
    if both := options.constants.keys() & table.columns.keys():
        raise DataError(f"`constants` gives {listing(sorted(both))}, which the table already has.")
    for name, value in {**named, **options.constants}.items():
        # A pattern is the user's word, and a bare `id` says less than a BIDS name.
        if name in table.columns and (options.pattern or table.headers.get(name) in ("id", "ID")):
            table.set_aside(name)
        column = cells.constant(value, len(table))
        table.columns.setdefault(name, column if name == "subject" else cells.settle(column))


def _name_by_file(tables: list[Table], flaws: Flaws) -> None:
    """Where several files name no subject, each file is one."""
    names = [Path(table.files[0]).name.removesuffix(".gz").rpartition(".")[0] for table in tables]
    if len(set(names)) == len(tables) > 1 and not any("subject" in t.columns for t in tables):
        for table, name in zip(tables, names, strict=True):
            table.columns["subject"] = cells.constant(name, len(table))
        flaws.add(
            "warning",
            "No file has a subject column, so each file is one subject, named after it. If a "
            "subject has several files, give a `pattern` such as '{subject}_{session}.csv'.",
        )


def required(task: TaskSpec) -> list[str]:
    columns = task.known_before(len(task.stages)).items()
    return ["subject"] + [
        f"{name}_1" if getattr(column, "per", None) else name
        for name, column in columns
        if column.required
    ]


def has_columns(table: Table, wanted: list[str], flaws: Flaws) -> bool:
    """Report what a table lacks, beside what it has."""
    absent = [name for name in wanted if name not in table.columns]
    if absent:
        found = [table.headers.get(name, name) for name in table.columns]
        spare = {cells.key(name): name for name in table.columns if name not in wanted}
        nearest = {name: get_close_matches(cells.key(name), spare, n=1) for name in absent}
        guesses = "".join(f" Is {spare[n[0]]!r} {name!r}?" for name, n in nearest.items() if n)
        header = next((spare[n[0]] for n in [nearest[absent[0]]] if n), "HEADER")
        by_name = " An id in the file's name needs a `pattern`." * ("subject" in absent)
        flaws.add(
            "error",
            f"Missing column {listing(absent)}. Wanted: {', '.join(wanted)}. Found: "
            f"{listing(found, 40)}.{guesses} Name the header with --column {absent[0]}={header} "
            f"or columns={{{absent[0]!r}: {header!r}}}.{by_name}",
            table.files[0],
        )
    return not absent


def concatenate(tables: list[Table]) -> Table:
    """Tables end to end. A column that some lack is blank there."""
    names = dict.fromkeys(name for table in tables for name in table.columns)
    within_shape(sum(map(len, tables)), len(names))
    columns = {
        name: cells.joined(
            [t.columns[name] if name in t.columns else np.full(len(t), np.nan) for t in tables]
        )
        for name in names
    }
    marks = {table.decimal for table in tables}
    return Table(
        columns,
        cells.joined([table.lines for table in tables]),
        cells.joined([table.files for table in tables]),
        marks.pop() if len(marks) == 1 else None,
        headers={name: header for t in tables for name, header in t.headers.items()},
    )

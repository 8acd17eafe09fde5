"""Any table, however it was saved, as clean columns that remember their lines."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, unknown
from cohortfit.data import cells, formats
from cohortfit.data.cells import Cells, key
from cohortfit.data.headers import (
    ALIASES,
    ROW_NAMES,
    Grid,
    Hints,
    find,
    given_names,
    is_value,
    keys,
    matches,
)
from cohortfit.data.limits import within_shape
from cohortfit.data.record import Step


class Origin(NamedTuple):
    """Where a person would look for each cell of a column."""

    files: pd.Categorical
    lines: np.ndarray
    headers: pd.Categorical

    def take(self, rows: np.ndarray) -> "Origin":
        return Origin(*(each[rows] for each in self))


@dataclass
class Table:
    """Columns by header, with the file and the line of each row."""

    columns: dict[str, Cells]
    lines: np.ndarray
    files: pd.Categorical  # "" for a DataFrame
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)  # the file's, for renamed columns
    origins: dict[str, Origin] = field(default_factory=dict)  # for columns that reshaping made
    derived: dict[str, str] = field(default_factory=dict)  # each derived column's expression
    digests: dict[str, str] = field(default_factory=dict)  # by file
    steps: list[Step] = field(default_factory=list)
    numbered: bool = False  # its ids only count the subjects of its file
    headless: bool = False  # its header looks like a row of values

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column that an option means, by its present name or by the file's."""
        renamed = {header: each for each, header in self.headers.items() if each in self.columns}
        return find(name, self.columns) or renamed.get(find(name, renamed) or "")

    def resolve(self, name: str, option: str) -> str:
        if found := self.find(name):
            return found
        raise DataError(f"In `{option}`: {unknown('column', name, self.columns)}")

    def origin(self, name: str) -> Origin:
        if name in self.origins:
            return self.origins[name]
        return Origin(
            self.files, self.lines, cells.constant(self.headers.get(name, name), len(self))
        )

    def set_aside(self, name: str) -> str:
        """Keep a column under another name, to free its own."""
        other = name
        while other in self.columns:
            other += "_original"
        for by_name in (self.columns, self.origins):
            if name in by_name:
                by_name[other] = by_name.pop(name)
        return other

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            columns={name: column[rows] for name, column in self.columns.items()},
            origins={name: origin.take(rows) for name, origin in self.origins.items()},
            lines=self.lines[rows],
            files=self.files[rows],
        )

    def log(self, description: str, rows: np.ndarray | None = None) -> None:
        """Note how much is left after a step: every row, or these."""
        count = len(self) if rows is None else int(rows.sum())
        subjects = None
        if (ids := self.columns.get("subject")) is not None:
            used = cells.in_use(ids if rows is None else ids[rows]) > 0
            subjects = int((used & (ids.categories != "")).sum())
        self.steps.append(Step(description=description, subjects=subjects, rows=count))

    def frame(self) -> pd.DataFrame:
        columns = {name: cells.unpacked(each) for name, each in self.columns.items()}
        series = {name: pd.Series(v, dtype=v.dtype, copy=False) for name, v in columns.items()}
        return pd.DataFrame(series, copy=False)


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
    reshaped = {name for table in tables for name in table.origins}
    return Table(
        columns,
        cells.joined([table.lines for table in tables]),
        cells.joined([table.files for table in tables]),
        marks.pop() if len(marks) == 1 else None,
        headers={name: header for t in tables for name, header in t.headers.items()},
        origins={name: joined_origins([t.origin(name) for t in tables]) for name in reshaped},
        digests={file: digest for t in tables for file, digest in t.digests.items()},
    )


def joined_origins(parts: list[Origin]) -> Origin:
    return Origin(*(cells.joined(list(each)) for each in zip(*parts, strict=True)))


def read_table(
    source: Any, *, text: Iterable[str] = (), wanted: Iterable[str] = (), **options: str | None
) -> pd.DataFrame:
    """A table from a file of any format that a reader takes, or from a DataFrame.

    Parameters
    ----------
    source
        A path or a DataFrame.
    text
        Columns that stay text, as `subject` and its usual other names always do.
    wanted
        Headers to expect, which help to find the header row and the sheet.
    **options
        `sheet`, `decimal` and `encoding`, as in `read`.

    Returns
    -------
    pandas.DataFrame
        Indexed by line. A column holds numbers with NaN for blank, or text with "" for blank.
    """
    ids = keys(["subject", *ALIASES["subject"], *text])
    table = load(source, Hints(ids | keys(wanted), ids, **options))  # type: ignore[arg-type]
    columns = {
        name: cells.unpacked(each if key(name) in ids else cells.settle(each, table.decimal))
        for name, each in table.columns.items()
    }
    return pd.DataFrame(columns, table.lines)


def load(source: Any, hints: Hints) -> Table:
    if isinstance(source, pd.DataFrame):
        return _clean(formats.from_frame(source), "", hints)
    try:
        grid, digest = formats.read_grid(Path(source), hints)
        return replace(_clean(grid, os.fspath(source), hints), digests={os.fspath(source): digest})
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def _clean(grid: Grid, file: str, hints: Hints) -> Table:
    header = _header(grid, hints)
    raw = [
        _cells(column, key(name) in hints.ids)
        for name, column in zip(header, grid.columns, strict=True)
    ]
    table = Table(
        _named(header, raw, hints),
        grid.lines,
        cells.constant(file, len(grid.lines)),
        hints.decimal or grid.decimal,
        list(grid.warnings),
        numbered=grid.numbered,
        headless=any(map(is_value, header)) and not matches(header, hints.wanted),
    )
    if not table.columns or not len(table) or (padding := _padding(table)).all():
        raise DataError("The table has no rows below its header.")
    table = table.take(~padding) if padding.any() else table
    for name, column in table.columns.items():
        if key(name) not in hints.ids and not cells.holds_keys(column):
            table.columns[name] = cells.settle(column, table.decimal)
    return table


def _header(grid: Grid, hints: Hints) -> list[str]:
    header, width = grid.header, len(grid.columns)
    # A reader that has used the names itself may have added columns, such as `subject`.
    own = given_names(hints, len(hints.names)) if hints.names else []
    if header[: len(own)] != own:
        header = given_names(hints, width)
    if len(header) != width:
        raise DataError(f"The table has {width} columns, but `names` gives {len(header)}.")
    if header[:1] == [ROW_NAMES] and ROW_NAMES in hints.ids and not matches(header[1:], hints.ids):
        return ["subject", *header[1:]]
    return header


def _cells(column: pd.Series, is_id: bool) -> Cells:
    if is_id or column.dtype.kind not in "biuf" or column.dtype == np.uint64:
        return cells.as_text(column.values)
    if column.dtype == np.float32:  # widened as it stands, 0.1 would be 0.10000000149
        codes, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
        return distinct.astype(str).astype(float)[codes]
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.to_numpy(float, na_value=np.nan)


def _named(header: list[str], raw: list[Cells], hints: Hints) -> dict[str, Cells]:
    columns: dict[str, Cells] = {}
    for position, (name, column) in enumerate(zip(header, raw, strict=True), 1):
        if not name and cells.blank(column).all():
            continue
        if name in columns and key(name) in hints.wanted:
            raise DataError(f"Two columns are headed {name!r}. Rename or remove one.")
        unique = f"{name or 'column'}.{position}" if not name or name in columns else name
        columns[unique] = column
    return columns


def _padding(table: Table) -> np.ndarray:
    """Rows that are no data: empty ones, the header again, units and totals."""
    empty = np.ones(len(table), bool)
    for column in table.columns.values():
        if not (empty := empty & cells.blank(column)).any():
            break
    padding = empty | _repeated_headers(table)
    last = len(table) - 1 - int(padding[::-1].argmin())
    first = next(iter(table.columns.values()))
    if key(first[last]) in ("total", "totals", "grandtotal") and (first == first[last]).sum() == 1:
        padding[last] = True
        table.notes.append(f"The row of totals on line {table.lines[last]} was left out.")
    if _is_units(table):
        padding[0] = True
        table.notes.append(f"The row of units on line {table.lines[0]} was left out.")
    return padding


def _is_units(table: Table) -> bool:
    """Whether the first row has no id and no number, and stands above columns of numbers."""
    first = {name: cells.text(column[0]) for name, column in table.columns.items()}
    if len(table) < 2 or any(cell[:1].isdigit() for cell in first.values()):
        return False
    named = [name for name, cell in first.items() if cell and cells.number(cell) is None]
    above = [name for name in named if not cells.is_text(cells.settle(table.columns[name][1:]))]
    return len(above) > 1 and not next(iter(first.values()))[:1].isalnum()


def _repeated_headers(table: Table) -> np.ndarray:
    """Where two exports were joined. Their columns must be in one order."""
    if sum(map(cells.is_text, table.columns.values())) < len(table.columns) - 1:
        return np.zeros(len(table), bool)
    names = {key(name): k for k, name in enumerate(table.columns)}
    count, in_place = np.zeros((2, len(table)), np.int16)
    for k, column in enumerate(table.columns.values()):
        if cells.is_text(column):
            found = np.array([names.get(key(c), -1) for c in column.categories], np.int16)
            count += found[column.codes] >= 0
            in_place += found[column.codes] == k
    headers = count >= len(names) - (len(names) > 2)
    if (moved := headers & (in_place < count)).any():
        line = table.lines[moved.argmax()]
        raise DataError(f"Line {line} repeats the header with the columns in another order.")
    return headers

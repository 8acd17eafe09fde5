"""Any table, however it was saved, as clean columns that remember their lines."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, unknown
from cohortfit.data import cells, formats
from cohortfit.data.cells import Cells, key
from cohortfit.data.headers import ALIASES, Grid, Hints, find, keys


@dataclass
class Table:
    """Columns by header, with the file and the line of each row."""

    columns: dict[str, Cells]
    lines: np.ndarray
    files: pd.Categorical  # "" for a DataFrame
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)  # the file's, for renamed columns

    def __len__(self) -> int:
        return len(self.lines)

    def resolve(self, name: str, option: str) -> str:
        """The column that an option means, by its present name or by the file's."""
        renamed = {header: each for each, header in self.headers.items()}
        if found := find(name, self.columns) or renamed.get(find(name, renamed) or ""):
            return found
        raise DataError(f"In `{option}`: {unknown('column', name, self.columns)}")

    def set_aside(self, name: str) -> str:
        """Keep a column under another name, to free its own."""
        other = name
        while other in self.columns:
            other += "_original"
        self.columns[other] = self.columns.pop(name)
        return other

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows], files=self.files[rows])


def read_table(
    source: Any, *, text: Iterable[str] = (), wanted: Iterable[str] = (), **options: str | None
) -> pd.DataFrame:
    """A table from text, JSON, a workbook, a MATLAB file or a DataFrame.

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
    table = load(source, Hints(ids | keys(wanted), ids, **options))
    return pd.DataFrame({name: cells.unpacked(c) for name, c in table.columns.items()}, table.lines)


def load(source: Any, hints: Hints) -> Table:
    if isinstance(source, pd.DataFrame):
        return _clean(formats.from_frame(source), "", hints)
    try:
        return _clean(formats.read_grid(Path(source), hints), os.fspath(source), hints)
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def _clean(grid: Grid, file: str, hints: Hints) -> Table:
    raw = [
        _cells(column, key(name) in hints.ids)
        for name, column in zip(grid.header, grid.columns, strict=True)
    ]
    table = Table(
        _named(grid.header, raw, hints),
        grid.lines,
        cells.constant(file, len(grid.lines)),
        hints.decimal or grid.decimal,
    )
    if not table.columns or not len(table) or (padding := _padding(table)).all():
        raise DataError("The table has no rows below its header.")
    table = table.take(~padding) if padding.any() else table
    for name, column in table.columns.items():
        if key(name) not in hints.ids:
            table.columns[name] = cells.settle(column, table.decimal)
    return table


def _cells(column: pd.Series, is_id: bool) -> Cells:
    if is_id or column.dtype.kind not in "biuf" or column.dtype == np.uint64:
        return cells.as_text(column.values)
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

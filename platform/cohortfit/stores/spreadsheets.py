"""Tables as CSV and xlsx, in which text stays text."""

import io
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cohortfit._base.errors import StoreError
from cohortfit.stores.ownership import writing

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def write_csv(table: pd.DataFrame, path: Path, replace: bool = False) -> Path:
    with writing(path, replace) as sibling:
        csv_text(table, sibling)
    return path


def csv_text(table: pd.DataFrame, path: Path | None = None) -> str:
    """UTF-8 with commas. Text that a spreadsheet would run as a formula gets a leading '."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if risky := {text: _inert(text) for text in table[name].unique() if _runs(text)}:
            safe[name] = table[name].replace(risky)
    # With "\r\n" as the line end, a cell that holds either character is quoted.
    return safe.rename(columns=_inert).to_csv(path, index=False, lineterminator="\r\n") or ""


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path, replace: bool = False) -> Path:
    """One sheet a table."""
    import xlsxwriter

    for name, table in tables.items():
        if len(table) > SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
            raise StoreError(
                f"The table {name!r} is {len(table):,} by {table.shape[1]:,}, and a sheet holds "
                f"{SHEET_ROWS:,} by {SHEET_COLUMNS:,}. Export it as CSV, or choose other tables."
            )
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for number, (name, table) in enumerate(tables.items(), 1):
            sheet = book.add_worksheet(name if len(name) <= 31 else f"{name[:26]}~{number}")
            sheet.freeze_panes(1, 0)
            for column, (header, values) in enumerate(table.items()):
                sheet.set_column(column, column, max(12, min(len(str(header)) + 2, 40)))
                for row, value in enumerate(
                    [header, *values.astype(object).where(values.notna(), "")]
                ):
                    _write_cell(sheet, row, column, value)
    with writing(path, replace) as sibling:
        sibling.write_bytes(content.getvalue())
    return path


def _runs(value: Any) -> bool:
    return isinstance(value, str) and FORMULA.match(value) is not None


def _inert(value: Any) -> Any:
    return f"'{value}" if _runs(value) else value


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, int | float) and math.isfinite(value):
        sheet.write(row, column, value)
    elif len(text := str(value)) > CELL_CHARACTERS:
        raise StoreError(f"The text {text[:30]!r}... is too long for a cell. Export it as CSV.")
    elif text.startswith("<r>") and text.endswith("</r>"):  # else xlsxwriter takes it for markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def beside(left: pd.DataFrame, right: pd.DataFrame, suffix: str = "_own") -> pd.DataFrame:
    """Row by row. A column on the right whose name is taken gets the suffix."""
    renamed = right.rename(columns={name: f"{name}{suffix}" for name in left})
    return pd.concat([left, renamed.set_axis(left.index)], axis="columns")

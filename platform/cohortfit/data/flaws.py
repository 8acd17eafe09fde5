"""What is wrong with some files, gathered so that it can all be told at once."""

import logging
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data.cells import Cells, text
from cohortfit.data.tables import Table

SHOWN = 8
logger = logging.getLogger("cohortfit")

Severity = Literal["error", "warning", "note"]


class Flaw(NamedTuple):
    severity: Severity
    message: str
    file: str = ""
    row: int = 0  # the first, or 0 if the problem lies in no row
    column: str = ""
    rows: int = 0

    def __str__(self) -> str:
        row = f"{'line' if self.file else 'row'} {self.row}" if self.row else ""
        more = f" (and {self.rows - 1:,} more)" if self.rows > 1 else ""
        place = ", ".join(filter(None, [self.file, row + more]))
        what = f"Column {self.column!r} {self.message}" if self.column else self.message
        return f"{place}: {what}" if place else what


@dataclass
class Flaws:
    found: list[Flaw] = field(default_factory=list)

    def add(self, severity: Severity, message: str, file: str = "", column: str = "") -> None:
        self.found.append(Flaw(severity, message, file, column=column))

    def on_rows(
        self,
        table: Table,
        rows: np.ndarray,
        column: str,
        message: str,
        severity: Severity = "error",
    ) -> None:
        """One problem for each file that has some of these rows."""
        if not rows.any():
            return
        files, lines = table.files.codes[rows], table.lines[rows]
        order = np.lexsort([lines, files])
        codes, first, counts = np.unique(files[order], return_index=True, return_counts=True)
        if (header := table.headers.get(column, column)) != column:
            message = f"(headed {header!r}) {message}"
        self.found += [
            Flaw(severity, message, table.files.categories[code], int(line), column, int(count))
            for code, line, count in zip(codes, lines[order[first]], counts, strict=True)
        ]

    def of(self, severity: Severity) -> list[Flaw]:
        return [each for each in self.found if each.severity == severity]

    def tell(self) -> None:
        """Raise the errors or, if there are none, log the warnings."""
        if self.of("error"):
            raise self.error()
        for warning in self.of("warning"):
            logger.warning("Warning: %s", warning)

    def error(self) -> DataError:
        errors = self.of("error")
        lines = [*map(str, errors[:SHOWN])]
        if len(errors) > SHOWN:
            lines.append(f"`cohortfit validate` lists {len(errors) - SHOWN:,} more.")
        return DataError("\n  ".join([f"{len(errors):,} problems."] * (len(errors) > 1) + lines))


def listing(values: Cells | list[str], limit: int = SHOWN) -> str:
    """The first few distinct values, for a message."""
    distinct = values if isinstance(values, list) else pd.unique(values)
    shown = [repr(v[:40]) if isinstance(v, str) else text(v) for v in distinct[:limit]]
    return ", ".join(shown) + (f" and {len(distinct) - limit:,} more" * (len(distinct) > limit))

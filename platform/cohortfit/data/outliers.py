"""Codes for missing, such as -999, that would pass for numbers."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import declaration
from cohortfit.data.options import Reading
from cohortfit.data.tables import Table
from cohortfit.specs.columns import Number
from cohortfit.specs.task import Task

_NINES = [10**digits - 1 for digits in range(2, 9)]
_USUAL = [*_NINES, *(n - k for n in _NINES[:3] for k in (1, 2)), 77, 88, 777, 888, 7777, 8888]
_USUAL += [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 32767, 32768, 65535]
CODES = np.array([*_USUAL, *(-each for each in _USUAL)])
CODE_GAP, ANY_GAP = 3, 100  # distances from the other values, in units of their range


def check(
    table: Table,
    task: Task,
    options: Reading,
    names: Iterable[str],
    answered: Callable[[], np.ndarray],
    flaws: Flaws,
) -> None:
    """In the task's open-ended numbers. A value that `codes` gives is the user's word."""
    stand_ins = {name: each.column for name, each in task.substitutes.items()}
    for name in names:
        column = declaration(task, name) or (stand_ins.get(name) if name in table.headers else None)
        if not isinstance(column, Number) or column.values or name in task.settings:
            continue
        values = cells.settle(table.columns[name], table.decimal)
        real = [
            new for n, own in options.codes.items() if table.find(n) == name for new in own.values()
        ]
        coded = sentinels(values, real)
        if (rows := coded if coded.any() else extremes(values, real)).any():
            first = cells.text(values[rows.argmax()])
            message = (
                f"holds {listing(values[rows])}, far from its other values. If that means blank, "
                f"give --missing {name}={first} or missing={{{name!r}: [{first}]}}. If it is "
                f"real, say so with --code {name}:{first}={first} or `codes`."
            )
            used = coded & answered()
            flaws.on_rows(
                table,
                used if used.any() else rows,
                name,
                message,
                "error" if used.any() else "warning",
            )


def looks_like_a_code(value: object) -> bool:
    number = cells.number(cells.text(value))
    return number is not None and number in CODES


def sentinels(values: Cells, real: Collection[object] = ()) -> np.ndarray:
    """The rows that hold a usual code, far from all else or alone below zero. `real` ones aside."""
    found = np.zeros(len(values), bool)
    if (
        cells.is_text(values)
        or not np.isin([np.fmin.reduce(values), np.fmax.reduce(values)], CODES).any()
    ):
        return found
    coded = np.isin(values, CODES)
    rest = values[~coded & np.isfinite(values)]
    if rest.size and (span := np.ptp(rest)):
        far = (values > rest.max() + CODE_GAP * span) | (values < rest.min() - CODE_GAP * span)
        found = coded & (far | ((values < 0) & (rest.min() >= 0))) & ~cells.among(values, real)
    return found


def extremes(values: Cells, real: Collection[object] = ()) -> np.ndarray:
    """The rows of a highest or lowest value that is out of all proportion to the others."""
    found = np.zeros(len(values), bool)
    if not cells.is_text(values):
        for end in (np.fmin.reduce(values), np.fmax.reduce(values)):
            rest = values[(values != end) & np.isfinite(values)]
            if rest.size and (span := np.ptp(rest)) and np.isfinite(end):
                gap = max(rest.min() - end, end - rest.max())
                found |= (values == end) & (gap > (CODE_GAP if abs(end) == 9 else ANY_GAP) * span)
    return found & ~cells.among(values, real)

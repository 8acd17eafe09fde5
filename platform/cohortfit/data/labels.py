"""Gives columns their last form: numbers where they can be, or else tidy text."""

from collections.abc import Iterable

import numpy as np

from cohortfit.data import cells
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.tables import Table
from cohortfit.specs.task import Task

MAX_LABELS = 10_000  # a column with more holds free text or times, and is kept as it is


def settle(table: Table, task: Task, names: Iterable[str], flaws: Flaws) -> None:
    for name in names:
        table.columns[name] = cells.settle(table.columns[name], table.decimal)
        if cells.is_text(table.columns[name]) and not hasattr(task.columns.get(name), "codes"):
            _tidy_text(table, name, flaws)
            if name not in (*task.order, *task.columns):
                _note_stray_text(table, name, flaws)


def _folded(label: str) -> str:
    return cells.folded(label) if len(label) > 1 else label


def _tidy_text(table: Table, name: str, flaws: Flaws) -> None:
    """Blank the words for missing, and give each label the spelling that it mostly has."""
    column = table.columns[name]
    if np.count_nonzero(cells.in_use(column)) > MAX_LABELS:
        return
    counts = dict(zip(column.categories, cells.in_use(column), strict=True))
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda each: (-counts[each], len(each), each.isupper(), each)):
        usual.setdefault(_folded(label), label)
    # "None" can be an answer, as to a question on medication.
    usual |= dict.fromkeys(cells.BLANKS - {"none", "."}, "")
    labels = [usual.get(_folded(label), label) for label in column.categories]
    merged = [
        old for old, new in zip(column.categories, labels, strict=True) if new not in (old, "")
    ]
    if merged := [label for label in merged if counts[label]]:
        message = f"spells {listing(merged)} another way elsewhere. They are read as one."
        flaws.add("warning", message, column=name)
    table.columns[name] = cells.from_distinct(column.codes, labels)


def _note_stray_text(table: Table, name: str, flaws: Flaws) -> None:
    """One `#DIV/0!` among the ages would make a regression take age for a set of groups."""
    column = table.columns[name]
    if all(cells.number(each) is None for each in column.categories[:100] if each):
        return
    numbers, wrong = cells.to_numbers(column, table.decimal)
    if wrong.sum() <= np.isfinite(numbers).sum() or not cells.to_numbers(column)[1].any():
        message = (
            f"is kept as text, as it holds {listing(column[wrong], 3)} among numbers. "
            "`missing`, `codes` or `decimal` can make it numeric."
        )
        flaws.on_rows(table, wrong, name, message, "warning")
